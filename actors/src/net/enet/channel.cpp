#include "net/enet/channel.hpp"

#include <new>

#include "net/enet/exchange.hpp"

namespace tickferry::detail::enet {
namespace {

enet_uint32 flags_for(Reliability reliability) {
  switch (reliability) {
    case Reliability::unreliable: return ENET_PACKET_FLAG_UNSEQUENCED | ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
    case Reliability::unreliable_sequenced: return ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
    default: return ENET_PACKET_FLAG_RELIABLE;  // ENet's reliable frames are always ordered
  }
}

}  // namespace

Reliability reliability_of(const ENetPacket& packet) {
  if ((packet.flags & ENET_PACKET_FLAG_RELIABLE) != 0) return Reliability::reliable_ordered;
  return (packet.flags & ENET_PACKET_FLAG_UNSEQUENCED) != 0 ? Reliability::unreliable
                                                            : Reliability::unreliable_sequenced;
}

Channel::Channel(const Settings& settings, std::string address, Exchange& exchange)
    : PeerChannel{{.options = settings.owner,
                   .max_frame = settings.max_frame,
                   .window = {settings.window_frames, settings.window_bytes},
                   .early = exchange.early_budget,
                   .lanes = settings.channels},
                  std::move(address)},
      timeout{settings.timeout},
      channels{settings.channels},
      plain{settings.plain},
      exchange_{exchange.weak_from_this()} {
  if (plain) barrier();  // there is no handshake for a frame to pass
}

PacketPtr Channel::pack(ByteView frame, Reliability reliability) const {
  PacketPtr packet{enet_packet_create(frame.data(), frame.size(), flags_for(reliability))};
  if (!packet) throw std::bad_alloc{};
  return packet;
}

void Channel::wake() {
  if (const auto exchange = exchange_.lock()) exchange->serve(shared_from_this());
}

}  // namespace tickferry::detail::enet
