#pragma once
// Not API: the jobs of a runtime's offload pool. The threads are the runtime's.
#include <cstddef>
#include <string>

#include "tickferry/detail/job.hpp"
#include "tickferry/site_stats.hpp"

namespace tickferry::detail {

struct OffloadCore;

/// A bounded queue of jobs that run on other threads than their sites'. Each job still has its site for its
/// deadline, owner, continuations and close. A site uses one queue at most. Any thread.
class OffloadQueue {
 public:
  OffloadQueue();
  OffloadQueue(const OffloadQueue&) = delete;
  OffloadQueue& operator=(const OffloadQueue&) = delete;
  /// The sites are closed.
  ~OffloadQueue();

  /// What waits already stays, even beyond them.
  void set_limits(std::size_t capacity, std::size_t capacity_bytes);
  /// Takes over `job`, whose work is constructed.
  JobRef submit(Origin origin, Job* job, const Submission& submission);
  /// Ends a job that has not started as `full`.
  void refuse(Job& job, std::string error);

  [[nodiscard]] std::size_t depth() const;
  /// The oldest, or nothing. It calls no host code.
  [[nodiscard]] JobRef take();
  /// Runs what take() gave, unless it has ended or is late.
  void run(Job& job) noexcept;
  /// It lasts as long as the queue.
  [[nodiscard]] static const std::string& name_of(const Job& job) noexcept;

  /// The counters that are not about drains, keys or promises.
  [[nodiscard]] SiteStats stats() const;

 private:
  OffloadCore& core_;
};

}  // namespace tickferry::detail
