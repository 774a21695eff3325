// The key-frame clock. It looks at nothing but the past, so a file and a live stream pick the same
// key frames.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace vrf {

// Cuts time into slots of numerator / denominator seconds. A slot's first frame is its key frame.
class Clock {
 public:
  // More slots than any window spans. A longer pause, or a jump back, counts as this many.
  static constexpr int64_t kAge = 1024;
  // Beyond any date in seconds, and short of today's in milliseconds.
  static constexpr double kLatest = 1e11;

  Clock(int64_t numerator, int64_t denominator)
      : every_(static_cast<double>(numerator) / static_cast<double>(denominator)) {}

  // How many slots a frame at `seconds` is past the last key frame: 0 unless it is one itself.
  int64_t elapsed(double seconds) const {
    if (!(std::abs(seconds) <= kLatest)) {
      throw std::invalid_argument("a time must be in seconds, and within 1e11 of 0");
    }
    if (seconds < key_seconds_ - kLate) return kAge;
    return std::clamp<int64_t>(slot_of(seconds) - slot_of(key_seconds_), 0, kAge);
  }

  // Whether the frame at `seconds` is a key frame.
  bool tick(double seconds) {
    const int64_t slots = elapsed(seconds);
    if (!slots) return false;
    slot_ += slots;
    key_seconds_ = seconds;
    return true;
  }

  void restart() { key_seconds_ = kNever; }

  // Of the last key frame. The first has slot 0, and each has a higher one than the last.
  int64_t slot() const { return slot_; }
  double every() const { return every_; }

 private:
  // A stamp rounded to the millisecond, such as 0.333 for 1/3, still lands in its own slot.
  static constexpr double kRounding = 0.0005;
  // A frame this little before the last key frame came out of order: time has not run backwards.
  static constexpr double kLate = 0.1;
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  int64_t slot_of(double seconds) const {
    return static_cast<int64_t>(std::floor((seconds + kRounding) / every_));
  }

  double every_, key_seconds_ = kNever;
  int64_t slot_ = -kAge;
};

}  // namespace vrf
