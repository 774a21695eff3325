#include "model/weights.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

namespace vrf {
namespace {

struct Affine {
  Matrix weight, bias;
};

Config checked(Config config) {
  const Rules& rules = config.rules;
  const int smallest =
      std::min({rules.history, rules.predicates, rules.categories, config.horizon, config.d_graph,
                config.d_model, config.d_feed_forward, config.heads, config.encoder_layers,
                config.decoder_layers, config.d_visual + 1, config.d_semantic + 1});
  if (smallest < 1 || config.d_model % config.heads ||
      rules.pairs.size() != static_cast<size_t>(rules.categories) * rules.categories) {
    throw std::invalid_argument("the configuration describes no model");
  }
  return config;
}

int padded_heads(int heads) {
  int power = 1;
  while (power < heads) power *= 2;
  return std::min(power, padded(heads));
}

int attention_width(const Config& config, int heads) {
  return padded(config.d_model / config.heads * heads);
}

Matrix widened(const Matrix& m) { return m.resized(m.rows(), padded(m.columns())); }
Matrix deepened(const Matrix& m) { return m.resized(padded(m.rows()), m.columns()); }

Linear after_relu(Linear layer) {
  layer.after_relu = true;
  return layer;
}

class Loader {
 public:
  Loader(Weights& weights, Tensors& tensors, Precision precision)
      : w_(weights),
        config_(weights.config),
        tensors_(tensors),
        d_(config_.d_model),
        precision_(precision) {
    const int depth = d_ / config_.heads;
    for (int column = 0; column < w_.attention; ++column) {
      const int head = column % w_.heads, channel = column / w_.heads;
      head_order_.push_back(head < config_.heads && channel < depth ? head * depth + channel : -1);
    }
  }

  void load() {
    load_embedder();
    load_encoder();
    load_decoder();
    if (config_.rules.multi_label) {
      w_.persistence = Table(tensors_.matrix("persistence", config_.steps(), config_.outputs()));
    }
    w_.zeros = Table(Matrix(1, std::max(2 * w_.graph, w_.record())));
    tensors_.check_all_taken();
  }

 private:
  void load_embedder() {
    const int g = config_.d_graph, s = config_.d_semantic, categories = config_.rules.categories;
    const auto optional = [&](bool on, const char* layer, int inputs, int outputs) {
      return on ? tensors_.weight(std::string("embedder.") + layer, inputs, outputs)
                : Matrix(inputs, outputs);
    };
    w_.node_scale = Table(tensors_.vector("embedder.node_scale", kBoxMotionWidth));
    w_.link_scale = Table(tensors_.vector("embedder.link_scale", kLinkFeatureWidth));

    const Affine spatial = affine("embedder.graph.spatial", g, g);
    const Matrix product = side_by_side(
        {widened(spatial.weight), widened(tensors_.weight("embedder.graph.temporal", g, g))});
    w_.graph_bias = Table(spatial.bias);
    if (config_.d_visual) {
      w_.visual = pack(tensors_.weight("embedder.visual", config_.d_visual, g));
      w_.visual_product = pack(product);
    }

    const Matrix words =
        s ? tensors_.matrix("embedder.category.weight", categories, s) : Matrix(categories, 0);
    const Matrix node = optional(config_.motion, "node_motion", kBoxMotionWidth, g);
    w_.node_product = pack({node.resized(config_.motion ? node.rows() : 0, g) * product,
                            words * optional(s, "node_semantic", s, g) * product},
                           true);
    const Matrix link = stacked({optional(config_.motion, "link_motion", kPairMotionWidth, g),
                                 optional(config_.scene, "link_scene", kSceneWidth, g)});
    const int link_depth = config_.scene ? link.rows() : config_.motion ? kPairMotionWidth : 0;
    w_.link_product = pack(link.resized(link_depth, g) * product, true);

    const Affine join = affine("embedder.join", 3 * g, d_);
    std::vector<int> padded_nodes;
    for (int i = 0; i < 3 * w_.graph; ++i) {
      padded_nodes.push_back(i % w_.graph < g ? i / w_.graph * g + i % w_.graph : -1);
    }
    const int geometry = config_.geometry ? kGeometryWidth : 0;
    w_.join =
        after_relu(pack({stacked({join.weight.transposed().with_columns(padded_nodes).transposed(),
                                  optional(geometry, "join_geometry", geometry, d_)}),
                         words * optional(s, "join_subject", s, d_) + join.bias},
                        true));
    w_.object_table = Table(words * optional(s, "join_object", s, d_));
  }

  void load_encoder() {
    const Matrix positions = tensors_.matrix("encoder_position", config_.rules.history, d_);
    for (int i = 0; i < config_.encoder_layers; ++i) {
      const std::string layer = "encoder." + std::to_string(i);
      const Affine qkv = query_key_value(layer + ".attention");
      if (i == 0) {
        w_.encoder_positions = records(positions, qkv);
        w_.frame_query_key_value = pack(qkv.weight);
      }
      w_.encoder.push_back(
          {self_attention(layer, qkv, i == 0),
           {pack(feed_forward_up(layer)), after_relu(pack(feed_forward_down(layer)))}});
    }
  }

  void load_decoder() {
    const Rules& rules = config_.rules;
    const Affine memory_norm = norm("encoder_norm");
    for (int i = 0; i < config_.decoder_layers; ++i) {
      const std::string layer = "decoder." + std::to_string(i);
      const Affine qkv = query_key_value(layer + ".attention");
      if (i == 0) {
        const int length = rules.history + config_.horizon;
        w_.decoder_positions = records(tensors_.matrix("decoder_position", length, d_), qkv);
        w_.tokens = records(tensors_.matrix("token", rules.token_width() + 1, d_), qkv);
      }
      const std::string cross = layer + ".cross";
      DecoderLayer loaded{self_attention(layer, qkv, i == 0),
                          pack(after(norm(cross + ".norm"), query(cross))),
                          pack(after(memory_norm, key_value(cross))),
                          attention_out(cross),
                          {pack(feed_forward_up(layer)), {}}};
      const Affine down = feed_forward_down(layer);
      if (i + 1 < config_.decoder_layers) {
        loaded.feed_forward.down = after_relu(pack(down));
      } else {
        const Affine head = affine("head", d_, config_.outputs());
        w_.head = pack({stacked({deepened(head.weight), down.weight * head.weight}),
                        down.bias * head.weight + head.bias},
                       true);
      }
      w_.decoder.push_back(std::move(loaded));
    }
  }

  Affine affine(const std::string& layer, int inputs, int outputs) {
    return {tensors_.weight(layer, inputs, outputs), tensors_.vector(layer + ".bias", outputs)};
  }

  Affine norm(const std::string& layer) {
    return {tensors_.vector(layer + ".weight", d_), tensors_.vector(layer + ".bias", d_)};
  }

  // layer(norm(x)) = (x @ weight) / deviation(x) + bias. Centring the weight centres x.
  static Affine after(const Affine& norm, Affine layer) {
    layer.bias = norm.bias * layer.weight + layer.bias;
    Matrix& weight = layer.weight;
    Matrix mean(1, weight.columns());
    for (int r = 0; r < weight.rows(); ++r) {
      for (int c = 0; c < weight.columns(); ++c) mean(0, c) += weight(r, c) *= norm.weight(0, r);
    }
    weight = weight + mean.scaled(-1.0 / weight.rows());
    return layer;
  }

  Affine by_heads(const std::string& layer, double factor = 1) {
    const Affine plain = affine(layer, d_, d_);
    return {plain.weight.with_columns(head_order_).scaled(factor),
            plain.bias.with_columns(head_order_).scaled(factor)};
  }

  static Affine joined(const Affine& a, const Affine& b) {
    return {side_by_side({a.weight, b.weight}), side_by_side({a.bias, b.bias})};
  }

  Affine query(const std::string& block) {
    return by_heads(block + ".query", 1 / (std::log(2.0) * std::sqrt(d_ / config_.heads)));
  }

  Affine key_value(const std::string& block) {
    return joined(by_heads(block + ".key"), by_heads(block + ".value"));
  }

  Affine query_key_value(const std::string& block) {
    return after(norm(block + ".norm"), joined(query(block), key_value(block)));
  }

  Linear attention_out(const std::string& block) {
    const Affine out = affine(block + ".out", d_, d_);
    return pack({out.weight.transposed().with_columns(head_order_).transposed(), out.bias});
  }

  SelfAttention self_attention(const std::string& layer, const Affine& qkv, bool first) {
    return {pack({qkv.weight.resized(first ? 0 : d_, qkv.weight.columns()), qkv.bias}),
            attention_out(layer + ".attention")};
  }

  Affine feed_forward_up(const std::string& layer) {
    return after(norm(layer + ".feed_forward.norm"),
                 affine(layer + ".feed_forward.up", d_, config_.d_feed_forward));
  }

  Affine feed_forward_down(const std::string& layer) {
    return affine(layer + ".feed_forward.down", config_.d_feed_forward, d_);
  }

  static Table records(const Matrix& vectors, const Affine& qkv) {
    return Table(side_by_side({widened(vectors), vectors * qkv.weight}));
  }

  // Box features span too wide a range for one scale, and errors show most in the embedding and
  // the head. Those layers are small, and stay in float32.
  Linear pack(const Matrix& weight, bool exact = false) const {
    return {weight, w_.kernels, exact ? Precision::kFloat32 : precision_};
  }

  Linear pack(const Affine& layer, bool exact = false) const {
    Linear out = pack(layer.weight, exact);
    out.bias = Table(layer.bias);
    return out;
  }

  Weights& w_;
  const Config& config_;
  Tensors& tensors_;
  const int d_;
  const Precision precision_;
  std::vector<int> head_order_;
};

}  // namespace

Weights::Weights(Config given, Tensors tensors, const Kernels& table, Precision precision)
    : config(checked(std::move(given))),
      kernels(table),
      graph(padded(config.d_graph)),
      model(padded(config.d_model)),
      hidden(padded(config.d_feed_forward)),
      heads(padded_heads(config.heads)),
      attention(attention_width(config, heads)) {
  Loader(*this, tensors, precision).load();
}

}  // namespace vrf
