// The live tracks. Each has a small number, which is used again once no window can read the track.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "scene/frame.h"

namespace vrf {

struct TooManyTracks : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

class Roster {
 public:
  struct Track {
    int64_t id;
    int64_t slot;  // the last with a box or a relation
    int32_t category;
  };

  // A track is forgotten after `memory` slots without it.
  Roster(int limit, int memory);

  // Enters a key frame's tracks. If it throws TooManyTracks, it has changed nothing.
  void admit(const Frame& frame, int64_t slot);

  // Of a live track.
  int32_t number(int64_t id) const;
  const Track& operator[](int32_t number) const { return tracks_[number]; }
  std::vector<int64_t> ids() const;

 private:
  struct Entry {
    int64_t id;
    int32_t number;
    bool operator<(const Entry& other) const { return id < other.id; }
  };

  size_t limit_;
  int memory_;
  std::vector<Track> tracks_;
  std::vector<Entry> live_, next_;  // by id
  std::vector<uint8_t> taken_;
};

}  // namespace vrf
