#pragma once
#include <enet/enet.h>

#include <memory>

#include "net/enet/socket.hpp"
#include "net/peer_channel.hpp"

namespace tickferry::detail::enet {

class Exchange;

struct FreePacket {
  void operator()(ENetPacket* packet) const noexcept { enet_packet_destroy(packet); }
};
using PacketPtr = std::unique_ptr<ENetPacket, FreePacket>;

/// How a packet that has arrived was sent.
Reliability reliability_of(const ENetPacket& packet);

class Channel final : public PeerChannel<PacketPtr>, public std::enable_shared_from_this<Channel> {
 public:
  Channel(const Settings& settings, std::string address, Exchange& exchange);

  // The outgoing connections of one host can differ in these.
  const std::chrono::milliseconds timeout;
  const std::size_t channels;
  const bool plain;

 private:
  [[nodiscard]] PacketPtr pack(ByteView frame, Reliability reliability) const override;
  void wake() override;

  const std::weak_ptr<Exchange> exchange_;  // a transport may outlive its host
};

}  // namespace tickferry::detail::enet
