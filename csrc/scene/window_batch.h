// Windows that share nothing: each is one pair's last history + 2 key frames.
#pragma once

#include <cstdint>

#include "scene/plan.h"

namespace vrf {

class WindowBatch final : public Source {
 public:
  // Borrowed. Visual features, if any, are [window][history + 2][subject, union, object].
  struct Data {
    int64_t count;
    const float* boxes;         // [window][history + 2][subject, object][4] corners
    const uint8_t* present;     // [window][history + 2][subject, object]; null for all
    const int32_t* categories;  // [window][subject, object]
    const uint8_t* tokens;      // [window][history][token width]; null for unknown
    float diagonal;
  };

  WindowBatch(const Rules& rules, const Data& data) : rules_(rules), data_(data) {}

  bool done() const override { return cursor_ == data_.count; }
  void next(int64_t size, Plan& plan) override;

 private:
  void add_window(Plan& plan) const;
  void add_tokens(Plan& plan) const;
  [[noreturn]] void refuse(const char* cause) const;

  const Rules& rules_;
  Data data_;
  int64_t cursor_ = 0;
};

}  // namespace vrf
