#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>

#include "tickferry/connection.hpp"
#include "tickferry/detail/chain_control.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// A token bucket that goes by when frames arrived, not by when the server got round to them.
class RateLimiter {
 public:
  /// A `rate` of 0 allows everything. `own`: it was set for one connection, and does not follow the limits.
  RateLimiter(std::size_t rate, Duration burst, TimePoint now, bool own = false)
      : rate_{std::min<std::uint64_t>(rate, INT64_MAX) & INT64_MAX},
        own_{own ? 1U : 0U},
        burst_{earned(burst)},
        tokens_{burst_},
        last_{now} {}

  [[nodiscard]] std::size_t rate() const noexcept { return rate_; }
  [[nodiscard]] bool is_own() const noexcept { return own_ != 0; }
  /// With its whole burst. Frames that are waiting keep the time that they have earned.
  void change(std::size_t rate, Duration burst) noexcept { *this = {rate, burst, last_, is_own()}; }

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
    return static_cast<double>(rate_) * std::chrono::duration<double>{time}.count();
  }

  std::uint64_t rate_ : 63;
  std::uint64_t own_ : 1;
  double burst_;
  double tokens_;
  TimePoint last_;
};

/// A connection's two inbound rates.
class InboundRates {
 public:
  InboundRates(const Limits& limits, TimePoint now)
      : limits_{&limits},
        packets_{limits.packet_rate, limits.rate_burst, now},
        bytes_{limits.byte_rate, limits.rate_burst, now} {}

  /// A new rate starts with its whole burst.
  void set(const RateLimits& rates, TimePoint now) {
    if (rates.packet_rate) packets_ = {*rates.packet_rate, limits_->rate_burst, now, true};
    if (rates.byte_rate) bytes_ = {*rates.byte_rate, limits_->rate_burst, now, true};
  }

  [[nodiscard]] bool follows(const Limits& limits) const noexcept { return &limits == limits_; }
  /// After a reload. A rate that stays as it was keeps its tokens.
  void follow(const Limits& limits) noexcept {
    const auto update = [&](RateLimiter& limiter, std::size_t configured) {
      const std::size_t rate = limiter.is_own() ? limiter.rate() : configured;
      if (rate != limiter.rate() || limits.rate_burst != limits_->rate_burst)
        limiter.change(rate, limits.rate_burst);
    };
    update(packets_, limits.packet_rate);
    update(bytes_, limits.byte_rate);
    limits_ = &limits;
  }

  /// Throws Fault at a limit.
  void charge(std::size_t packets, std::size_t bytes, TimePoint earliest, TimePoint arrival) {
    if (!packets_.allow(packets, earliest, arrival)) refuse(packets_, "packet_rate");
    if (!bytes_.allow(bytes, earliest, arrival)) refuse(bytes_, "byte_rate");
  }

 private:
  [[noreturn]] static void refuse(const RateLimiter& met, const char* name) {
    const std::string whose = met.is_own() ? "this connection's " : "limits.";
    throw Fault{Cause::rate_limited,
                "the peer sends faster than " + whose + NamedLimit{met.rate(), name}.text() + " a second"};
  }

  const Limits* limits_;
  RateLimiter packets_;
  RateLimiter bytes_;
};

}  // namespace tickferry::detail
