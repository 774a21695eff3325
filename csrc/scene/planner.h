// Turns key frames, one after another, into plans: pairs tracks up, follows each pair through
// occlusion and decides what is known of its label. It holds only the pairs that a later window can
// still read.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "scene/plan.h"
#include "vrf_fast/types.h"

namespace vrf {

// A pair is forecast on through this many key frames without its boxes.
constexpr int kMaxOcclusion = 3;
constexpr int kMaxPairs = 100000;

struct Sighting {
  int32_t track;
  int32_t category;
  float box[4];  // corners, in units of the frame's diagonal
};

// Subject track, object track, and a predicate or one of the two values below.
using Statement = std::array<int32_t, 3>;
constexpr int32_t kForeignPredicate = VRF_UNKNOWN;  // one that the model lacks
constexpr int32_t kNonePredicate = VRF_NONE;        // `none`, said outright

struct KeyFrame {
  int64_t slot;               // higher than the last one's
  int32_t index;              // the caller's name for it, copied into windows
  const Sighting* sightings;  // by rising track
  int sighting_count;
  const Statement* statements;  // sorted
  int statement_count;
  bool annotated;  // whether two boxes with no statement mean `none`
};

class Planner {
 public:
  explicit Planner(Rules rules);

  const Rules& rules() const { return rules_; }

  // Empties `plan` and makes it the sequel of the last one.
  void begin(Plan& plan) const;
  void add(const KeyFrame& frame, Plan& plan);

 private:
  struct Pair {
    int64_t key;
    int64_t seen_slot;  // the last slot with both boxes
    int64_t used_slot;  // the last slot with both boxes or a statement
    int32_t seen;
  };
  // Sorted by key, each with its last `history` slots.
  struct Pairs {
    std::vector<Pair> pairs;
    std::vector<int64_t> links;
    std::vector<uint8_t> tokens;
  };

  void add_nodes(const KeyFrame& frame, Plan& plan);
  void add_links(const Group& group, Plan& plan) const;
  void advance_pairs(const KeyFrame& frame, const Group& group, Plan& plan);
  void carry(int64_t key, const Pair* old, int64_t elapsed);
  void label(const KeyFrame& frame, const Statement* begin, const Statement* end, bool present,
             uint8_t* token) const;

  Rules rules_;
  int64_t last_slot_;
  int64_t node_count_ = 0, link_count_ = 0;
  std::vector<Sighting> last_sightings_;
  std::vector<int64_t> first_links_;  // of the last `history` key frames, oldest first
  Pairs live_, next_;
};

}  // namespace vrf
