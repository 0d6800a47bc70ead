#include "net/enet/channel.hpp"

#include <new>

#include "net/enet/exchange.hpp"
#include "net/enet/socket.hpp"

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

Channel::Channel(const EnetOptions& options, const ENetAddress& address, Exchange& exchange)
    : PeerChannel{{.options = "EnetOptions",
                   .max_frame = options.max_frame,
                   .window = {options.window_frames, options.window_bytes},
                   .early = exchange.early_budget,
                   .lanes = options.channels},
                  text_of(address)},
      enet_address_{address},
      exchange_{exchange.weak_from_this()} {}

PacketPtr Channel::pack(ByteView frame, Reliability reliability) const {
  PacketPtr packet{enet_packet_create(frame.data(), frame.size(), flags_for(reliability))};
  if (!packet) throw std::bad_alloc{};
  return packet;
}

void Channel::wake() {
  if (const auto exchange = exchange_.lock()) exchange->serve(shared_from_this());
}

}  // namespace tickferry::detail::enet
