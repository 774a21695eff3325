// A loaded model. It never changes, so any number of sessions and threads can share it.
//
// Loading does all the work that the input cannot affect:
// - A layer norm's mean, gain and bias go into the next layer. All that is left is a row's scale.
// - Linear layers with nothing between them are multiplied together.
// - What depends only on a category, token or position becomes a table.
// - Attention channels are reordered and padded as the kernel wants them.
#pragma once

#include <vector>

#include "kernels/kernels.h"
#include "model/config.h"
#include "model/linear.h"
#include "model/tensors.h"

namespace vrf {

// A link's features: its motion columns, then the scene's.
constexpr int kSceneWidth = 4;
constexpr int kLinkFeatureWidth = kPairMotionWidth + kSceneWidth;

struct SelfAttention {
  // A first layer's product comes with its records, so it keeps only the bias here.
  Linear query_key_value, out;
};

struct FeedForward {
  Linear up, down;
};

struct EncoderLayer {
  SelfAttention attention;
  FeedForward feed_forward;
};

struct DecoderLayer {
  SelfAttention attention;
  Linear cross_query, cross_key_value, cross_out;
  // The last layer's `down` is empty, being part of the head.
  FeedForward feed_forward;
};

struct Weights {
  // Throws std::invalid_argument if the tensors do not fit the configuration.
  Weights(Config config, Tensors tensors, const Kernels& kernels, Precision precision);

  const Config config;
  const Kernels& kernels;
  // Padded widths, and the padded number of heads.
  const int graph, model, hidden, heads, attention;

  // A *product* is a node's input times the spatial and the temporal weights, side by side.
  Table node_scale, link_scale;
  Linear visual, visual_product, node_product, link_product;
  Table graph_bias;
  Linear join;  // its bias is the subject's category table
  Table object_table;

  // A *record* is a vector followed by its product with a first layer's query, key and value
  // weights. Records add up, so frames, tokens and positions each have their own.
  Linear frame_query_key_value;
  Table encoder_positions, decoder_positions, tokens;
  std::vector<EncoderLayer> encoder;
  std::vector<DecoderLayer> decoder;
  Linear head;  // reads the residual stream and the last hidden layer, side by side

  Table persistence;  // [step][output], for sigmoids
  Table zeros;        // as wide as a product or a record

  int record() const { return model + 3 * attention; }
};

}  // namespace vrf
