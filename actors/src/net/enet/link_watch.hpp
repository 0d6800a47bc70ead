#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "support/fifo.hpp"

namespace tickferry::detail::enet {

/// Finds out when unreliable frames fill a queue on the way to a peer. Nothing acknowledges them, so pings go
/// between them, and an answer shows that all before it have left the path. Times are ENet's milliseconds,
/// which wrap. The I/O thread.
class LinkWatch {
 public:
  /// From when the link falls behind until it has caught up. No more unreliable frames should be sent.
  [[nodiscard]] bool is_behind() const noexcept { return behind_; }

  /// True if a ping must follow these bytes.
  [[nodiscard]] bool note_sent(std::size_t bytes, std::uint32_t now) {
    sent_ += bytes;
    if (sent_ - last_ping_.sent < bytes_between_pings || now - last_ping_.time < time_between_pings)
      return false;
    note_ping(now);
    return true;
  }

  /// A datagram has arrived that was sent at that time.
  void note_arrival(std::uint32_t sent_at, std::uint32_t now) {
    round_trip_ = now - sent_at;
    unloaded_round_trip_ = std::min(unloaded_round_trip_, round_trip_);
    while (!pings_.empty() && now - pings_.front().time >= round_trip_) left_path_ = pings_.pop().sent;
  }

  /// True if is_behind() has changed, at which a ping must be sent.
  [[nodiscard]] bool update(std::uint32_t now) {
    if (behind_ ? !pings_.empty() : !is_late(now)) return false;
    behind_ = !behind_;
    // The delay may be a longer route, or another's queue. This ping measures it with none of ours ahead.
    if (!behind_) unloaded_round_trip_ = round_trip_;
    note_ping(now);
    return true;
  }

 private:
  static constexpr std::size_t bytes_between_pings = 4096;
  static constexpr std::uint32_t time_between_pings = 100;
  static constexpr std::uint32_t allowed_delay = 300;  // so that two lost pings in a row do not pass for one
  static constexpr std::size_t allowed_bytes = 16384;  // so few are not the cause of a delay

  struct Ping {
    std::uint32_t time = 0;
    std::uint64_t sent = 0;  // before it
  };

  void note_ping(std::uint32_t now) { pings_.push(last_ping_ = {now, sent_}); }
  [[nodiscard]] bool is_late(std::uint32_t now) const noexcept {
    return !pings_.empty() && sent_ - left_path_ > allowed_bytes &&
           now - pings_.front().time > unloaded_round_trip_ + allowed_delay;
  }

  Fifo<Ping> pings_;  // unanswered
  Ping last_ping_;
  std::uint64_t sent_ = 0;
  std::uint64_t left_path_ = 0;
  std::uint32_t round_trip_ = 0;
  std::uint32_t unloaded_round_trip_ = UINT16_MAX;
  bool behind_ = false;
};

}  // namespace tickferry::detail::enet
