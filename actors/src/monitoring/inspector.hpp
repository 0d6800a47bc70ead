#pragma once
#include <mutex>
#include <unordered_map>
#include <vector>

#include "game/endpoint_state.hpp"
#include "monitoring/rates.hpp"
#include "monitoring/stalls.hpp"
#include "net/listeners.hpp"
#include "offload/pool.hpp"

namespace tickferry::detail {

/// From `[packet_types]`, or else the number.
std::string packet_type_name(const Config& config, std::uint64_t type);

/// Reads what the game threads and the loops publish, and never asks or waits for them. Any thread.
class Inspector {
 public:
  Inspector(RuntimeContext& runtime, const Endpoints& endpoints, const Listeners& listeners,
            const OffloadPool& offload);

  [[nodiscard]] Snapshot snapshot();
  /// For metrics: with no slow drains, recordings or connections. It visits the connections only while some
  /// of them have something queued.
  [[nodiscard]] Snapshot summary();
  /// Visits no connection.
  [[nodiscard]] std::vector<Stall> stalls();

 private:
  /// Fills in the loops, the sites and the stalls.
  std::vector<Stall> add_threads(Snapshot& snapshot);
  /// Fills in the two directions and the packet types.
  void add_traffic(Snapshot& snapshot);
  void add_connections(const std::vector<std::shared_ptr<ConnectionState>>& connections, Snapshot& snapshot);

  RuntimeContext& runtime_;
  const Endpoints& endpoints_;
  const Listeners& listeners_;
  const OffloadPool& offload_;
  const TimePoint start_ = runtime_.shared.now();

  // The earlier samples: a fixed amount for each thread, packet type and open connection.
  std::mutex mutex_;
  std::unordered_map<const EndpointState*, SiteWatch> sites_;
  std::unordered_map<const Loop*, Rates<1>> loops_;
  std::unordered_map<std::size_t, Rates<2>> types_;
  TimePoint types_sampled_ = start_;  // a type that is new had no traffic then
  std::mutex connections_mutex_;      // apart, so that many connections do not hold up the watchdog
  std::unordered_map<ConnectionId, Rates<4>> connections_;
};

}  // namespace tickferry::detail
