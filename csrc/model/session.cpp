#include "model/session.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace vrf {
namespace {

constexpr int kEmbedRows = 96;
// Windows that each thread gets from one plan.
constexpr int kPlanWindows = 480;
// Frames of unrelated windows that go into one plan.
constexpr int kPlanFrames = 288;
// The multiply-adds that pay for waking a thread.
constexpr int64_t kWakeWorth = 5'000'000;

}  // namespace

// Cuts `count` items into even blocks of at most `block`, the same number for each thread.
template <class Function>
void Session::Team::in_blocks(size_t count, int block, Function function) const {
  const size_t round = static_cast<size_t>(std::max(block, 1)) * threads;
  const auto tasks = static_cast<int>(std::min(count, (count + round - 1) / round * threads));
  const auto job = [&](int task, int worker) {
    function(workers[worker], static_cast<int>(count * task / tasks),
             static_cast<int>(count * (task + 1) / tasks));
  };
  if (threads > 1) return crew.get().run(tasks, threads, std::cref(job));
  for (int task = 0; task < tasks; ++task) job(task, 0);
}

Session::Session(std::shared_ptr<const Weights> weights, int threads)
    : weights_(std::move(weights)) {
  if (threads < 1) throw std::invalid_argument("there must be at least one thread");
  for (int i = 0; i < threads; ++i) {
    workers_.push_back({Embedder(*weights_), Transformer(*weights_), {}, FrameState(*weights_)});
  }
}

Forecasts Session::forecast(Recording& recording, const float* visual, int64_t limit,
                            bool rollout) {
  const int64_t size = weights_->config.forecast_size();
  Plan& plan = workers_.front().plan;
  Forecasts out;
  forget_patterns();
  for (int64_t done = 0; !recording.paused() && done < limit; done += plan.windows.size()) {
    recording.next(std::min<int64_t>(limit - done, kPlanWindows * workers_.size()), plan);
    out.windows.insert(out.windows.end(), plan.windows.begin(), plan.windows.end());
    out.probabilities.resize(out.windows.size() * size);
    run({workers_.data(), threads_for(plan), crew_}, visual, out.probabilities.data() + done * size,
        rollout);
  }
  return out;
}

// The windows share nothing, so each thread plans and runs its own, if there are enough.
std::vector<float> Session::forecast(const WindowBatch& batch, const float* visual) {
  const Config& config = weights_->config;
  std::vector<float> out(batch.count * config.forecast_size());
  forget_patterns();
  const int64_t crops = 3 * batch.count * (config.rules.history + 1);
  const Team all{workers_.data(), threads_for(batch.count, crops), crew_};
  if (batch.count && batch.count < all.threads) {
    plan_windows(config.rules, batch, 0, batch.count, plan());
    run(all, visual, out.data());
    return out;
  }
  all.in_blocks(batch.count, kPlanFrames / (config.rules.history + 2),
                [&](Worker& worker, int begin, int end) {
                  plan_windows(config.rules, batch, begin, end, worker.plan);
                  run({&worker, 1, crew_}, visual, out.data() + begin * config.forecast_size());
                });
  return out;
}

void Session::run_plan(const float* visual, float* out) {
  run({workers_.data(), threads_for(plan()), crew_}, visual, out);
}

int64_t Session::multiply_adds() const {
  int64_t total = 0;
  for (const Worker& worker : workers_) {
    total += worker.embedder.multiply_adds() + worker.transformer.multiply_adds();
  }
  return total;
}

// So that a call takes the same time whatever came before it.
void Session::forget_patterns() {
  for (Worker& worker : workers_) worker.transformer.forget_patterns();
}

int Session::threads_for(const Plan& plan) const {
  return threads_for(plan.windows.size(), plan.nodes.size() + plan.unions.size());
}

int Session::threads_for(int64_t windows, int64_t crops) const {
  const Weights& w = *weights_;
  const int64_t work =
      windows * w.config.rules.history * w.model * (3 * w.hidden + 5 * w.attention) +
      crops * (w.visual.depth + 2 * w.visual_product.depth) * w.graph;
  return static_cast<int>(std::clamp<int64_t>(work / kWakeWorth, 1, workers_.size()));
}

void Session::run(const Team& team, const float* visual, float* out, bool rollout) const {
  const Config& config = weights_->config;
  const Plan& plan = team.workers->plan;
  FrameState& state = team.workers->state;
  state.prepare(*weights_, plan);

  if (config.d_visual) {
    team.in_blocks(plan.nodes.size() + plan.unions.size(), kEmbedRows,
                   [&](Worker& worker, int begin, int end) {
                     worker.embedder.project_visual(plan, visual, begin, end, state);
                   });
  }
  const auto groups = static_cast<int>(kEmbedRows * plan.groups.size() / (plan.links.size() + 1));
  team.in_blocks(plan.groups.size(), groups, [&](Worker& worker, int begin, int end) {
    worker.embedder.project_groups(plan, begin, end, state);
  });
  team.in_blocks(plan.links.size(), kEmbedRows, [&](Worker& worker, int begin, int end) {
    worker.embedder.embed_links(plan, begin, end, state);
  });
  team.in_blocks(plan.windows.size(), team.workers->transformer.most_windows(),
                 [&](Worker& worker, int begin, int end) {
                   worker.transformer.forecast(plan, begin, end, state.records, rollout, out);
                 });
}

}  // namespace vrf
