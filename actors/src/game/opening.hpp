#pragma once
// How a connection enters its runtime and leaves it: its options, the limits on connections, and the record
// of its end. Game thread.
#include <memory>

#include "game/runtime_context.hpp"
#include "net/provenance.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

class EndpointState;

/// Throws std::invalid_argument.
Connection open_connection(EndpointState& endpoint, std::unique_ptr<Transport> transport,
                           ConnectionOptions options, std::shared_ptr<const Provenance> provenance = nullptr);
void record_end(const ConnectionState& connection, RuntimeContext& runtime);

/// Once addresses have a limit: counts it, and returns how many its address then has. Otherwise 0.
std::size_t count_for_host(ConnectionState& connection, const Limits& limits, Registry& registry);

}  // namespace tickferry::detail
