#pragma once
// Looks at the datagram that a host has just received, before ENet does. The I/O thread.
#include <enet/enet.h>

#include <optional>

namespace tickferry::detail::enet {

/// The peer whose address and session it has, or null.
ENetPeer* addressee(ENetHost& host);

/// A request to connect, in the network's byte order.
std::optional<ENetProtocolConnect> read_call(const ENetHost& host);
/// Leaves ENet only the call, with no larger datagrams in it than the host's own.
void trim_call(ENetHost& host, ENetProtocolConnect call);
/// Answers with a datagram that is smaller than the call, and keeps nothing. Every ENet gives up at it.
void refuse_call(const ENetHost& host, const ENetProtocolConnect& call, enet_uint32 parting);

/// A refusal's parting, or 0 for an acceptance. Nothing, unless it answers the call that `peer` is making.
std::optional<enet_uint32> read_call_answer(const ENetPeer& peer);

/// When the last datagram that it acknowledges was sent, by ENet's clock.
std::optional<enet_uint32> read_acknowledged_time(const ENetHost& host);

}  // namespace tickferry::detail::enet
