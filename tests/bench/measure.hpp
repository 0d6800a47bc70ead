#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <numeric>
#include <vector>

namespace tickferry::bench {

inline double microseconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

inline double wall_us() { return microseconds_on(CLOCK_MONOTONIC); }
inline double thread_cpu_us() { return microseconds_on(CLOCK_THREAD_CPUTIME_ID); }
inline double process_cpu_us() { return microseconds_on(CLOCK_PROCESS_CPUTIME_ID); }
/// Exact only while they sleep: the kernel updates a running thread's share when it is switched out.
inline double other_threads_cpu_us() { return process_cpu_us() - thread_cpu_us(); }

class Samples {
 public:
  void add(double value) { values_.push_back(value); }

  [[nodiscard]] double sum() const { return std::accumulate(values_.begin(), values_.end(), 0.0); }
  [[nodiscard]] double mean() const {
    return values_.empty() ? 0 : sum() / static_cast<double>(values_.size());
  }
  [[nodiscard]] double median() const { return percentile(0.5); }
  [[nodiscard]] double percentile(double share) const {
    if (values_.empty()) return 0;
    std::vector<double> sorted = values_;
    std::sort(sorted.begin(), sorted.end());
    const auto rank = static_cast<std::size_t>(std::ceil(share * static_cast<double>(sorted.size())));
    return sorted[std::max<std::size_t>(rank, 1) - 1];
  }

 private:
  std::vector<double> values_;
};

}  // namespace tickferry::bench
