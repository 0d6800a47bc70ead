#pragma once
// One part of a runtime as a snapshot shows it, without the rates, which need an earlier sample. Any thread.
#include "game/endpoint_state.hpp"
#include "monitoring/rates.hpp"
#include "monitoring/whereabouts.hpp"
#include "offload/pool.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

CacheSnapshot describe(const CompressionCache& cache);
SiteSnapshot describe(const EndpointState& endpoint, const SiteStats& stats, const Whereabouts& place,
                      Duration since_last_drain);
OffloadSnapshot describe(OffloadPool::Load load, const OffloadConfig& config);
ConnectionSnapshot describe(const ConnectionState& connection);

/// The packets and wire bytes that it has sent, and then those that it has received.
Rates<4>::Values traffic_of(const ConnectionState& connection);

}  // namespace tickferry::detail
