#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

#include "net/quic/wire.hpp"
#include "tickferry/clock.hpp"

namespace tickferry::detail::quic {

/// Lets acknowledgements wait for the packets of the next tick, since a datagram of their own costs each end
/// about as much as one with a snapshot. Only a sender knows whether it needs them soon, so it offers its
/// patience, and takes that back. It is given the time. Its connection's thread.
class AckPatience {
 public:
  /// Enough for 15 ticks a second.
  static constexpr Duration longest = std::chrono::milliseconds{75};

  /// Before data is sent. Returns a new offer, to send with that data.
  [[nodiscard]] std::optional<Duration> begin_sending(bool may_offer, TimePoint now, Duration rtt) noexcept {
    constexpr Duration trial = std::chrono::milliseconds{250};
    const Duration gap = now - std::exchange(last_sent_, now);
    on_their_way_ *= share_left(gap, rtt);
    unanswered_ *= share_left(gap, rtt + longest);
    if (gap > longest) ticks_since_ = now;
    if (gap > longest || !may_offer) return withdraw(now, rtt);
    if (offers() || now - calm_since_ < trial) return std::nullopt;
    expected_until_ = never;
    return longest;
  }
  void note_sent(std::size_t bytes) noexcept {
    on_their_way_ += static_cast<double>(bytes);
    unanswered_ += static_cast<double>(bytes);
  }
  /// As when data has had to wait. Returns the new offer, if there was another.
  [[nodiscard]] std::optional<Duration> withdraw(TimePoint now, Duration rtt) noexcept {
    calm_since_ = now;
    if (!offers()) return std::nullopt;
    expected_until_ = now + rtt + (rtt / 4);
    return Duration::zero();
  }

  /// Whether acknowledgements that come now may have waited at this end's own offer.
  [[nodiscard]] bool expects_delay(TimePoint now) const noexcept { return now <= expected_until_; }
  /// How much of `in_flight` has probably arrived, and only waits for those. It follows begin_sending().
  [[nodiscard]] std::size_t excused(std::size_t in_flight, TimePoint now) const noexcept {
    const double waiting = std::min(static_cast<double>(in_flight), unanswered_) - on_their_way_;
    if (!expects_delay(now) || waiting <= 0) return 0;
    return std::min(static_cast<std::size_t>(waiting), most_awaiting_ack * packet_size);
  }

  /// Until when this end's acknowledgement may wait, if it is owed since then and the peer has made that
  /// offer. An end that does not tick has nothing for it to wait for.
  [[nodiscard]] TimePoint hold_until(TimePoint since, Duration offer) const noexcept {
    const bool ticks = last_sent_ - ticks_since_ > longest && since - last_sent_ < longest;
    return ticks ? since + std::min(offer, longest) : since;
  }

 private:
  [[nodiscard]] bool offers() const noexcept { return expected_until_ == never; }
  /// So that what is left of a steady flow is the bytes of `span`.
  static double share_left(Duration gap, Duration span) noexcept {
    return static_cast<double>(span.count()) / static_cast<double>(span.count() + gap.count() + 1);
  }

  TimePoint last_sent_{};
  TimePoint ticks_since_{};  // with no long gap
  TimePoint calm_since_{};
  TimePoint expected_until_{};
  double on_their_way_ = 0;  // bytes that were sent in the last round trip
  double unanswered_ = 0;    // and in the longest wait before it
};

}  // namespace tickferry::detail::quic
