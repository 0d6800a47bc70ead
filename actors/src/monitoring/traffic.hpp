#pragma once
#include <map>
#include <mutex>
#include <string>

#include "game/endpoint_state.hpp"
#include "monitoring/rates.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// From `[packet_types]`, or else the number.
std::string packet_type_name(const Config& config, std::uint64_t type);

/// Adds up what each thread has counted by packet type. Any thread.
class TrafficWatch {
 public:
  explicit TrafficWatch(TimePoint start) : sampled_{start} {}

  /// Fills in the two directions and the packet types.
  void sample(const RuntimeContext& runtime, const Endpoints& endpoints, Snapshot& snapshot);

 private:
  std::mutex mutex_;
  TimePoint sampled_;  // a type that is new had no traffic then
  std::map<std::size_t, Rates<2>> rates_;
};

void add_slow_drains(const RuntimeContext& runtime, const Endpoints& endpoints, Snapshot& snapshot);

}  // namespace tickferry::detail
