#include "scene/window_batch.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace vrf {

void WindowBatch::next(int64_t size, Plan& plan) {
  plan.clear();
  for (; !done() && static_cast<int64_t>(plan.links.size()) < size; ++cursor_) {
    add_window(plan);
    add_tokens(plan);
  }
}

void WindowBatch::refuse(const char* cause) const {
  throw std::invalid_argument("window " + std::to_string(cursor_) + ": " + cause);
}

void WindowBatch::add_window(Plan& plan) const {
  const int32_t* const categories = data_.categories + 2 * cursor_;
  const auto known = [&](int32_t category) {
    return category >= 0 && category < rules_.categories;
  };
  if (!known(categories[0]) || !known(categories[1]) ||
      !rules_.pairs[static_cast<size_t>(categories[0]) * rules_.categories + categories[1]]) {
    refuse("its categories are not a pair that the model forecasts");
  }

  const int length = rules_.history + 2;
  const float scale = 1 / data_.diagonal;
  NodeBoxes boxes[2] = {};
  bool was_present[2] = {};
  int32_t last_node[2] = {-1, -1}, last_link = -1, seen = -1;
  for (int t = 0; t < length; ++t) {
    const int64_t at = cursor_ * length + t;
    const auto visual = static_cast<int32_t>(3 * at);
    const auto node_begin = static_cast<int32_t>(plan.nodes.size());
    const auto link_begin = static_cast<int32_t>(plan.links.size());
    for (int side = 0; side < 2; ++side) {
      const int32_t previous = last_node[side];
      NodeBoxes& box = boxes[side];
      std::copy_n(box.now, 4, box.before);
      box.has_before = was_present[side];
      last_node[side] = -1;
      was_present[side] = !data_.present || data_.present[2 * at + side];
      if (!was_present[side]) continue;
      bool valid = true;
      for (int i = 0; i < 4; ++i) {
        box.now[i] = data_.boxes[4 * (2 * at + side) + i] * scale;
        valid &= std::fabs(box.now[i]) <= kMaxDiagonals;
      }
      if (!valid) refuse("a box is not finite, or is far outside the frame");
      if (box.now[2] < box.now[0] || box.now[3] < box.now[1]) refuse("a box is inverted");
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
  if (seen < 2) refuse("no key frame of its history has both boxes");
  plan.windows.push_back({length - 1, 0, 1, seen});
}

void WindowBatch::add_tokens(Plan& plan) const {
  const int width = rules_.token_width(), size = rules_.history * width;
  if (!data_.tokens) return plan.window_tokens.resize(plan.window_tokens.size() + size, 0);
  const uint8_t* const tokens = data_.tokens + cursor_ * size;
  for (const uint8_t* token = tokens; token < tokens + size; token += width) {
    const auto known = rules_.predicates - std::count(token, token + rules_.predicates, 0);
    const bool none = token[rules_.predicates];
    if (none && !rules_.has_none) refuse("a label is `none`, which the model lacks");
    if (known + none > 1 && (none || !rules_.multi_label)) refuse("its labels exclude each other");
  }
  plan.window_tokens.insert(plan.window_tokens.end(), tokens, tokens + size);
}

}  // namespace vrf
