// Aligned float storage that grows and never shrinks, so a steady state allocates nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "kernels/kernels.h"

namespace vrf {

constexpr int padded(int width) { return (width + kPad - 1) / kPad * kPad; }

class Buffer {
 public:
  // Growing zeroes everything.
  float* reserve(int64_t size) {
    if (size > size_) grow(size);
    return data_.get();
  }

  Rows rows(int64_t count, int width) {
    const int64_t stride = stride_for(width);
    return {reserve(count * stride), stride};
  }

  float* data() const { return data_.get(); }

  // Rows a multiple of 1 KB apart would crowd into a few sets of the cache.
  static int64_t stride_for(int width) { return width % 256 ? width : width + kPad; }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };

  void grow(int64_t size);

  std::unique_ptr<float[], Free> data_;
  int64_t size_ = 0;
};

// The latest rows of an endless sequence, found by serial number.
class Ring {
 public:
  explicit Ring(int width) : width_(width), stride_(Buffer::stride_for(width)) {}

  // Makes room for serials up to `end`, keeping those from `oldest` up to `first`.
  void extend(int64_t oldest, int64_t first, int64_t end) {
    if (end - oldest <= capacity_) return;
    Ring larger(width_);
    for (larger.capacity_ = 16; larger.capacity_ < end - oldest;) larger.capacity_ *= 2;
    larger.buffer_.reserve(larger.capacity_ * stride_);
    for (int64_t serial = oldest; serial < first; ++serial) {
      std::copy_n((*this)[serial], width_, larger[serial]);
    }
    *this = std::move(larger);
  }

  int32_t row(int64_t serial) const { return static_cast<int32_t>(serial & (capacity_ - 1)); }
  float* operator[](int64_t serial) const { return buffer_.data() + row(serial) * stride_; }
  Rows rows(const int32_t* index, int column = 0) const {
    return {buffer_.data() + column, stride_, index};
  }

 private:
  int width_;
  int64_t stride_, capacity_ = 0;
  Buffer buffer_;
};

}  // namespace vrf
