#pragma once
#include <mutex>
#include <unordered_map>
#include <vector>

#include "game/endpoint_state.hpp"
#include "monitoring/rates.hpp"
#include "monitoring/stall_log.hpp"
#include "monitoring/stalls.hpp"
#include "net/listeners.hpp"
#include "offload/pool.hpp"

namespace tickferry::detail {

/// Reads what the game threads and the loops publish, and never asks or waits for them. Any thread.
class Inspector {
 public:
  Inspector(RuntimeContext& runtime, const Endpoints& endpoints, const Listeners& listeners,
            const OffloadPool& offload);

  [[nodiscard]] Snapshot snapshot();
  /// For metrics: with nothing of the past, and no recordings or connections. It visits the connections only
  /// while some of them have something queued.
  [[nodiscard]] Snapshot summary();
  /// Visits no connection.
  [[nodiscard]] std::vector<Stall> stalls();
  /// For the history: only the threads and the traffic. It also samples each connection's rates, so that the
  /// first snapshot after a long time has recent ones.
  [[nodiscard]] Snapshot sample();
  [[nodiscard]] TimePoint started() const noexcept { return start_; }

 private:
  /// Fills in the loops, the sites and the stalls.
  std::vector<Stall> add_threads(Snapshot& snapshot);
  /// Fills in the two directions and the packet types.
  void add_traffic(Snapshot& snapshot);
  void add_ticks(const TickMeter& ticks, TimePoint now, SiteSnapshot& site);
  /// Of the packets and wire bytes that each sends, and then of those that it receives.
  std::vector<std::array<double, 4>> sample_rates(
      const std::vector<std::shared_ptr<ConnectionState>>& connections);

  RuntimeContext& runtime_;
  const Endpoints& endpoints_;
  const Listeners& listeners_;
  const OffloadPool& offload_;
  const TimePoint start_ = runtime_.shared.now();

  // The earlier samples: a fixed amount for each thread, span, packet type and open connection.
  std::mutex mutex_;
  std::unordered_map<const EndpointState*, SiteWatch> sites_;
  std::unordered_map<const Loop*, Rates<1>> loops_;
  std::unordered_map<const SpanKind*, Rates<1>> spans_;
  TimePoint threads_sampled_ = start_;  // a span that is new had taken no time then
  StallLog stall_log_;
  std::unordered_map<std::size_t, Rates<2>> types_;
  TimePoint types_sampled_ = start_;  // a type that is new had no traffic then
  std::mutex connections_mutex_;      // apart, so that many connections do not hold up the watchdog
  std::unordered_map<ConnectionId, Rates<4>> connections_;
};

}  // namespace tickferry::detail
