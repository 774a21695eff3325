#include "scene/frame.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <tuple>

namespace vrf {
namespace {

constexpr size_t kMaxItems = 100000;

[[noreturn]] void refuse(const char* kind, size_t position, const std::string& cause) {
  throw std::invalid_argument(kind + (" " + std::to_string(position)) + ": " + cause);
}

void check_array(const void* items, size_t count, const char* name) {
  if (count && !items) throw std::invalid_argument(name + std::string(" is null"));
  if (count > kMaxItems) {
    throw std::invalid_argument(name +
                                (" has more than the limit of " + std::to_string(kMaxItems)));
  }
}

}  // namespace

double frame_diagonal(double width, double height) {
  if (!(width >= 1 && width <= 1e6 && height >= 1 && height <= 1e6)) {
    throw std::invalid_argument("each side of the frame must be from 1 to 1000000");
  }
  return std::hypot(width, height);
}

FrameChecker::FrameChecker(int visual_width, double width, double height)
    : visual_width_(visual_width),
      diagonal_(frame_diagonal(width, height)),
      in_pixels_(std::min(width, height) > 16) {}

bool FrameChecker::Entry::operator<(const Entry& other) const {
  return std::tie(low, high) < std::tie(other.low, other.high);
}

void FrameChecker::check(const Rules& rules, const Frame& frame) {
  check_boxes(rules, frame);
  check_array(frame.extras.relations, frame.extras.relation_count, "relations");
  for (size_t i = 0; i < frame.extras.relation_count; ++i) {
    const vrf_relation& relation = frame.extras.relations[i];
    if (relation.subject_id == relation.object_id) {
      refuse("relation", i, "a track cannot be related to itself");
    }
    if (relation.predicate < VRF_NONE || relation.predicate >= rules.outputs()) {
      refuse("relation", i, "the model has no predicate " + std::to_string(relation.predicate));
    }
  }
  if (visual_width_) check_visual(rules, frame);
}

void FrameChecker::check_boxes(const Rules& rules, const Frame& frame) {
  check_array(frame.boxes, frame.box_count, "boxes");
  entries_.clear();
  double reach = 0;
  for (size_t i = 0; i < frame.box_count; ++i) {
    const auto& [id, category, corners] = frame.boxes[i];
    if (category < VRF_UNKNOWN || category >= rules.categories) {
      refuse("box", i, "the model has no category " + std::to_string(category));
    }
    for (const double corner : corners) {
      if (!std::isfinite(corner)) refuse("box", i, "it is not finite");
      reach = std::max(reach, std::abs(corner));
    }
    if (reach > kMaxDiagonals * diagonal_) refuse("box", i, "it is far outside the frame");
    if (corners[2] < corners[0] || corners[3] < corners[1]) {
      refuse("box", i, "it is inverted; boxes are left, top, right, bottom");
    }
    if (category != VRF_UNKNOWN) entries_.push_back({id, id, static_cast<int32_t>(i)});
  }
  if (in_pixels_ && frame.box_count > 1 && reach > 0 && reach < 1.5) {
    throw std::invalid_argument(
        "every box lies within the frame's first pixel; if they are fractions of the frame, "
        "multiply them by its width and height");
  }
  sort_entries("box");
}

void FrameChecker::check_visual(const Rules& rules, const Frame& frame) {
  const vrf_extras& extras = frame.extras;
  check_array(extras.crops, extras.crop_count, "crops");
  check_array(extras.visual, extras.crop_count, "visual");
  entries_.clear();
  for (size_t i = 0; i < extras.crop_count; ++i) {
    const auto [low, high] = std::minmax(extras.crops[i].ids[0], extras.crops[i].ids[1]);
    entries_.push_back({low, high, static_cast<int32_t>(i)});
    const float* const vector = extras.visual + i * visual_width_;
    int bad = 0;  // with no early exit, so that the loop is vectorised
    for (int k = 0; k < visual_width_; ++k) bad |= !std::isfinite(vector[k]);
    if (bad) refuse("crop", i, "a value is not finite");
  }
  sort_entries("crop");
  for (size_t i = 0; i < frame.box_count; ++i) {
    const vrf_box& subject = frame.boxes[i];
    if (subject.category == VRF_UNKNOWN) continue;
    if (visual_row(subject.id, subject.id) < 0) refuse("box", i, "it has no visual features");
    for (size_t j = 0; j < frame.box_count; ++j) {
      const vrf_box& object = frame.boxes[j];
      if (object.category != VRF_UNKNOWN && rules.allows(subject.category, object.category) &&
          visual_row(subject.id, object.id) < 0) {
        refuse("box", i, "its union with box " + std::to_string(j) + " has no visual features");
      }
    }
  }
}

void FrameChecker::sort_entries(const char* kind) {
  std::sort(entries_.begin(), entries_.end());
  const auto twin = std::adjacent_find(entries_.begin(), entries_.end(),
                                       [](const Entry& a, const Entry& b) { return !(a < b); });
  if (twin != entries_.end()) {
    const auto [first, second] = std::minmax(twin[0].position, twin[1].position);
    refuse(kind, second, "it has the same id as " + (kind + (" " + std::to_string(first))));
  }
}

int32_t FrameChecker::visual_row(int64_t first, int64_t second) const {
  const Entry wanted{std::min(first, second), std::max(first, second), -1};
  const auto found = std::lower_bound(entries_.begin(), entries_.end(), wanted);
  return found == entries_.end() || wanted < *found ? -1 : found->position;
}

}  // namespace vrf
