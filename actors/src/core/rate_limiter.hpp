#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>

#include "tickferry/connection.hpp"
#include "tickferry/detail/batch.hpp"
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
    note_silence(arrival);
    if (earliest >= last_) tokens_ = std::min(burst_ + forgiven_, tokens_ + earned(earliest - last_));
    last_ = std::max(last_, earliest);
    if (arrival > last_) tokens_ += earned(arrival - last_);
    last_ = std::max(last_, arrival);
    tokens_ -= static_cast<double>(amount);
    return tokens_ >= 0;
  }

 private:
  /// A silence may be an outage of the link or a stop of this process, whose backlog then comes at once. So
  /// for a while the bucket also holds what that silence has earned. Silences do not add up.
  void note_silence(TimePoint until) noexcept {
    constexpr Duration longest = std::chrono::minutes{1};
    if (until >= forgiven_until_) forgiven_ = 0;
    const double missed = earned(std::min(until - last_, longest));
    if (missed <= burst_) return;
    forgiven_ = std::max(forgiven_, missed);
    forgiven_until_ = after(until, longest);
  }

  [[nodiscard]] double earned(Duration time) const noexcept {
    return static_cast<double>(rate_) * std::chrono::duration<double>{time}.count();
  }

  std::uint64_t rate_ : 63;
  std::uint64_t own_ : 1;
  double burst_;
  double tokens_;
  TimePoint last_;
  double forgiven_ = 0;
  TimePoint forgiven_until_{};
};

/// A connection's two inbound rates.
class InboundRates {
 public:
  InboundRates(const Limits& limits, Side side, TimePoint now)
      : side_{side},
        burst_{limits.rate_burst},
        packets_{configured(limits, &Limits::packet_rate), burst_, now},
        bytes_{configured(limits, &Limits::byte_rate), burst_, now} {}

  /// A new rate starts with its whole burst.
  void set(const RateLimits& rates, TimePoint now) {
    if (rates.packet_rate) packets_ = {*rates.packet_rate, burst_, now, true};
    if (rates.byte_rate) bytes_ = {*rates.byte_rate, burst_, now, true};
  }

  /// After a reload. A rate that stays as it was keeps its tokens.
  void follow(const Limits& limits) noexcept {
    const auto update = [&](RateLimiter& limiter, std::size_t Limits::*setting) {
      const std::size_t rate = limiter.is_own() ? limiter.rate() : configured(limits, setting);
      if (rate != limiter.rate() || limits.rate_burst != burst_) limiter.change(rate, limits.rate_burst);
    };
    update(packets_, &Limits::packet_rate);
    update(bytes_, &Limits::byte_rate);
    burst_ = limits.rate_burst;
  }

  /// Throws Fault at a limit.
  void charge(std::size_t packets, std::size_t bytes, TimePoint earliest, TimePoint arrival) {
    if (!packets_.allow(packets, earliest, arrival)) refuse(packets_, "packet_rate");
    if (!bytes_.allow(bytes, earliest, arrival)) refuse(bytes_, "byte_rate");
  }

 private:
  /// The defaults are meant for players. A server sends its client a download as fast as the link goes.
  [[nodiscard]] std::size_t configured(const Limits& limits, std::size_t Limits::*setting) const noexcept {
    return side_ == Side::client && limits.*setting == Limits{}.*setting ? 0 : limits.*setting;
  }

  [[noreturn]] static void refuse(const RateLimiter& met, const char* name) {
    const std::string whose = met.is_own() ? "this connection's " : "limits.";
    throw Fault{Cause::rate_limited,
                "the peer sends faster than " + whose + NamedLimit{met.rate(), name}.text() + " a second"};
  }

  Side side_;
  Duration burst_;
  RateLimiter packets_;
  RateLimiter bytes_;
};

}  // namespace tickferry::detail
