#pragma once
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "job.hpp"

namespace tickferry::detail {

/// A site's jobs in the order of their deadlines. Most jobs end long before theirs, so a job enters only if
/// it is still queued when some deadline comes. Under the site's lock; it holds no references.
class ExpiryIndex {
 public:
  /// Enters the jobs that have joined `jobs`, at its end, since the last call.
  void catch_up(const std::vector<Job*>& jobs) {
    auto job = jobs.end();
    while (job != jobs.begin() && job[-1]->expiry_rank == 0) --job;
    for (; job != jobs.end(); ++job) insert(**job);
  }

  void insert(Job& job) {
    job.expiry_rank = ++last_rank_;
    if (job.deadline != never) entries_.emplace(key_of(job), &job);
  }

  /// For a job that leaves the site's queues.
  void erase(const Job& job) noexcept {
    if (!entries_.empty()) entries_.erase(key_of(job));
  }

  /// Retains the jobs that are due and adds them to `late`. Returns the next deadline.
  TimePoint take_due(TimePoint now, std::vector<Job*>& late) {
    for (; !entries_.empty(); entries_.erase(entries_.begin())) {
      Job& job = *entries_.begin()->second;
      if (job.is(job_state::claimed | job_state::overdue)) continue;
      if (job.deadline > now) return job.deadline;
      late.push_back(&job);
      retain(job);
    }
    return never;
  }

 private:
  using Key = std::pair<TimePoint, std::uint64_t>;
  static Key key_of(const Job& job) noexcept { return {job.deadline, job.expiry_rank}; }

  std::map<Key, Job*> entries_;
  std::uint64_t last_rank_ = 0;
};

}  // namespace tickferry::detail
