#include "transports/enet/peer_upkeep.hpp"

#include <algorithm>
#include <cstdint>

#include "transports/enet/lists.hpp"

namespace tickferry::detail::enet {
namespace {

void discard(ENetIncomingCommand& command) {
  enet_list_remove(&command.incomingCommandList);
  enet_packet_destroy(command.packet);
  if (command.fragments != nullptr) enet_free(command.fragments);
  enet_free(&command);
}

}  // namespace

void disable_timeout(ENetPeer& peer) { enet_peer_timeout(&peer, 0, UINT32_MAX, UINT32_MAX); }

void disable_throttle(ENetPeer& peer) {
  peer.packetThrottle = peer.packetThrottleLimit;
  enet_peer_throttle_configure(&peer, ENET_PEER_PACKET_THROTTLE_INTERVAL, ENET_PEER_PACKET_THROTTLE_SCALE, 0);
}

// ENet resends after the round trip plus four times its variance, and doubles that without end. On a fast
// link a busy thread would have every frame sent again and again, and a few losses would outlast the timeout.
// A step of the wall clock forward passes for a long round trip, and one back puts the next resend off.
void bound_resend_times(ENetPeer& peer, std::chrono::milliseconds timeout) {
  constexpr enet_uint32 least_variance_ms = 25;
  constexpr enet_uint32 usual_longest_ms = 500;
  constexpr enet_uint32 resends_per_timeout = 8;
  peer.roundTripTimeVariance = std::max(peer.roundTripTimeVariance, least_variance_ms);
  const enet_uint32 longest = std::max(
      usual_longest_ms,
      std::min(2 * peer.roundTripTime, static_cast<enet_uint32>(timeout.count()) / resends_per_timeout));
  const enet_uint32 now = peer.host->serviceTime;
  for_each_in<ENetOutgoingCommand>(peer.sentReliableCommands, [&](ENetOutgoingCommand& command) {
    if (command.roundTripTimeout <= longest) return;
    command.roundTripTimeout = longest;
    peer.nextTimeout = now;  // look again
  });
  if (peer.nextTimeout - now > longest) peer.nextTimeout = now;
}

// ENet refuses every frame once `totalWaitingData` is at its maximum, and does not take off the unreliable
// frames that it gives up on.
std::size_t recount_waiting(ENetPeer& peer) {
  constexpr std::size_t overhead = sizeof(ENetIncomingCommand) + sizeof(ENetPacket);
  std::size_t bytes = 0;
  std::size_t frames = 0;
  const auto count = [&](const ENetIncomingCommand& command) {
    bytes += command.packet->dataLength, ++frames;
  };
  const auto uncount = [&](ENetIncomingCommand& command) {
    bytes -= command.packet->dataLength, --frames;
    discard(command);
  };
  for_each_in<ENetIncomingCommand>(peer.dispatchedCommands, count);
  for (ENetChannel* channel = peer.channels; channel != peer.channels + peer.channelCount; ++channel) {
    for_each_in<ENetIncomingCommand>(channel->incomingReliableCommands, count);
    for_each_in<ENetIncomingCommand>(channel->incomingUnreliableCommands, count);
    // They may be waiting for the very frame that they would keep out.
    if (bytes + frames * overhead >= peer.host->maximumWaitingData)
      for_each_in<ENetIncomingCommand>(channel->incomingUnreliableCommands, uncount);
  }
  peer.totalWaitingData = bytes;
  return bytes + frames * overhead;
}

}  // namespace tickferry::detail::enet
