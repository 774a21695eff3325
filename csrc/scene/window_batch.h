// Windows that share nothing: each is one pair's last history + 2 key frames.
#pragma once

#include <cstdint>

#include "scene/plan.h"

namespace vrf {

// Borrowed. Visual features, if any, are [window][history + 2][subject, union, object].
struct WindowBatch {
  int64_t count;
  const float* boxes;         // [window][history + 2][subject, object][4] corners
  const uint8_t* present;     // [window][history + 2][subject, object]; null for all
  const int32_t* categories;  // [window][subject, object]
  const uint8_t* tokens;      // [window][history][token width]; null for unknown
  float diagonal;
};

// Replaces `plan` with that of windows `begin` up to `end`.
void plan_windows(const Rules& rules, const WindowBatch& batch, int64_t begin, int64_t end,
                  Plan& plan);

}  // namespace vrf
