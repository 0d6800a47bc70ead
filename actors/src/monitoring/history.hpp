#pragma once
#include <deque>
#include <mutex>
#include <vector>

#include "monitoring/inspector.hpp"

namespace tickferry::detail {

/// The last hour of a runtime, second by second, for whoever comes to look after the lag is over.
class History {
 public:
  /// The ticks, or the drains that did work, of all sites.
  struct Runs {
    std::uint64_t count = 0;
    double total_seconds = 0;
    double max_seconds = 0;
  };
  struct Sample {
    double uptime_seconds = 0;  // at its end
    double seconds = 0;
    Runs ticks{};
    Runs drains{};
    std::vector<float> loop_shares{};
    std::uint64_t out_bytes = 0;
    std::uint64_t in_bytes = 0;
    std::uint64_t connections = 0;
    double stall_seconds = 0;  // how long the longest stall that was seen had lasted
  };

  History(Inspector& inspector, const Endpoints& endpoints) : inspector_{inspector}, endpoints_{endpoints} {}

  /// One thread, several times a second, since a stall may be little longer than that.
  void look(TimePoint now);
  /// Any thread. Oldest first.
  [[nodiscard]] std::vector<Sample> since(double uptime_seconds) const;

 private:
  Sample next_sample(const Snapshot& snapshot);

  Inspector& inspector_;
  const Endpoints& endpoints_;
  TimePoint sampled_ = inspector_.started();
  Snapshot last_;
  double longest_stall_ = 0;
  mutable std::mutex mutex_;
  std::deque<Sample> samples_;
};

}  // namespace tickferry::detail
