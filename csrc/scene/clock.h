// The key-frame clock. It looks at nothing but the past, so a file and a live stream pick the same
// key frames.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace vrf {

// Cuts time into slots of numerator / denominator seconds. A slot's first frame is its key frame.
class Clock {
 public:
  Clock(int64_t numerator, int64_t denominator)
      : every_(static_cast<double>(numerator) / static_cast<double>(denominator)) {}

  // Whether the frame at `seconds` opens a new slot.
  bool tick(double seconds) {
    const auto slot = static_cast<int64_t>(std::floor((seconds + kRounding) / every_));
    if (slot <= slot_) return false;
    slot_ = slot;
    return true;
  }

  int64_t slot() const { return slot_; }

 private:
  // A stamp rounded to the millisecond, such as 0.333 for 1/3, still lands in its own slot.
  static constexpr double kRounding = 0.0005;

  double every_;
  int64_t slot_ = std::numeric_limits<int64_t>::min();
};

}  // namespace vrf
