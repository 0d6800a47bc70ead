#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>

#include "tickferry/detail/chain_control.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// A token bucket that goes by when frames arrived, not by when the server got round to them.
class RateLimiter {
 public:
  /// A `rate` of 0 allows everything.
  RateLimiter(std::size_t rate, Duration burst, TimePoint now)
      : rate_{static_cast<double>(rate)}, burst_{earned(burst)}, tokens_{burst_}, last_{now} {}

  /// The frame may have been waiting for the server since `earliest`. That time earns tokens beyond the
  /// burst, which last until a frame comes that cannot be part of the same backlog.
  bool allow(std::size_t amount, TimePoint earliest, TimePoint arrival) noexcept {
    if (rate_ == 0) return true;
    if (earliest >= last_) tokens_ = std::min(burst_, tokens_ + earned(earliest - last_));
    last_ = std::max(last_, earliest);
    if (arrival > last_) tokens_ += earned(arrival - last_);
    last_ = std::max(last_, arrival);
    tokens_ -= static_cast<double>(amount);
    return tokens_ >= 0;
  }

 private:
  [[nodiscard]] double earned(Duration time) const noexcept {
    return rate_ * std::chrono::duration<double>{time}.count();
  }

  double rate_;
  double burst_;
  double tokens_;
  TimePoint last_;
};

/// A connection's two inbound rates.
class InboundRates {
 public:
  InboundRates(const Limits& limits, TimePoint now)
      : limits_{limits},
        packets_{limits.packet_rate, limits.rate_burst, now},
        bytes_{limits.byte_rate, limits.rate_burst, now} {}

  /// Throws Fault at a limit.
  void charge(std::size_t packets, std::size_t bytes, TimePoint earliest, TimePoint arrival) {
    if (!packets_.allow(packets, earliest, arrival)) refuse({limits_.packet_rate, "limits.packet_rate"});
    if (!bytes_.allow(bytes, earliest, arrival)) refuse({limits_.byte_rate, "limits.byte_rate"});
  }

 private:
  [[noreturn]] static void refuse(NamedLimit limit) {
    throw Fault{Cause::rate_limited, "the peer sends faster than " + limit.text() + " a second"};
  }

  const Limits& limits_;
  RateLimiter packets_;
  RateLimiter bytes_;
};

}  // namespace tickferry::detail
