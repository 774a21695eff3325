#include "model/session.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace vrf {
namespace {

// Rows that pass through a layer together: enough to pay for fetching its weights, few enough to
// stay in the second-level cache.
constexpr int kBlockRows = 120;
constexpr int kEmbedRows = 96;
// Windows that each thread gets from one plan.
constexpr int kPlanWindows = 480;
// Waking a thread costs about as much as this many multiply-adds.
constexpr int64_t kThreadWorth = 20'000'000;

}  // namespace

Session::Session(std::shared_ptr<const Weights> weights, int threads)
    : weights_(std::move(weights)), state_(*weights_) {
  if (threads < 1) throw std::invalid_argument("there must be at least one thread");
  for (int i = 0; i < threads; ++i) {
    workers_.push_back({Embedder(*weights_), Transformer(*weights_)});
  }
}

void Session::forecast(Source& source, const float* visual, int64_t limit, Forecasts& out) {
  const size_t size = static_cast<size_t>(weights_->config.steps()) * weights_->config.outputs();
  Crew crew;
  while (!source.done() && static_cast<int64_t>(out.windows.size()) < limit) {
    const auto before = static_cast<int64_t>(out.windows.size());
    source.next(std::min<int64_t>(limit - before, kPlanWindows * workers_.size()), plan_);
    out.windows.insert(out.windows.end(), plan_.windows.begin(), plan_.windows.end());
    out.probabilities.resize(out.windows.size() * size);
    run(visual, crew, out.probabilities.data() + before * size);
  }
}

int64_t Session::multiply_adds() const {
  int64_t total = 0;
  for (const Worker& worker : workers_) {
    total += worker.embedder.multiply_adds() + worker.transformer.multiply_adds();
  }
  return total;
}

void Session::run(const float* visual, Crew& crew, float* out) {
  const Weights& w = *weights_;
  const int history = w.config.rules.history;
  const int64_t work = static_cast<int64_t>(plan_.windows.size()) * history * w.model *
                       (3 * w.hidden + 5 * w.attention);
  const auto threads =
      static_cast<int>(std::clamp<int64_t>(work / kThreadWorth, 1, workers_.size()));
  state_.prepare(w, plan_);

  if (w.config.d_visual) {
    in_blocks(plan_.nodes.size() + plan_.unions.size(), kEmbedRows, threads, crew,
              [&](Worker& worker, int begin, int end) {
                worker.embedder.project_visual(plan_, visual, begin, end, state_);
              });
  }
  const auto groups = static_cast<int>(kEmbedRows * plan_.groups.size() / (plan_.links.size() + 1));
  in_blocks(plan_.groups.size(), groups, threads, crew, [&](Worker& worker, int begin, int end) {
    worker.embedder.project_groups(plan_, begin, end, state_);
  });
  in_blocks(plan_.links.size(), kEmbedRows, threads, crew, [&](Worker& worker, int begin, int end) {
    worker.embedder.embed_links(plan_, begin, end, state_);
  });
  in_blocks(plan_.windows.size(), kBlockRows / history, threads, crew,
            [&](Worker& worker, int begin, int end) {
              worker.transformer.forecast(plan_, begin, end, state_.records, out);
            });
}

// Cuts `count` items into even blocks of at most `block`, the same number for each thread.
template <class Function>
void Session::in_blocks(size_t count, int block, int threads, Crew& crew, Function function) {
  const size_t round = static_cast<size_t>(std::max(block, 1)) * threads;
  const auto tasks = static_cast<int>(std::min(count, (count + round - 1) / round * threads));
  const auto job = [&](int task, int worker) {
    function(workers_[worker], static_cast<int>(count * task / tasks),
             static_cast<int>(count * (task + 1) / tasks));
  };
  if (threads > 1) return crew.run(tasks, threads, std::cref(job));
  for (int task = 0; task < tasks; ++task) job(task, 0);
}

}  // namespace vrf
