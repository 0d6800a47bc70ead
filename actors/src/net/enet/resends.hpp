#pragma once
#include <enet/enet.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "net/enet/peer_upkeep.hpp"

namespace tickferry::detail::enet {

/// Decides which of a peer's commands ENet sends again. ENet would time each by itself: on a slow link, a
/// window that only waits in a queue would be sent many times over, and on a lossy one its waits would double
/// until they outlast the timeout. Here a command is lost once a later one is acknowledged, and in a silence
/// only one datagram at a time asks again. The I/O thread.
class Resends {
 public:
  using Milliseconds = std::chrono::milliseconds;

  /// A datagram has arrived that was sent at that time of ENet's clock.
  void note_arrival(enet_uint32 sent_at) noexcept { arrived_ = sent_at; }
  /// After each service. The peer has owed an answer for `silence`. True if the next service resends.
  /// ENet's clock is the wall clock. A step of it passes for a long round trip, and ages are unsigned so that
  /// a step back makes a command old.
  bool schedule(ENetPeer& peer, Milliseconds silence, Milliseconds timeout) {
    constexpr enet_uint32 least_variance_ms = 25;  // or on a fast link a busy thread would pass for a loss
    constexpr Milliseconds usual_longest{500};
    constexpr int resends_per_timeout = 8;
    constexpr enet_uint32 at_once = 0;
    constexpr enet_uint32 not_yet = 3'600'000;

    peer.roundTripTimeVariance = std::max(peer.roundTripTimeVariance, least_variance_ms);
    const Milliseconds round_trip{peer.roundTripTime};
    const Milliseconds longest =
        std::max(usual_longest, std::min(2 * round_trip, timeout / resends_per_timeout));
    const Milliseconds wait = std::min(longest, round_trip + 4 * Milliseconds{peer.roundTripTimeVariance});
    const bool asks = is_time_to_ask(silence, wait, longest);

    const enet_uint32 now = peer.host->serviceTime;
    std::size_t bytes = 0;
    bool any = false;
    for_each_in<ENetOutgoingCommand>(peer.sentReliableCommands, [&](ENetOutgoingCommand& command) {
      const enet_uint32 age = now - command.sentTime;
      const bool lost = arrived_ && age > now - *arrived_ && Milliseconds{age} >= wait;
      const bool first = bytes == 0;
      bytes += sizeof(ENetProtocolSendReliable) + command.fragmentLength;
      const bool due = lost || (asks && (first || bytes <= peer.mtu)) || command.roundTripTimeout == at_once;
      command.roundTripTimeout = due ? at_once : not_yet;
      any = any || due;
    });
    peer.nextTimeout = any ? now : now + not_yet;
    return any;
  }

 private:
  /// The pause doubles each time, up to the longest.
  bool is_time_to_ask(Milliseconds silence, Milliseconds wait, Milliseconds longest) {
    if (silence < asked_at_) asked_at_ = {};
    if (silence < asked_at_ + std::min(asked_at_ + wait, longest)) return false;
    asked_at_ = silence;
    return true;
  }

  std::optional<enet_uint32> arrived_;
  Milliseconds asked_at_{};  // into this silence
};

}  // namespace tickferry::detail::enet
