// The shape of a Graph Convolutional Transformer.
#pragma once

#include "scene/plan.h"

namespace vrf {

struct Config {
  Rules rules;
  int horizon = 0;
  int d_graph = 0, d_model = 0, d_feed_forward = 0, heads = 0;
  int encoder_layers = 0, decoder_layers = 0;
  int d_visual = 0, d_semantic = 0;  // 0 when the feature is off
  bool geometry = false, motion = false, scene = false;

  int steps() const { return horizon + 1; }
  int outputs() const { return rules.predicates + (rules.has_none && !rules.multi_label); }
  int64_t forecast_size() const { return int64_t{steps()} * outputs(); }
};

}  // namespace vrf
