#include "transports/enet/slot_reuse.hpp"

#include <cstring>

namespace tickferry::detail::enet {
namespace {

int ENET_CALLBACK is_stray(ENetHost* host, ENetEvent* /*event*/) {
  ENetProtocolHeader header{};
  ENetProtocolVerifyConnect answer{};
  if (host->receivedDataLength < sizeof header) return 0;
  std::memcpy(&header, host->receivedData, sizeof header);
  const std::size_t slot = ENET_NET_TO_HOST_16(header.peerID) & ENET_PROTOCOL_MAXIMUM_PEER_ID;
  if (slot >= host->peerCount || host->peers[slot].state != ENET_PEER_STATE_CONNECTING) return 0;

  if (host->receivedDataLength < sizeof header + sizeof answer) return 1;
  std::memcpy(&answer, host->receivedData + sizeof header, sizeof answer);
  const bool answers =
      (answer.header.command & ENET_PROTOCOL_COMMAND_MASK) == ENET_PROTOCOL_COMMAND_VERIFY_CONNECT;
  return answers && answer.connectID == host->peers[slot].connectID ? 0 : 1;
}

}  // namespace

void ignore_strays_while_dialling(ENetHost& host) { host.intercept = is_stray; }

// ENet neither serves nor hands out a zombie.
void RestingSlots::add(ENetPeer& peer) {
  slots_.push_back(&peer);
  peer.state = ENET_PEER_STATE_ZOMBIE;
}

void RestingSlots::make_room(std::size_t unused) {
  for (; slots_.size() > unused / 2; slots_.pop_front()) slots_.front()->state = ENET_PEER_STATE_DISCONNECTED;
}

}  // namespace tickferry::detail::enet
