#include "scene/planner.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

namespace vrf {
namespace {

constexpr int64_t kLongAgo = std::numeric_limits<int64_t>::min() / 2;
constexpr int64_t kNoKey = std::numeric_limits<int64_t>::max();

int64_t pair_key(int32_t subject, int32_t object) { return int64_t{subject} << 32 | object; }

int64_t link_key(const Plan& plan, const Link& link) {
  return pair_key(plan.nodes[link.subject].track, plan.nodes[link.object].track);
}

template <class T>
int32_t count(const std::vector<T>& items) {
  return static_cast<int32_t>(items.size());
}

}  // namespace

Planner::Planner(Rules rules)
    : rules_(std::move(rules)), last_slot_(kLongAgo), first_links_(rules_.history, 0) {}

void Planner::begin(Plan& plan) const {
  plan.clear();
  plan.first_node = node_count_;
  plan.first_link = link_count_;
  plan.oldest_node = node_count_ - count(last_sightings_);
  plan.oldest_link = first_links_.back();
  plan.oldest_window_link = first_links_.front();
}

void Planner::add(const KeyFrame& frame, Plan& plan) {
  Group group{count(plan.nodes), 0, count(plan.links), 0};
  add_nodes(frame, plan);
  group.node_end = count(plan.nodes);
  add_links(group, plan);
  group.link_end = count(plan.links);
  if (frame.sighting_count) plan.groups.push_back(group);
  advance_pairs(frame, group, plan);

  first_links_.erase(first_links_.begin());
  first_links_.push_back(link_count_);
  node_count_ += frame.sighting_count;
  link_count_ += group.link_end - group.link_begin;
  last_sightings_.assign(frame.sightings, frame.sightings + frame.sighting_count);
  last_slot_ = frame.slot;
}

void Planner::add_nodes(const KeyFrame& frame, Plan& plan) {
  const int earlier = frame.slot == last_slot_ + 1 ? count(last_sightings_) : 0;
  for (int i = 0, old = 0; i < frame.sighting_count; ++i) {
    const Sighting& sighting = frame.sightings[i];
    Node node{{}, sighting.category, sighting.track, -1, -1};
    std::copy_n(sighting.box, 4, node.boxes.now);
    while (old < earlier && last_sightings_[old].track < sighting.track) ++old;
    if (old < earlier && last_sightings_[old].track == sighting.track) {
      std::copy_n(last_sightings_[old].box, 4, node.boxes.before);
      node.boxes.has_before = 1;
      node.previous = node_count_ - earlier + old;
    }
    plan.nodes.push_back(node);
  }
}

void Planner::add_links(const Group& group, Plan& plan) const {
  const auto allowed = [&](int subject, int object) {
    return rules_.allows(plan.nodes[subject].category, plan.nodes[object].category);
  };
  for (int subject = group.node_begin; subject < group.node_end; ++subject) {
    for (int object = group.node_begin; object < group.node_end; ++object) {
      if (subject == object || !allowed(subject, object)) continue;
      Link link{subject, object, count(plan.unions), 1, -1};
      if (object < subject && allowed(object, subject)) {
        const auto before = [](const Link& a, const std::pair<int, int>& b) {
          return std::pair<int, int>(a.subject, a.object) < b;
        };
        link.union_box = std::lower_bound(plan.links.begin() + group.link_begin, plan.links.end(),
                                          std::pair(object, subject), before)
                             ->union_box;
      } else {
        plan.unions.push_back({count(plan.links), -1});
      }
      plan.links.push_back(link);
    }
    if (count(plan.links) - group.link_begin > kMaxPairs) {
      throw std::invalid_argument("its " + std::to_string(group.node_end - group.node_begin) +
                                  " tracks make more pairs than the limit of " +
                                  std::to_string(kMaxPairs));
    }
  }
}

// Merges three lists sorted by pair: the live pairs, this key frame's links and its statements.
void Planner::advance_pairs(const KeyFrame& frame, const Group& group, Plan& plan) {
  const int history = rules_.history, width = rules_.token_width();
  const int occlusion = std::min(kMaxOcclusion, history - 1);  // a window needs one link to read
  next_.pairs.clear();
  next_.links.clear();
  next_.tokens.clear();

  const Pair* old = live_.pairs.data();
  const Pair* const old_end = old + live_.pairs.size();
  const Statement* said = frame.statements;
  const Statement* const said_end = said + frame.statement_count;
  const auto said_key = [&] { return said < said_end ? pair_key((*said)[0], (*said)[1]) : kNoKey; };

  for (int link = group.link_begin;;) {
    const int64_t old_key = old < old_end ? old->key : kNoKey;
    const int64_t new_key = link < group.link_end ? link_key(plan, plan.links[link]) : kNoKey;
    const int64_t key = std::min({old_key, new_key, said_key()});
    if (key == kNoKey) break;
    const Pair* const was = old_key == key ? old++ : nullptr;
    const Statement* const said_begin = said;
    while (said_key() == key) ++said;
    const bool present = new_key == key, used = present || said != said_begin;
    if (!used && frame.slot - was->used_slot >= history) continue;

    carry(key, was, frame.slot - last_slot_);
    Pair& pair = next_.pairs.back();
    const auto links = next_.links.end() - history;
    const auto tokens = next_.tokens.end() - history * width;
    uint8_t* const token = &tokens[(history - 1) * width];
    if (used) pair.used_slot = frame.slot;
    if (present) {
      if (pair.seen_slot == frame.slot - 1) {
        plan.links[link].previous = live_.links[(was - live_.pairs.data() + 1) * history - 1];
      }
      links[history - 1] = plan.first_link + link++;
      pair.seen_slot = frame.slot;
      pair.seen = frame.index;
    }
    label(frame, said_begin, said, present, token);

    const PairAt at{frame.index, static_cast<int32_t>(key >> 32), static_cast<int32_t>(key),
                    pair.seen};
    if (frame.slot - pair.seen_slot <= occlusion) {
      plan.windows.push_back(at);
      plan.window_links.insert(plan.window_links.end(), links, next_.links.end());
      plan.window_tokens.insert(plan.window_tokens.end(), tokens, next_.tokens.end());
    }
    if (plan.keep_labels && std::count(token, token + width, 1)) {
      plan.labels.push_back(at);
      plan.label_tokens.insert(plan.label_tokens.end(), token, token + width);
    }
  }
  std::swap(live_, next_);
}

// Appends a pair to `next_`, with what is left of its history after `elapsed` slots.
void Planner::carry(int64_t key, const Pair* old, int64_t elapsed) {
  const int64_t history = rules_.history, width = rules_.token_width();
  next_.pairs.push_back(old ? *old : Pair{key, kLongAgo, kLongAgo, -1});
  if (old && elapsed < history) {
    const int64_t begin = (old - live_.pairs.data()) * history;
    next_.links.insert(next_.links.end(), live_.links.begin() + begin + elapsed,
                       live_.links.begin() + begin + history);
    next_.tokens.insert(next_.tokens.end(), live_.tokens.begin() + (begin + elapsed) * width,
                        live_.tokens.begin() + (begin + history) * width);
  }
  next_.links.resize(next_.pairs.size() * history, -1);
  next_.tokens.resize(next_.pairs.size() * history * width, 0);
}

// A label that the model cannot express stays `unknown`: it was never trained on such a token.
void Planner::label(const KeyFrame& frame, const Statement* begin, const Statement* end,
                    bool present, uint8_t* token) const {
  int known = 0;
  bool foreign = false;
  for (const Statement* statement = begin; statement < end; ++statement) {
    const int32_t predicate = (*statement)[2];
    foreign |= predicate == kForeignPredicate;
    if (predicate >= 0 && !token[predicate]) {
      token[predicate] = 1;
      ++known;
    }
  }
  if (known > 1 && !rules_.multi_label) std::fill_n(token, rules_.predicates, 0);
  const bool looked_at = begin != end || (present && frame.annotated);
  token[rules_.predicates] = rules_.has_none && looked_at && !known && !foreign;
}

}  // namespace vrf
