// A whole video's key frames, played through a Planner a part at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "scene/planner.h"

namespace vrf {

struct RecordedKeyFrame {
  int64_t frame;  // for messages
  int64_t slot;
  int64_t sighting_end;  // its sightings follow those of the key frame before
};

struct Interval {
  int32_t begin, end;  // key frames; `end` is not covered
  Statement statement;
};

// Names a row of visual features. A track's own box is its union with itself.
struct Crop {
  int32_t key_frame;
  int32_t low, high;  // tracks
  int32_t row;
};

class Recording {
 public:
  struct Data {
    std::vector<RecordedKeyFrame> key_frames;
    std::vector<Sighting> sightings;  // by key frame, then by track
    std::vector<Interval> intervals;  // with none, every label is `unknown`
    std::vector<std::string> track_names;
  };

  Recording(const Rules& rules, Data data);

  // Gives the visual features of the key frames up to `stop`, where the recording then pauses.
  void look(std::vector<Crop> crops, size_t stop);

  const Rules& rules() const { return planner_.rules(); }
  bool paused() const { return cursor_ >= stop_; }
  // Replaces `plan` with the next part, which ends once it has about `size` windows.
  void next(int64_t size, Plan& plan);

  // How many rows the crops reach to, or -1 if `look` was never called.
  int64_t visual_rows() const { return visual_rows_; }

 private:
  void add_key_frame(Plan& plan);
  void update_statements();
  int32_t visual_row(int32_t first, int32_t second) const;

  Data data_;
  Planner planner_;
  size_t cursor_ = 0, stop_, next_interval_ = 0;
  std::vector<Crop> crops_;
  int64_t visual_rows_ = -1;
  std::vector<Interval> open_;  // sorted by statement
  std::vector<Statement> statements_;
};

}  // namespace vrf
