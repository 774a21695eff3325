#include "scene/window_batch.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace vrf {
namespace {

[[noreturn]] void refuse(int64_t window, const char* cause) {
  throw std::invalid_argument("window " + std::to_string(window) + ": " + cause);
}

void add_window(const Rules& rules, const WindowBatch& batch, int64_t window, Plan& plan) {
  const int32_t* const categories = batch.categories + 2 * window;
  const auto known = [&](int32_t category) { return category >= 0 && category < rules.categories; };
  if (!known(categories[0]) || !known(categories[1]) ||
      !rules.allows(categories[0], categories[1])) {
    refuse(window, "its categories are not a pair that the model forecasts");
  }

  const int length = rules.history + 2;
  const float scale = 1 / batch.diagonal;
  NodeBoxes boxes[2] = {};
  bool was_present[2] = {};
  int32_t last_node[2] = {-1, -1}, last_link = -1, seen = -1;
  for (int t = 0; t < length; ++t) {
    const int64_t at = window * length + t;
    const auto visual = static_cast<int32_t>(3 * at);
    const auto node_begin = static_cast<int32_t>(plan.nodes.size());
    const auto link_begin = static_cast<int32_t>(plan.links.size());
    for (int side = 0; side < 2; ++side) {
      const int32_t previous = last_node[side];
      NodeBoxes& box = boxes[side];
      std::copy_n(box.now, 4, box.before);
      box.has_before = was_present[side];
      last_node[side] = -1;
      was_present[side] = !batch.present || batch.present[2 * at + side];
      if (!was_present[side]) continue;
      bool valid = true;
      for (int i = 0; i < 4; ++i) {
        box.now[i] = batch.boxes[4 * (2 * at + side) + i] * scale;
        valid &= std::fabs(box.now[i]) <= kMaxDiagonals;
      }
      if (!valid) refuse(window, "a box is not finite, or is far outside the frame");
      if (box.now[2] < box.now[0] || box.now[3] < box.now[1]) refuse(window, "a box is inverted");
      if (t == 0) continue;  // only its boxes are read, for the next key frame's motion
      last_node[side] = static_cast<int32_t>(plan.nodes.size());
      plan.nodes.push_back({box, categories[side], side, visual + 2 * side, previous});
    }
    if (last_node[0] >= 0 && last_node[1] >= 0) {
      plan.links.push_back({last_node[0], last_node[1], link_begin, t >= 2, last_link});
      plan.unions.push_back({link_begin, visual + 1});
      last_link = link_begin;
      seen = t;
    } else {
      last_link = -1;
    }
    plan.groups.push_back({node_begin, static_cast<int32_t>(plan.nodes.size()), link_begin,
                           static_cast<int32_t>(plan.links.size())});
    if (t >= 2) plan.window_links.push_back(last_link);
  }
  if (seen < 2) refuse(window, "no key frame of its history has both boxes");
  plan.windows.push_back({length - 1, 0, 1, seen});
}

void add_tokens(const Rules& rules, const WindowBatch& batch, int64_t window, Plan& plan) {
  const int width = rules.token_width(), size = rules.history * width;
  if (!batch.tokens) return plan.window_tokens.resize(plan.window_tokens.size() + size, 0);
  const uint8_t* const tokens = batch.tokens + window * size;
  for (const uint8_t* token = tokens; token < tokens + size; token += width) {
    const auto known = rules.predicates - std::count(token, token + rules.predicates, 0);
    const bool none = token[rules.predicates];
    if (none && !rules.has_none) refuse(window, "a label is `none`, which the model lacks");
    if (known + none > 1 && (none || !rules.multi_label))
      refuse(window, "its labels exclude each other");
  }
  plan.window_tokens.insert(plan.window_tokens.end(), tokens, tokens + size);
}

}  // namespace

void plan_windows(const Rules& rules, const WindowBatch& batch, int64_t begin, int64_t end,
                  Plan& plan) {
  plan.clear();
  for (int64_t window = begin; window < end; ++window) {
    add_window(rules, batch, window, plan);
    add_tokens(rules, batch, window, plan);
  }
}

}  // namespace vrf
