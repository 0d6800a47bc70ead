#pragma once
#include <enet/enet.h>

#include <algorithm>
#include <utility>

namespace tickferry::detail::enet {

/// The share of a peer's recent reliable commands that were resends. ENet's own figure takes minutes to
/// settle, and counts every unreliable command as one that arrived. The I/O thread.
class LossMeter {
 public:
  /// Before 65,536 more commands have been sent, which one window for each round trip keeps far off.
  double sample(ENetPeer& peer) noexcept {
    constexpr double remembered = 128;
    enet_uint16 sequence = peer.outgoingReliableSequenceNumber;
    for (std::size_t channel = 0; channel < peer.channelCount; ++channel)
      sequence = static_cast<enet_uint16>(sequence + peer.channels[channel].outgoingReliableSequenceNumber);
    const double first = static_cast<enet_uint16>(sequence - std::exchange(sequence_, sequence));
    const double again = std::exchange(peer.packetsLost, 0);
    peer.packetLossEpoch = 0;  // or ENet would clear that count itself

    const double kept = remembered / (remembered + first + again);
    sent_ = sent_ * kept + first + again;
    resent_ = resent_ * kept + again;
    return resent_ / std::max(sent_, 1.0);
  }

 private:
  enet_uint16 sequence_ = 0;
  double sent_ = 0;
  double resent_ = 0;
};

}  // namespace tickferry::detail::enet
