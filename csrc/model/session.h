// Runs a model over one scene at a time. A session holds all that changes, and serves one caller;
// the weights are shared.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "model/crew.h"
#include "model/embedder.h"
#include "model/transformer.h"

namespace vrf {

struct Forecasts {
  std::vector<PairAt> windows;
  std::vector<float> probabilities;  // [window][step][output]
};

class Session {
 public:
  Session(std::shared_ptr<const Weights> weights, int threads);
  Session(const Session&) = delete;

  // Appends forecasts until the source ends or there are at least `limit`. To continue a source,
  // call the same session again. `visual` holds the rows that the source's plans name.
  void forecast(Source& source, const float* visual, int64_t limit, Forecasts& out);

  const Weights& weights() const { return *weights_; }
  // Since the session began, in matrix products and attention.
  int64_t multiply_adds() const;

 private:
  struct Worker {
    Embedder embedder;
    Transformer transformer;
  };

  void run(const float* visual, Crew& crew, float* out);
  template <class Function>
  void in_blocks(size_t count, int block, int threads, Crew& crew, Function function);

  std::shared_ptr<const Weights> weights_;
  std::vector<Worker> workers_;
  FrameState state_;
  Plan plan_;
};

}  // namespace vrf
