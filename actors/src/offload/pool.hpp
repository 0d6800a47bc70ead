#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tickferry/config.hpp"
#include "tickferry/detail/offload_queue.hpp"

namespace tickferry::detail {

/// The threads that run a host's offloaded jobs, which may block. It has no thread and no memory before its
/// first job, and starts a thread only when a job finds none idle. Any thread.
class OffloadPool {
 public:
  struct Running {
    std::string name;
    Duration age;
  };
  struct Load {
    SiteStats queue;
    std::size_t threads = 0;
    std::vector<Running> running;  ///< The longest first.
  };

  /// `prepare` is called before the first job, under no lock, and perhaps by several threads.
  OffloadPool(const OffloadConfig& config, const Clock* clock, std::function<void()> prepare)
      : clock_{clock}, prepare_{std::move(prepare)}, config_{config} {}
  OffloadPool(const OffloadPool&) = delete;
  OffloadPool& operator=(const OffloadPool&) = delete;
  ~OffloadPool() { stop(); }

  /// Takes over `job`, whose work is constructed.
  JobRef submit(Origin origin, Job* job, const Submission& submission);
  void set_limits(const OffloadConfig& config);
  [[nodiscard]] Load load() const;

  /// Once the sites are closed: waits until no job but the caller's own is running, or until `deadline` in
  /// real time. Returns the others that still are.
  std::vector<Running> await_idle(TimePoint deadline);
  /// Once the sites are closed: waits for the jobs, and joins the threads. It may be called again.
  void stop();

 private:
  struct Worker {
    std::thread thread;
    const std::string* job = nullptr;  // its name
    TimePoint since{};
  };

  // Under the lock.
  OffloadQueue& queue();
  void start_worker();
  [[nodiscard]] std::vector<Running> running(std::thread::id except) const;

  void provide_worker();
  void work(Worker& self);

  const Clock* const clock_;
  const std::function<void()> prepare_;
  std::atomic<bool> prepared_{false};

  mutable std::mutex mutex_;  // taken before the queue's
  std::condition_variable has_work_;
  std::condition_variable job_ended_;
  OffloadConfig config_;
  std::optional<OffloadQueue> queue_;  // never made again, so it may be used outside the lock
  std::list<Worker> workers_;
  std::size_t busy_ = 0;
  bool stopped_ = false;
};

}  // namespace tickferry::detail
