#pragma once
#include <atomic>
#include <mutex>
#include <vector>

#include "handler.hpp"
#include "job.hpp"

namespace tickferry::detail {

/// An offload queue's state, which its sites keep alive for their tickets. Any thread.
struct OffloadCore {
  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  /// The job has started or is withdrawn. The caller has a reference to it.
  void depart(Job& job) noexcept;
  /// Retains that site's waiting jobs, and adds them to `jobs`.
  void retain_jobs_of(const SiteCore& site, std::vector<Job*>& jobs);
  /// Under the lock. It gives the queue's reference.
  JobRef unlist(Job& job) noexcept;

  std::atomic<std::size_t> references{1};
  OutcomeCounts outcomes;

  std::mutex mutex;  // taken after a site's
  JobList<&Job::handled> waiting;
  std::size_t capacity = 0;
  std::size_t capacity_bytes = 0;
  std::size_t depth = 0;
  std::size_t depth_bytes = 0;
  std::size_t peak_depth = 0;
  std::uint64_t submitted = 0;
  NamedCounters named;
  Handler unnamed{.name = "offload"};
};

}  // namespace tickferry::detail
