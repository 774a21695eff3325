#include "scene/recording.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace vrf {
namespace {

bool crop_before(const Crop& a, const Crop& b) {
  return std::tie(a.key_frame, a.low, a.high) < std::tie(b.key_frame, b.low, b.high);
}

void check(const Rules& rules, const Recording::Data& data) {
  const auto within = [](int64_t value, size_t size) { return static_cast<size_t>(value) < size; };
  const size_t tracks = data.track_names.size();
  bool valid = true;
  for (size_t i = 0; i < data.key_frames.size(); ++i) {
    const RecordedKeyFrame& frame = data.key_frames[i];
    valid &= within(frame.sighting_end, data.sightings.size() + 1);
    if (i) {
      const RecordedKeyFrame& last = data.key_frames[i - 1];
      valid &= frame.slot > last.slot && frame.sighting_end >= last.sighting_end;
    }
  }
  for (const Sighting& sighting : data.sightings) {
    valid &= within(sighting.track, tracks) && within(sighting.category, rules.categories);
  }
  for (const Interval& interval : data.intervals) {
    const auto [subject, object, predicate] = interval.statement;
    valid &= within(subject, tracks) && within(object, tracks) && predicate < rules.predicates;
  }
  if (!valid) throw std::invalid_argument("the recording's arrays contradict one another");
}

}  // namespace

Recording::Recording(const Rules& rules, Data data)
    : data_(std::move(data)), planner_(rules), stop_(data_.key_frames.size()) {
  check(rules, data_);
  std::sort(data_.intervals.begin(), data_.intervals.end(),
            [](const Interval& a, const Interval& b) { return a.begin < b.begin; });
}

void Recording::look(std::vector<Crop> crops, size_t stop) {
  visual_rows_ = 0;
  for (const Crop& crop : crops) {
    if (crop.row < 0) throw std::invalid_argument("a crop's row is negative");
    visual_rows_ = std::max(visual_rows_, int64_t{crop.row} + 1);
  }
  std::sort(crops.begin(), crops.end(), crop_before);
  crops_ = std::move(crops);
  stop_ = std::min(stop, data_.key_frames.size());
}

void Recording::next(int64_t size, Plan& plan) {
  planner_.begin(plan);
  // Nodes count too, or a long stretch of lone tracks would make one huge plan.
  const auto full = [&] {
    return static_cast<int64_t>(std::max(plan.windows.size(), plan.nodes.size() / 4)) >= size;
  };
  for (; !paused() && !full(); ++cursor_) {
    try {
      add_key_frame(plan);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("frame " + std::to_string(data_.key_frames[cursor_].frame) +
                                  ": " + error.what());
    }
  }
}

void Recording::add_key_frame(Plan& plan) {
  update_statements();
  const RecordedKeyFrame& frame = data_.key_frames[cursor_];
  const int64_t begin = cursor_ ? data_.key_frames[cursor_ - 1].sighting_end : 0;
  const size_t first_node = plan.nodes.size(), first_union = plan.unions.size();
  planner_.add({frame.slot, static_cast<int32_t>(cursor_), data_.sightings.data() + begin,
                static_cast<int>(frame.sighting_end - begin), statements_.data(),
                static_cast<int>(statements_.size()), !data_.intervals.empty()},
               plan);
  if (visual_rows_ < 0) return;
  plan.name_visual_rows(first_node, first_union,
                        [&](int32_t a, int32_t b) { return visual_row(a, b); });
}

void Recording::update_statements() {
  const auto now = static_cast<int32_t>(cursor_);
  const size_t carried = open_.size();
  while (next_interval_ < data_.intervals.size() && data_.intervals[next_interval_].begin <= now) {
    open_.push_back(data_.intervals[next_interval_++]);
  }
  if (open_.size() > carried) {
    std::sort(open_.begin(), open_.end(),
              [](const Interval& a, const Interval& b) { return a.statement < b.statement; });
  }
  const auto over = [&](const Interval& interval) { return interval.end <= now; };
  open_.erase(std::remove_if(open_.begin(), open_.end(), over), open_.end());
  statements_.clear();
  for (const Interval& interval : open_) statements_.push_back(interval.statement);
}

int32_t Recording::visual_row(int32_t first, int32_t second) const {
  const Crop crop{static_cast<int32_t>(cursor_), std::min(first, second), std::max(first, second),
                  0};
  const auto found = std::lower_bound(crops_.begin(), crops_.end(), crop, crop_before);
  if (found != crops_.end() && !crop_before(crop, *found)) return found->row;
  const auto& names = data_.track_names;
  throw std::invalid_argument(
      "no visual features for " +
      (first == second ? "track " + names[first]
                       : "the union of tracks " + names[first] + " and " + names[second]) +
      "; extract them with the model's --every and pairs");
}

}  // namespace vrf
