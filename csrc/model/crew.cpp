#include "model/crew.h"

#include <algorithm>
#include <utility>

namespace vrf {

Crew::~Crew() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::run(int tasks, int workers, const Job& job) {
  std::unique_lock lock(mutex_);
  while (static_cast<int>(threads_.size()) + 1 < std::min(tasks, workers)) {
    threads_.emplace_back(&Crew::serve, this, static_cast<int>(threads_.size()) + 1);
  }
  job_ = &job;
  tasks_ = tasks;
  started_ = 0;
  for (int helper = 1; helper < std::min(tasks, workers); ++helper) wake_.notify_one();
  work(0, lock);
  finished_.wait(lock, [&] { return running_ == 0; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Crew::serve(int worker) {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    work(worker, lock);
    if (running_ == 0) finished_.notify_one();
    wake_.wait(lock, [&] { return closing_ || started_ < tasks_; });
  }
}

void Crew::work(int worker, std::unique_lock<std::mutex>& lock) {
  while (started_ < tasks_) {
    const int task = started_++;
    std::exception_ptr error;
    ++running_;
    lock.unlock();
    try {
      (*job_)(task, worker);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (error && (!error_ || task < failed_)) {
      error_ = error;
      failed_ = task;
    }
  }
}

}  // namespace vrf
