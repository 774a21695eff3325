// From a plan's nodes and links to frame records. Each node, union box and link is worked on once,
// however many pairs and windows read it.
#pragma once

#include <vector>

#include "model/operations.h"
#include "scene/plan.h"

namespace vrf {

// What one stage leaves for the next, and one plan for the next.
struct FrameState {
  explicit FrameState(const Weights& weights);
  void prepare(const Weights& weights, const Plan& plan);

  Ring node_products, link_products, records;
  // Of the present plan only.
  Rows link_features, visual_products;  // the latter: nodes, then union boxes

 private:
  Buffer link_features_, visual_products_;
};

// Three stages. Calls within a stage are independent; a stage needs all of the one before.
class Embedder : public Operations {
 public:
  using Operations::Operations;

  void project_visual(const Plan& plan, const float* visual, int begin, int end, FrameState& state);
  void project_groups(const Plan& plan, int begin, int end, FrameState& state);
  void embed_links(const Plan& plan, int begin, int end, FrameState& state);

 private:
  // The two highest values offered.
  struct Best {
    float first, second;
    void offer(float value);
    float other_than(float own) const { return own >= first ? second : first; }
  };
  struct Rivals {
    Best iou, nearness;
  };

  void project_nodes(const Plan& plan, int begin, int end, FrameState& state);
  void describe_scene(const Plan& plan, const Group& group, Rows features);

  Buffer visual_, node_features_, joined_;
  std::vector<int32_t> rows_, subjects_, objects_;
  std::vector<Rivals> rivals_;
};

}  // namespace vrf
