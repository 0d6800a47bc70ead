#pragma once
// Corrections to what ENet 1.3 does with a peer. They reach into its structs. The I/O thread.
#include <enet/enet.h>

#include <chrono>
#include <cstddef>

namespace tickferry::detail::enet {

/// ENet measures its timeout on the wall clock, where a step would drop every peer. The caller keeps its own.
void disable_timeout(ENetPeer& peer);
/// ENet takes a rising round trip for congestion, and then discards unreliable frames for seconds. This stops
/// it at both ends. Once connected.
void disable_throttle(ENetPeer& peer);
/// After each service.
void bound_resend_times(ENetPeer& peer, std::chrono::milliseconds timeout);
/// After the peer has sent something. Returns the memory of its frames that are incomplete or out of order.
std::size_t recount_waiting(ENetPeer& peer);

}  // namespace tickferry::detail::enet
