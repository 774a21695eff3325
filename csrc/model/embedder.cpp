#include "model/embedder.h"

#include <algorithm>

namespace vrf {
namespace {

ConstRows boxes_of(const Plan& plan, int first) {
  static_assert(sizeof(NodeBoxes) == 9 * sizeof(float) && sizeof(Node) % sizeof(float) == 0);
  return {plan.nodes[first].boxes.now, sizeof(Node) / sizeof(float)};
}

}  // namespace

FrameState::FrameState(const Weights& weights)
    : node_products(2 * weights.graph),
      link_products(2 * weights.graph),
      records(weights.record()) {}

void FrameState::prepare(const Weights& weights, const Plan& plan) {
  const auto nodes = static_cast<int64_t>(plan.nodes.size());
  const auto links = static_cast<int64_t>(plan.links.size());
  node_products.extend(plan.oldest_node, plan.first_node, plan.first_node + nodes);
  link_products.extend(plan.oldest_link, plan.first_link, plan.first_link + links);
  records.extend(plan.oldest_window_link, plan.first_link, plan.first_link + links);
  link_features = link_features_.rows(links, padded(kLinkFeatureWidth));
  if (weights.config.d_visual) {
    visual_products = visual_products_.rows(nodes + plan.unions.size(), 2 * weights.graph);
  }
}

void Embedder::project_visual(const Plan& plan, const float* visual, int begin, int end,
                              FrameState& state) {
  const auto nodes = static_cast<int>(plan.nodes.size());
  rows_.clear();
  for (int i = begin; i < end; ++i) {
    rows_.push_back(i < nodes ? plan.nodes[i].visual : plan.unions[i - nodes].visual);
  }
  const Rows projected = visual_.rows(end - begin, w_.graph);
  linear(w_.visual, end - begin, {visual, w_.config.d_visual, rows_.data()}, projected);
  linear(w_.visual_product, end - begin, projected, from_row(state.visual_products, begin));
}

void Embedder::project_groups(const Plan& plan, int begin, int end, FrameState& state) {
  const Group &first = plan.groups[begin], &last = plan.groups[end - 1];
  if (first.node_begin == last.node_end) return;
  project_nodes(plan, first.node_begin, last.node_end, state);

  const int links = last.link_end - first.link_begin;
  if (!links) return;
  subjects_.clear();
  objects_.clear();
  rows_.clear();
  for (int i = first.link_begin; i < last.link_end; ++i) {
    subjects_.push_back(plan.links[i].subject);
    objects_.push_back(plan.links[i].object);
    rows_.push_back(state.link_products.row(plan.first_link + i));
  }
  const Rows features = from_row(state.link_features, first.link_begin);
  const ConstRows boxes = boxes_of(plan, 0);
  kernels_.pair_motion(links, picked(boxes, subjects_), picked(boxes, objects_), features);
  if (w_.config.scene) {
    for (int i = begin; i < end; ++i) describe_scene(plan, plan.groups[i], state.link_features);
  }
  kernels_.squash(links, w_.link_scale.width, w_.link_scale.values.data(), features);

  Epilogue then;
  if (w_.config.d_visual) {
    for (int i = 0; i < links; ++i) {
      objects_[i] =
          static_cast<int32_t>(plan.nodes.size()) + plan.links[first.link_begin + i].union_box;
    }
    then.residual = picked(state.visual_products, objects_);
  }
  linear(w_.link_product, links, features, state.link_products.rows(rows_.data()), then);
}

void Embedder::project_nodes(const Plan& plan, int begin, int end, FrameState& state) {
  const int nodes = end - begin;
  const Rows features = node_features_.rows(nodes, w_.node_scale.width);
  if (w_.config.motion) {
    kernels_.box_motion(nodes, boxes_of(plan, begin), features);
    kernels_.squash(nodes, w_.node_scale.width, w_.node_scale.values.data(), features);
  }
  subjects_.clear();
  rows_.clear();
  for (int i = begin; i < end; ++i) {
    subjects_.push_back(plan.nodes[i].category);
    rows_.push_back(state.node_products.row(plan.first_node + i));
  }
  Epilogue then;
  then.bias_rows = subjects_.data();
  if (w_.config.d_visual) then.residual = from_row(state.visual_products, begin);
  linear(w_.node_product, nodes, features, state.node_products.rows(rows_.data()), then);
}

void Embedder::Best::offer(float value) {
  second = std::max(second, std::min(first, value));
  first = std::max(first, value);
}

// How much better than this pair the subject's, and the object's, best other pair does. A track
// with no other pair has a rival that overlaps nothing and lies a diagonal away.
void Embedder::describe_scene(const Plan& plan, const Group& group, Rows features) {
  rivals_.assign(2 * (group.node_end - group.node_begin), {{0, 0}, {-1, -1}});
  const auto rivals = [&](int link, int side) -> Rivals& {
    const int node = side ? plan.links[link].object : plan.links[link].subject;
    return rivals_[2 * (node - group.node_begin) + side];
  };
  for (int link = group.link_begin; link < group.link_end; ++link) {
    for (int side = 0; side < 2; ++side) {
      rivals(link, side).iou.offer(features[link][kIouColumn]);
      rivals(link, side).nearness.offer(-features[link][kDistanceColumn]);
    }
  }
  for (int link = group.link_begin; link < group.link_end; ++link) {
    float* const row = features[link];
    const float iou = row[kIouColumn], distance = row[kDistanceColumn];
    for (int side = 0; side < 2; ++side) {
      float* const out = row + kPairMotionWidth + 2 * side;
      out[0] = rivals(link, side).iou.other_than(iou) - iou;
      out[1] = -rivals(link, side).nearness.other_than(-distance) - distance;
    }
  }
}

void Embedder::embed_links(const Plan& plan, int begin, int end, FrameState& state) {
  const Rows joined = joined_.rows(end - begin, padded(3 * w_.graph + kGeometryWidth));
  const auto product = [&](const Ring& ring, int64_t serial) -> const float* {
    return serial < 0 ? w_.zeros.values.data() : ring[serial];
  };
  subjects_.clear();
  objects_.clear();
  rows_.clear();
  for (int i = begin; i < end; ++i) {
    const Link& link = plan.links[i];
    if (!link.embed) continue;
    const Node &subject = plan.nodes[link.subject], &object = plan.nodes[link.object];
    const Star star{{state.node_products[plan.first_node + link.subject],
                     state.link_products[plan.first_link + i],
                     state.node_products[plan.first_node + link.object]},
                    {product(state.node_products, subject.previous),
                     product(state.link_products, link.previous),
                     product(state.node_products, object.previous)}};
    float* const row = joined[rows_.size()];
    kernels_.graph_convolution(star, w_.graph, w_.graph_bias.values.data(), row);
    std::copy_n(state.link_features[i], kGeometryWidth, row + 3 * w_.graph);
    subjects_.push_back(subject.category);
    objects_.push_back(object.category);
    rows_.push_back(state.records.row(plan.first_link + i));
  }

  const auto links = static_cast<int>(rows_.size());
  const Rows embeddings = state.records.rows(rows_.data());
  linear(w_.join, links, joined, embeddings,
         {nullptr, w_.object_table.rows(objects_.data()), subjects_.data()});
  linear(w_.frame_query_key_value, links, embeddings, from_column(embeddings, w_.model));
}

}  // namespace vrf
