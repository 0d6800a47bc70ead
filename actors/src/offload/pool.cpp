#include "offload/pool.hpp"

#include <algorithm>
#include <exception>

#include "platform/platform.hpp"

namespace tickferry::detail {

OffloadQueue& OffloadPool::queue() {
  if (!queue_) queue_.emplace().set_limits(config_.capacity, config_.capacity_bytes);
  return *queue_;
}

void OffloadPool::set_limits(const OffloadConfig& config) {
  const std::lock_guard lock{mutex_};
  config_ = config;
  if (queue_) queue_->set_limits(config.capacity, config.capacity_bytes);
}

JobRef OffloadPool::submit(Origin origin, Job* job, const Submission& submission) {
  std::unique_lock lock{mutex_};
  OffloadQueue& jobs = queue();
  lock.unlock();
  JobRef ticket = jobs.submit(origin, job, submission);
  try {
    provide_worker();
  } catch (const std::exception& error) {
    jobs.refuse(*ticket, std::string{"the pool could not start a thread: "} + error.what());
  }
  return ticket;
}

void OffloadPool::provide_worker() {
  if (!prepared_) {
    prepare_();
    prepared_ = true;
  }
  std::unique_lock lock{mutex_};
  if (queue_->depth() > workers_.size() - busy_ && workers_.size() < config_.threads && !stopped_)
    start_worker();
  lock.unlock();
  has_work_.notify_one();
}

void OffloadPool::start_worker() {
  Worker& worker = workers_.emplace_back();
  try {
    worker.thread = std::thread{[this, &worker, name = "tf-offload-" + std::to_string(workers_.size() - 1)] {
      platform::name_this_thread(name);
      work(worker);
    }};
  } catch (const std::exception&) {
    workers_.pop_back();
    if (workers_.empty()) throw;  // otherwise the job waits for one of those
  }
}

void OffloadPool::work(Worker& self) {
  std::unique_lock lock{mutex_};
  for (;;) {
    JobRef job;
    has_work_.wait(lock, [&] { return (job = queue_->take()) || stopped_; });
    if (!job) return;
    self.job = &OffloadQueue::name_of(*job);
    self.since = read_clock(clock_);
    ++busy_;
    lock.unlock();
    queue_->run(*job);
    job = {};  // it may destroy the host's value
    lock.lock();
    self.job = nullptr;
    --busy_;
    job_ended_.notify_all();
  }
}

std::vector<OffloadPool::Running> OffloadPool::running(std::thread::id except) const {
  std::vector<Running> jobs;
  for (const Worker& worker : workers_) {
    if (worker.job != nullptr && worker.thread.get_id() != except)
      jobs.push_back({*worker.job, read_clock(clock_) - worker.since});
  }
  std::sort(jobs.begin(), jobs.end(), [](const Running& a, const Running& b) { return a.age > b.age; });
  return jobs;
}

OffloadPool::Load OffloadPool::load() const {
  std::unique_lock lock{mutex_};
  if (!queue_) return {};
  Load seen{{}, workers_.size(), running({})};
  lock.unlock();
  seen.queue = queue_->stats();
  return seen;
}

std::vector<OffloadPool::Running> OffloadPool::await_idle(TimePoint deadline) {
  const std::thread::id caller = std::this_thread::get_id();
  const auto idle = [&] { return running(caller).empty(); };
  std::unique_lock lock{mutex_};
  if (deadline == never) {
    job_ended_.wait(lock, idle);
  } else {
    job_ended_.wait_until(lock, deadline, idle);
  }
  return running(caller);
}

// Not joined under the lock, since a job that is still running may take a snapshot.
void OffloadPool::stop() {
  std::unique_lock lock{mutex_};
  stopped_ = true;
  has_work_.notify_all();
  for (Worker& worker : workers_) {
    std::thread thread = std::move(worker.thread);
    lock.unlock();
    if (thread.joinable()) thread.join();
    lock.lock();
  }
}

}  // namespace tickferry::detail
