#include "model/stream.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace vrf {
namespace {

constexpr int kSlowGaps = 5, kMostGaps = 8;
static_assert(VRF_MAX_TRACKS * VRF_MAX_TRACKS <= kMaxPairs, "the planner must never refuse");

}  // namespace

Stream::Stream(std::shared_ptr<const Weights> weights, Clock clock, double width, double height,
               int max_tracks, int threads)
    : session_(std::move(weights), threads),
      config_(session_.weights().config),
      clock_(clock),
      checker_(config_.d_visual, width, height),
      roster_(max_tracks, config_.rules.history + 2),
      planner_(config_.rules) {}

const vrf_result* Stream::update(const Frame& frame) {
  if (torn_) {
    planner_ = Planner(config_.rules);
    clock_.restart();
    torn_ = false;
  }
  const int64_t elapsed = clock_.elapsed(frame.seconds);
  if (!elapsed) return nullptr;
  checker_.check(config_.rules, frame);
  roster_.admit(frame, clock_.slot() + elapsed);

  torn_ = true;
  clock_.tick(frame.seconds);
  now_ = (now_ + 1) % times_.size();
  times_[now_] = frame.seconds;
  Plan& plan = session_.plan();
  plan_key_frame(frame, plan);
  planned_.resize(plan.windows.size() * config_.forecast_size());
  session_.run_plan(frame.extras.visual, planned_.data());
  publish(plan, elapsed);
  torn_ = false;
  return &result_;
}

void Stream::plan_key_frame(const Frame& frame, Plan& plan) {
  sightings_.clear();
  for (size_t i = 0; i < frame.box_count; ++i) {
    const auto& [id, category, corners] = frame.boxes[i];
    if (category == VRF_UNKNOWN) continue;
    Sighting& sighting = sightings_.emplace_back(Sighting{roster_.number(id), category, {}});
    for (int k = 0; k < 4; ++k) {
      sighting.box[k] = static_cast<float>(corners[k] / checker_.diagonal());
    }
  }
  std::sort(sightings_.begin(), sightings_.end(),
            [](const Sighting& a, const Sighting& b) { return a.track < b.track; });

  statements_.clear();
  for (size_t i = 0; i < frame.extras.relation_count; ++i) {
    const auto [subject, object, predicate] = frame.extras.relations[i];
    statements_.push_back({roster_.number(subject), roster_.number(object),
                           predicate == config_.rules.predicates ? kNonePredicate : predicate});
  }
  std::sort(statements_.begin(), statements_.end());

  planner_.begin(plan);
  planner_.add(
      {clock_.slot(), now_, sightings_.data(), static_cast<int>(sightings_.size()),
       statements_.data(), static_cast<int>(statements_.size()), frame.extras.all_relations != 0},
      plan);
  if (config_.d_visual) {
    plan.name_visual_rows(0, 0, [&](int32_t first, int32_t second) {
      return checker_.visual_row(roster_[first].id, roster_[second].id);
    });
  }
}

void Stream::publish(const Plan& plan, int64_t elapsed) {
  const auto ids = [&](int32_t window) {
    const PairAt& at = plan.windows[window];
    return std::pair(roster_[at.subject].id, roster_[at.object].id);
  };
  order_.resize(plan.windows.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(), [&](int32_t a, int32_t b) { return ids(a) < ids(b); });

  const int64_t history = config_.rules.history, size = config_.forecast_size();
  pairs_.clear();
  probabilities_.clear();
  for (const int32_t window : order_) {
    const PairAt& at = plan.windows[window];
    const Roster::Track &subject = roster_[at.subject], &object = roster_[at.object];
    const auto links = plan.window_links.begin() + window * history;
    const auto seen = static_cast<int32_t>(history - std::count(links, links + history, -1));
    pairs_.push_back({subject.id, object.id, subject.category, object.category, seen,
                      times_[now_] - times_[at.seen]});
    const auto row = planned_.begin() + window * size;
    probabilities_.insert(probabilities_.end(), row, row + size);
  }

  gaps_ = std::clamp(gaps_ + (elapsed == 1 ? -1 : elapsed < Clock::kAge ? 2 : 0), 0, kMostGaps);
  result_ = {
      times_[now_],      pairs_.size(),     pairs_.data(),  probabilities_.data(),
      config_.steps(),   config_.outputs(), clock_.every(), elapsed > 1 && elapsed >= history,
      gaps_ >= kSlowGaps};
}

}  // namespace vrf
