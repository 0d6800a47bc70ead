#pragma once
#include <enet/enet.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tickferry::detail::enet {

/// The share of a peer's recent reliable commands that were resends. ENet's own figure takes minutes to
/// settle, and counts every unreliable command as one that arrived. The I/O thread.
class LossMeter {
 public:
  /// `unsent` commands have a number, and are kept from ENet. Sequence numbers wrap, so call it often.
  double sample(ENetPeer& peer, std::size_t unsent) noexcept {
    constexpr double remembered = 128;
    auto sequence = static_cast<enet_uint16>(peer.outgoingReliableSequenceNumber - unsent);
    for (std::size_t channel = 0; channel < peer.channelCount; ++channel)
      sequence = static_cast<enet_uint16>(sequence + peer.channels[channel].outgoingReliableSequenceNumber);
    const auto step = std::max<std::int16_t>(static_cast<std::int16_t>(sequence - sequence_), 0);
    sequence_ = static_cast<enet_uint16>(sequence_ + step);
    const double first = step;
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
