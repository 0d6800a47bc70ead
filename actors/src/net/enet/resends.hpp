#pragma once
#include <enet/enet.h>

#include <chrono>
#include <optional>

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
  bool schedule(ENetPeer& peer, Milliseconds silence, Milliseconds timeout);

 private:
  bool is_time_to_ask(Milliseconds silence, Milliseconds wait, Milliseconds longest);

  std::optional<enet_uint32> arrived_;
  Milliseconds asked_at_{};  // into this silence
};

}  // namespace tickferry::detail::enet
