#pragma once
#include <enet/enet.h>

#include <memory>

#include "net/peer_channel.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::detail::enet {

class Exchange;

struct FreePacket {
  void operator()(ENetPacket* packet) const noexcept { enet_packet_destroy(packet); }
};
using PacketPtr = std::unique_ptr<ENetPacket, FreePacket>;

class Channel final : public PeerChannel<PacketPtr>, public std::enable_shared_from_this<Channel> {
 public:
  Channel(const EnetOptions& options, const ENetAddress& address, Exchange& exchange);

  [[nodiscard]] const ENetAddress& enet_address() const noexcept { return enet_address_; }

 private:
  [[nodiscard]] PacketPtr pack(ByteView frame, Reliability reliability) const override;
  void wake() override;

  const ENetAddress enet_address_;
  const std::weak_ptr<Exchange> exchange_;  // a transport may outlive its host
};

}  // namespace tickferry::detail::enet
