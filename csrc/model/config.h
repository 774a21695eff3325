// The shape of a Graph Convolutional Transformer.
#pragma once

#include <map>
#include <string>

#include "scene/plan.h"

namespace vrf {

// Of model files, for both of their readers.
constexpr int kFormatVersion = 2;
constexpr char kNoClock[] =
    "the model was trained on a dataset's own key frames, so it has no clock and cannot stream";
constexpr size_t kMaxNames = 4096;
inline const std::map<std::string, int> kLimits = {
    {"history", 64},          {"horizon", 64},    {"d_graph", 2048},      {"d_model", 2048},
    {"d_feed_forward", 8192}, {"heads", 2048},    {"encoder_layers", 12}, {"decoder_layers", 12},
    {"d_semantic", 2048},     {"d_visual", 16384}};

struct Config {
  Rules rules;
  int horizon = 0;
  int d_graph = 0, d_model = 0, d_feed_forward = 0, heads = 0;
  int encoder_layers = 0, decoder_layers = 0;
  int d_visual = 0, d_semantic = 0;  // 0 when the feature is off
  bool geometry = false, motion = false, scene = false;

  int steps() const { return horizon + 1; }
  int outputs() const { return rules.outputs(); }
  int64_t forecast_size() const { return int64_t{steps()} * outputs(); }
};

}  // namespace vrf
