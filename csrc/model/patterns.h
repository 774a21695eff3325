// Numbers distinct strings of bytes, in a fixed amount of memory: a standard map would allocate
// during a stream's updates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace vrf {

class Patterns {
 public:
  explicit Patterns(int capacity) : capacity_(capacity) {}

  // Makes room for `count` more strings of `size` bytes, by forgetting all if need be.
  void prepare(int count, size_t size) {
    if (size != size_ || count_ + count > capacity_) clear();
    size_ = size;
    bytes_.resize(capacity_ * size);
    if (!count_) slots_.assign(2 * capacity_, -1);
  }

  // A new string gets the next number.
  int32_t number(const uint8_t* string) {
    size_t slot = std::hash<std::string_view>()({reinterpret_cast<const char*>(string), size_});
    for (;; ++slot) {
      int32_t& found = slots_[slot % slots_.size()];
      if (found < 0) {
        std::memcpy(&bytes_[count_ * size_], string, size_);
        return found = count_++;
      }
      if (!std::memcmp((*this)[found], string, size_)) return found;
    }
  }

  const uint8_t* operator[](int32_t number) const { return &bytes_[number * size_]; }
  void clear() { count_ = 0; }
  int count() const { return count_; }
  int capacity() const { return capacity_; }
  size_t size() const { return size_; }

 private:
  int capacity_, count_ = 0;
  size_t size_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<int32_t> slots_;
};

}  // namespace vrf
