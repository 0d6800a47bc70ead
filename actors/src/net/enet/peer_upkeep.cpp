#include "net/enet/peer_upkeep.hpp"

#include <cstdint>
#include <utility>

namespace tickferry::detail::enet {
namespace {

void discard(ENetIncomingCommand& command) {
  enet_list_remove(&command.incomingCommandList);
  enet_packet_destroy(command.packet);
  if (command.fragments != nullptr) enet_free(command.fragments);
  enet_free(&command);
}

bool is_unreliable(const ENetIncomingCommand& command) {
  return (command.packet->flags & ENET_PACKET_FLAG_RELIABLE) == 0;
}

template <class Action>
void as_only_peer(ENetPeer& peer, const Action& action) {
  ENetHost& host = *peer.host;
  ENetPeer* const peers = std::exchange(host.peers, &peer);
  const std::size_t count = std::exchange(host.peerCount, 1);
  action();
  host.peers = peers;
  host.peerCount = count;
}

// The frame joins the reliable ones, just before the one that follows it, and under that one's number. ENet
// counts a number for each fragment, in 16 bits, so with this many it delivers the frame and uses up none.
void keep_sequenced_frames_of(ENetChannel& channel) {
  constexpr enet_uint32 whole_circle = 0x10000;
  const auto ahead = [&](const ENetIncomingCommand& command) {
    return static_cast<enet_uint16>(command.reliableSequenceNumber - channel.incomingReliableSequenceNumber);
  };
  const auto at = [](ENetListIterator node) { return reinterpret_cast<ENetIncomingCommand*>(node); };
  ENetListNode* const end = enet_list_end(&channel.incomingReliableCommands);
  ENetListIterator next = enet_list_begin(&channel.incomingReliableCommands);
  for_each_in<ENetIncomingCommand>(channel.incomingUnreliableCommands, [&](ENetIncomingCommand& frame) {
    if (frame.fragmentsRemaining != 0 || ahead(frame) == 0) return;
    while (next != end && (ahead(*at(next)) <= ahead(frame) || is_unreliable(*at(next))))
      next = enet_list_next(next);
    if (next == end || ahead(*at(next)) != ahead(frame) + 1 || at(next)->fragmentsRemaining != 0) return;
    const ENetIncomingCommand* before =
        enet_list_previous(next) == end ? nullptr : at(enet_list_previous(next));
    if (before != nullptr && ahead(*before) == ahead(*at(next)) &&
        before->unreliableSequenceNumber >= frame.unreliableSequenceNumber)
      return discard(frame);  // repeated, or late
    frame.reliableSequenceNumber = at(next)->reliableSequenceNumber;
    frame.fragmentCount = whole_circle;
    enet_list_insert(next, enet_list_remove(&frame.incomingCommandList));
  });
}

}  // namespace

void disable_timeout(ENetPeer& peer) { enet_peer_timeout(&peer, 0, UINT32_MAX, UINT32_MAX); }

void disable_throttle(ENetPeer& peer) {
  peer.packetThrottle = peer.packetThrottleLimit;
  enet_peer_throttle_configure(&peer, ENET_PEER_PACKET_THROTTLE_INTERVAL, ENET_PEER_PACKET_THROTTLE_SCALE, 0);
}

// The first acknowledgement replaces this round trip.
void answer_only_once(ENetPeer& slot) {
  slot.roundTripTime = 3'600'000;
  disable_timeout(slot);
}

void answer_again(ENetPeer& peer) {
  constexpr enet_uint32 least_pause_ms = 100;
  if (peer.state != ENET_PEER_STATE_ACKNOWLEDGING_CONNECT) return;
  for_each_in<ENetOutgoingCommand>(peer.sentReliableCommands, [&](ENetOutgoingCommand& answer) {
    if (peer.host->serviceTime - answer.sentTime < least_pause_ms) return;
    answer.roundTripTimeout = 0;
    peer.nextTimeout = peer.host->serviceTime;
  });
}

bool queue_packet(ENetPeer& peer, enet_uint8 channel, ENetPacket& packet) {
  const enet_uint32 mtu = peer.mtu;
  if (sizeof(ENetProtocolHeader) + sizeof(ENetProtocolSendUnreliable) + packet.dataLength <= mtu)
    peer.mtu = mtu + enet_uint32{sizeof(ENetProtocolSendFragment)};
  const bool queued = enet_peer_send(&peer, channel, &packet) == 0;
  peer.mtu = mtu;
  return queued;
}

void flush_alone(ENetPeer& peer) {
  as_only_peer(peer, [&] { enet_host_flush(peer.host); });
}

void disconnect_alone(ENetPeer& peer, enet_uint32 parting) {
  as_only_peer(peer, [&] { enet_peer_disconnect_now(&peer, parting); });
}

void keep_sequenced_frames(ENetPeer& peer) {
  for (ENetChannel* channel = peer.channels; channel != peer.channels + peer.channelCount; ++channel) {
    if (!enet_list_empty(&channel->incomingReliableCommands)) keep_sequenced_frames_of(*channel);
  }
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
    if (!is_unreliable(command)) return;
    bytes -= command.packet->dataLength, --frames;
    discard(command);
  };
  for_each_in<ENetIncomingCommand>(peer.dispatchedCommands, count);
  for (ENetChannel* channel = peer.channels; channel != peer.channels + peer.channelCount; ++channel) {
    for_each_in<ENetIncomingCommand>(channel->incomingReliableCommands, count);
    for_each_in<ENetIncomingCommand>(channel->incomingUnreliableCommands, count);
    // They may be waiting for the very frame that they would keep out.
    if (bytes + frames * overhead < peer.host->maximumWaitingData) continue;
    for_each_in<ENetIncomingCommand>(channel->incomingReliableCommands, uncount);
    for_each_in<ENetIncomingCommand>(channel->incomingUnreliableCommands, uncount);
  }
  peer.totalWaitingData = bytes;
  return bytes + frames * overhead;
}

}  // namespace tickferry::detail::enet
