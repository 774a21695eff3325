// Threads that start when first needed and sleep between jobs, so nothing spins while idle. They
// are kept, since a new one can wait milliseconds for a core of its own.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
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

// A forked process has none of its parent's threads, so it can neither use nor end their crew.
class OwnCrew {
 public:
  ~OwnCrew() { abandon_if_forked(); }

  Crew& get() {
    abandon_if_forked();
    if (!crew_) crew_ = std::make_unique<Crew>();
    return *crew_;
  }

 private:
  void abandon_if_forked() {
    const pid_t now = getpid();
    if (now != process_) static_cast<void>(crew_.release());
    process_ = now;
  }

  std::unique_ptr<Crew> crew_;
  pid_t process_ = 0;
};

}  // namespace vrf
