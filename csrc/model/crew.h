// Threads for the length of one call. They start when first needed, sleep between jobs and are
// joined at the end, so nothing spins while idle and a process can fork between calls.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace vrf {

class Crew {
 public:
  using Job = std::function<void(int task, int worker)>;

  ~Crew();

  // Runs every task on up to `workers` threads. The caller's is worker 0. If tasks throw, the
  // first one's exception is rethrown.
  void run(int tasks, int workers, const Job& job);

 private:
  void serve(int worker);
  void work(int worker, std::unique_lock<std::mutex>& lock);

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_, finished_;
  const Job* job_ = nullptr;
  int tasks_ = 0, started_ = 0, running_ = 0, failed_ = 0;
  bool closing_ = false;
  std::exception_ptr error_;
};

}  // namespace vrf
