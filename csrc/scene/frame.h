// One camera frame from a caller, and the checks that it must pass.
#pragma once

#include <vector>

#include "scene/plan.h"
#include "vrf_fast/types.h"

namespace vrf {

struct Frame {
  double seconds;
  const vrf_box* boxes;
  size_t box_count;
  vrf_extras extras;
};

// Throws std::invalid_argument unless each side is from 1 to a million.
double frame_diagonal(double width, double height);

class FrameChecker {
 public:
  FrameChecker(int visual_width, double width, double height);

  // Throws std::invalid_argument, naming the box, relation or crop by its position.
  void check(const Rules& rules, const Frame& frame);

  double diagonal() const { return diagonal_; }
  // Of the frame that was last checked. The ids are in either order. -1 if there is none.
  int32_t visual_row(int64_t first, int64_t second) const;

 private:
  struct Entry {
    int64_t low, high;
    int32_t position;
    bool operator<(const Entry& other) const;
  };

  void check_boxes(const Rules& rules, const Frame& frame);
  void check_visual(const Rules& rules, const Frame& frame);
  void sort_entries(const char* kind);

  int visual_width_;
  double diagonal_;
  bool in_pixels_;
  std::vector<Entry> entries_;
};

}  // namespace vrf
