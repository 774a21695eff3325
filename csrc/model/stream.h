// Forecasts a live scene, a camera frame at a time, on the caller's thread. It allocates only when
// a key frame is busier than any before it.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "model/session.h"
#include "scene/clock.h"
#include "scene/frame.h"
#include "scene/roster.h"

namespace vrf {

class Stream {
 public:
  Stream(std::shared_ptr<const Weights> weights, Clock clock, double width, double height,
         int max_tracks, int threads = 1);

  bool is_key_frame(double seconds) const { return clock_.elapsed(seconds) > 0; }
  // Null between key frames. If it throws std::invalid_argument, it has changed nothing.
  const vrf_result* update(const Frame& frame);
  void reset() { clock_.restart(); }

  const Roster& roster() const { return roster_; }
  const Session& session() const { return session_; }

 private:
  void plan_key_frame(const Frame& frame, Plan& plan);
  void publish(const Plan& plan, int64_t elapsed);

  Session session_;
  const Config& config_;
  Clock clock_;
  FrameChecker checker_;
  Roster roster_;
  Planner planner_;
  bool torn_ = false;  // memory ran out in the middle of a key frame

  std::vector<Sighting> sightings_;
  std::vector<Statement> statements_;
  // The times of the key frames that an occluded pair was last seen at, as a ring.
  std::array<double, kMaxOcclusion + 1> times_{};
  int32_t now_ = 0;
  int gaps_ = 0;  // rises by 2 at a key frame after an empty slot, and falls by 1 at any other

  std::vector<int32_t> order_;
  std::vector<float> planned_, probabilities_;  // in the plan's order, and in the result's
  std::vector<vrf_pair> pairs_;
  vrf_result result_{};
};

}  // namespace vrf
