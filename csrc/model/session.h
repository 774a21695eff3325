// Runs a model over one scene at a time. A session holds all that changes, and serves one caller;
// the weights are shared.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "model/crew.h"
#include "model/embedder.h"
#include "model/transformer.h"
#include "scene/recording.h"
#include "scene/window_batch.h"

namespace vrf {

struct Forecasts {
  std::vector<PairAt> windows;
  std::vector<float> probabilities;  // [window][step][output]
};

class Session {
 public:
  Session(std::shared_ptr<const Weights> weights, int threads);
  Session(const Session&) = delete;

  // Forecasts until the recording pauses or there are at least `limit`. To continue it, call the
  // same session again. `visual` holds the rows that the plans name.
  Forecasts forecast(Recording& recording, const float* visual, int64_t limit,
                     bool rollout = false);
  std::vector<float> forecast(const WindowBatch& batch, const float* visual);

  // For a caller that makes its own plans: it fills this one, and then runs it.
  Plan& plan() { return workers_.front().plan; }
  void run_plan(const float* visual, float* out);

  const Weights& weights() const { return *weights_; }
  // Since the session began, in matrix products and attention.
  int64_t multiply_adds() const;

 private:
  struct Worker {
    Embedder embedder;
    Transformer transformer;
    // Threads that share a plan use the first worker's.
    Plan plan;
    FrameState state;
  };
  // One worker alone, or all of them up to `threads`.
  struct Team {
    Worker* workers;
    int threads;
    OwnCrew& crew;

    template <class Function>
    void in_blocks(size_t count, int block, Function function) const;
  };

  void forget_patterns();
  int threads_for(const Plan& plan) const;
  int threads_for(int64_t windows, int64_t crops) const;
  void run(const Team& team, const float* visual, float* out, bool rollout = false) const;

  std::shared_ptr<const Weights> weights_;
  std::vector<Worker> workers_;
  OwnCrew crew_;
};

}  // namespace vrf
