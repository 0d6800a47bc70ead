#pragma once
#include <enet/enet.h>

#include <cstddef>
#include <deque>

#include "net/peer_channel.hpp"

namespace tickferry::detail::enet {

/// The frames that ENet was given for one peer. It stays at one address until ENet has freed them, since they
/// point to it. The I/O thread.
class SendWindow {
 public:
  /// Before ENet gets the packet.
  void add(ENetPacket& packet) {
    packet.userData = &frames_.emplace_back(Entry{this, packet.dataLength});
    span_bytes_ += packet.dataLength;
    held_bytes_ += packet.dataLength;
    packet.freeCallback = [](ENetPacket* freed) {
      Entry& entry = *static_cast<Entry*>(freed->userData);
      entry.done =
          (freed->flags & ENET_PACKET_FLAG_SENT) != 0 || (freed->flags & ENET_PACKET_FLAG_RELIABLE) == 0;
      entry.window->held_bytes_ -= entry.bytes;
      entry.window->freed_any_ = true;
    };
  }

  /// True if ENet has let go of any frame since the last call.
  bool advance() noexcept {
    for (; !frames_.empty() && frames_.front().done; frames_.pop_front())
      span_bytes_ -= frames_.front().bytes;
    return std::exchange(freed_any_, false);
  }

  [[nodiscard]] std::size_t held_bytes() const noexcept { return held_bytes_; }
  /// From the oldest frame that is not acknowledged. The peer keeps all of these while it waits for that one,
  /// and ENet alone would run on until they left it no room.
  [[nodiscard]] FrameCount span() const noexcept { return {frames_.size(), span_bytes_}; }

 private:
  struct Entry {
    SendWindow* window;
    std::size_t bytes;
    bool done = false;  // acknowledged, or unreliable and gone
  };

  std::deque<Entry> frames_;
  std::size_t span_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  bool freed_any_ = false;
};

}  // namespace tickferry::detail::enet
