#include "scene/roster.h"

#include <algorithm>
#include <string>
#include <tuple>

namespace vrf {
namespace {

constexpr int32_t kNew = VRF_MAX_TRACKS;

}  // namespace

Roster::Roster(int limit, int memory) : limit_(limit), memory_(memory) {
  if (limit < 2 || limit > VRF_MAX_TRACKS) {
    throw std::invalid_argument("max_tracks is " + std::to_string(limit) +
                                "; it must be from 2 to " + std::to_string(VRF_MAX_TRACKS));
  }
  tracks_.resize(limit);
  taken_.resize(limit);
}

void Roster::admit(const Frame& frame, int64_t slot) {
  const auto each_mention = [&](auto function) {
    for (size_t i = 0; i < frame.box_count; ++i) {
      const vrf_box& box = frame.boxes[i];
      if (box.category != VRF_UNKNOWN) function(box.id, box.category);
    }
    for (size_t i = 0; i < frame.extras.relation_count; ++i) {
      function(frame.extras.relations[i].subject_id, VRF_UNKNOWN);
      function(frame.extras.relations[i].object_id, VRF_UNKNOWN);
    }
  };

  next_.clear();
  std::fill(taken_.begin(), taken_.end(), 0);
  for (const Entry& entry : live_) {
    if (slot - tracks_[entry.number].slot > memory_) continue;
    next_.push_back(entry);
    taken_[entry.number] = 1;
  }
  each_mention([&](int64_t id, int32_t) { next_.push_back({id, kNew}); });
  std::sort(next_.begin(), next_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.id, a.number) < std::tie(b.id, b.number);
  });
  const auto same = [](const Entry& a, const Entry& b) { return a.id == b.id; };
  next_.erase(std::unique(next_.begin(), next_.end(), same), next_.end());
  if (next_.size() > limit_) {
    throw TooManyTracks("there would be " + std::to_string(next_.size()) +
                        " live tracks, and the limit is " + std::to_string(limit_));
  }

  std::swap(live_, next_);
  int32_t vacant = 0;
  for (Entry& entry : live_) {
    if (entry.number != kNew) continue;
    while (taken_[vacant]) ++vacant;
    entry.number = vacant++;
    tracks_[entry.number] = {entry.id, slot, VRF_UNKNOWN};
  }
  each_mention([&](int64_t id, int32_t category) {
    Track& track = tracks_[number(id)];
    track.slot = slot;
    if (category != VRF_UNKNOWN) track.category = category;
  });
}

int32_t Roster::number(int64_t id) const {
  return std::lower_bound(live_.begin(), live_.end(), Entry{id, 0})->number;
}

std::vector<int64_t> Roster::ids() const {
  std::vector<int64_t> out;
  for (const Entry& entry : live_) out.push_back(entry.id);
  return out;
}

}  // namespace vrf
