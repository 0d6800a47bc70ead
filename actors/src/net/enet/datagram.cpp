#include "net/enet/datagram.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace tickferry::detail::enet {
namespace {

constexpr enet_uint16 no_slot = ENET_PROTOCOL_MAXIMUM_PEER_ID;

/// The slot, the session and the flags. 0 if it is too short to have them, and so has no command either.
enet_uint16 first_word(const ENetHost& host) {
  enet_uint16 word = 0;
  if (host.receivedDataLength >= sizeof word) std::memcpy(&word, host.receivedData, sizeof word);
  return ENET_NET_TO_HOST_16(word);
}

std::size_t header_size(const ENetHost& host) {
  const bool timed = (first_word(host) & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME) != 0;
  return timed ? sizeof(ENetProtocolHeader) : offsetof(ENetProtocolHeader, sentTime);
}

/// Nothing, unless a whole command of that kind stands at `offset`.
template <class Command>
std::optional<Command> command_at(const ENetHost& host, std::size_t offset, ENetProtocolCommand kind) {
  Command command{};
  if (host.receivedDataLength < offset + sizeof command ||
      (first_word(host) & ENET_PROTOCOL_HEADER_FLAG_COMPRESSED) != 0)
    return std::nullopt;
  std::memcpy(&command, host.receivedData + offset, sizeof command);
  if ((command.header.command & ENET_PROTOCOL_COMMAND_MASK) != kind) return std::nullopt;
  return command;
}

}  // namespace

ENetPeer* addressee(ENetHost& host) {
  const enet_uint16 word = first_word(host);
  const std::size_t slot = word & no_slot;
  if (slot >= host.peerCount) return nullptr;
  ENetPeer& peer = host.peers[slot];
  const int session = (word & ENET_PROTOCOL_HEADER_SESSION_MASK) >> ENET_PROTOCOL_HEADER_SESSION_SHIFT;
  const bool matches = peer.address.host == host.receivedAddress.host &&
                       peer.address.port == host.receivedAddress.port &&
                       (peer.state == ENET_PEER_STATE_CONNECTING || session == peer.incomingSessionID);
  return matches ? &peer : nullptr;
}

std::optional<ENetProtocolConnect> read_call(const ENetHost& host) {
  if ((first_word(host) & no_slot) != no_slot) return std::nullopt;
  return command_at<ENetProtocolConnect>(host, header_size(host), ENET_PROTOCOL_COMMAND_CONNECT);
}

// ENet 1.3.17 takes whatever size the caller names.
void trim_call(ENetHost& host, ENetProtocolConnect call) {
  call.mtu = ENET_HOST_TO_NET_32(std::min<enet_uint32>(ENET_NET_TO_HOST_32(call.mtu), host.mtu));
  std::memcpy(host.receivedData + header_size(host), &call, sizeof call);
  host.receivedDataLength = header_size(host) + sizeof call;
}

// It is an acceptance with no channels. A disconnect would not show which call it is about.
void refuse_call(const ENetHost& host, const ENetProtocolConnect& call, enet_uint32 parting) {
  ENetProtocolHeader header{};
  header.peerID = ENET_HOST_TO_NET_16(static_cast<enet_uint16>(
      (ENET_NET_TO_HOST_16(call.outgoingPeerID) & no_slot) | ENET_PROTOCOL_HEADER_FLAG_SENT_TIME));
  ENetProtocolVerifyConnect refusal{};
  refusal.header.command = ENET_PROTOCOL_COMMAND_VERIFY_CONNECT;
  refusal.header.channelID = 0xFF;
  refusal.connectID = call.connectID;
  refusal.windowSize = ENET_HOST_TO_NET_32(parting);
  static_assert(sizeof header + sizeof refusal <= offsetof(ENetProtocolHeader, sentTime) + sizeof call);

  std::array<ENetBuffer, 2> parts{};
  parts[0].data = &header, parts[0].dataLength = sizeof header;
  parts[1].data = &refusal, parts[1].dataLength = sizeof refusal;
  enet_socket_send(host.socket, &host.receivedAddress, parts.data(), parts.size());
}

std::optional<enet_uint32> read_call_answer(const ENetPeer& peer) {
  const auto answer = command_at<ENetProtocolVerifyConnect>(*peer.host, header_size(*peer.host),
                                                            ENET_PROTOCOL_COMMAND_VERIFY_CONNECT);
  if (!answer || answer->connectID != peer.connectID) return std::nullopt;
  return answer->channelCount != 0 ? 0 : static_cast<enet_uint32>(ENET_NET_TO_HOST_32(answer->windowSize));
}

// Acknowledgements come first in a datagram, and repeat the low 16 bits of that time.
std::optional<enet_uint32> read_acknowledged_time(const ENetHost& host) {
  using Acknowledge = ENetProtocolAcknowledge;
  std::optional<enet_uint32> time;
  for (std::size_t offset = header_size(host);
       const auto each = command_at<Acknowledge>(host, offset, ENET_PROTOCOL_COMMAND_ACKNOWLEDGE);
       offset += sizeof(Acknowledge)) {
    const auto age = static_cast<enet_uint16>(host.serviceTime - ENET_NET_TO_HOST_16(each->receivedSentTime));
    time = host.serviceTime - age;
  }
  return time;
}

}  // namespace tickferry::detail::enet
