// From frame records and tokens to probabilities, for a block of windows.
#pragma once

#include <vector>

#include "model/operations.h"
#include "model/patterns.h"
#include "scene/plan.h"

namespace vrf {

// Rows that pass through a layer together: enough to pay for fetching its weights, few enough to
// stay in the second-level cache.
constexpr int kBlockRows = 120;

class Transformer : public Operations {
 public:
  explicit Transformer(const Weights& weights);

  int most_windows() const { return std::max(kBlockRows / w_.config.rules.history, 1); }
  void forget_patterns() { patterns_.clear(); }

  // `out` is the whole plan's [window][step][output]. With `rollout`, each step is given the
  // choices at the steps before.
  void forecast(const Plan& plan, int begin, int end, const Ring& records, bool rollout,
                float* out);

 private:
  Rows encode(const int64_t* links, int windows, const Ring& records);
  // Each window has `given` tokens, and the rest are `unknown`.
  void answer(const uint8_t* tokens, int given, int windows, Rows memory, float* out);
  Rows decode(const uint8_t* tokens, int given, int windows, Rows memory);
  int number_patterns(const uint8_t* tokens, int given, int windows);
  Rows embed_tokens(int first);
  void ask(const DecoderLayer& layer, int sequences, Rows x, Rows out);
  int rows_wanted(const DecoderLayer& layer) const;
  void persist(const uint8_t* tokens, int given, Rows logits) const;
  void roll_out(const uint8_t* tokens, int windows, Rows memory, float* out);
  void choose(const float* probabilities, uint8_t* token) const;
  void feed_forward(const FeedForward& layer, int rows, Rows x);
  void state_the_present(const uint8_t* token, float* out) const;

  Buffer memory_, stream_, asked_, token_records_, projected_, mixed_;
  Buffer scale_, memory_scale_;
  std::vector<int32_t> rows_, positions_;
  std::vector<int32_t> offsets_;  // of each window's rows of the memory
  // The decoder's work up to its first cross-attention depends only on the tokens, and labels
  // seldom change. So it is kept: for each pattern, what `ask` gives.
  Patterns patterns_;
  Buffer pattern_rows_;
  std::vector<int32_t> pattern_of_;
  std::vector<uint8_t> rolled_tokens_;
  std::vector<float> rolled_;
};

}  // namespace vrf
