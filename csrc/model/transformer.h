// From frame records and tokens to probabilities, for a block of windows.
#pragma once

#include <vector>

#include "model/operations.h"
#include "scene/plan.h"

namespace vrf {

class Transformer : public Operations {
 public:
  using Operations::Operations;

  // `out` is the whole plan's [window][step][output]. With `rollout`, each step is given the
  // choices at the steps before.
  void forecast(const Plan& plan, int begin, int end, const Ring& records, bool rollout,
                float* out);

 private:
  Rows encode(const int64_t* links, int windows, const Ring& records);
  // Each window has `given` tokens, and the rest are `unknown`.
  void answer(const uint8_t* tokens, int given, int windows, Rows memory, float* out);
  Rows decode(const uint8_t* tokens, int given, int windows, Rows memory);
  Rows embed_tokens(const uint8_t* tokens, int given, int windows);
  void persist(const uint8_t* tokens, int given, Rows logits) const;
  void roll_out(const uint8_t* tokens, int windows, Rows memory, float* out);
  void choose(const float* probabilities, uint8_t* token) const;
  Rows decoder_self_attention(const DecoderLayer& layer, int sequences, Rows x, int wanted);
  void feed_forward(const FeedForward& layer, int rows, Rows x);
  void state_the_present(const uint8_t* token, float* out) const;

  Buffer memory_, stream_, attended_, token_records_, projected_, queries_, mixed_;
  Buffer scale_, memory_scale_;
  std::vector<int32_t> rows_, positions_;
  std::vector<int32_t> offsets_;  // of each window's rows of the memory
  // Windows with equal tokens share the decoder's work up to its first cross-attention.
  std::vector<const uint8_t*> patterns_;
  std::vector<int32_t> pattern_of_;
  std::vector<uint8_t> rolled_tokens_;
  std::vector<float> rolled_;
};

}  // namespace vrf
