#pragma once
#include <cstdint>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

/// Times work that can take less time than reading the system's clock: on x86-64 it counts the processor's
/// reference cycles. A host's own clock is used as it is. Any thread.
class Stopwatch {
 public:
  /// The first one in a process takes a millisecond, to learn how long a cycle is.
  explicit Stopwatch(const Clock* clock);

  [[nodiscard]] std::uint64_t read() const noexcept {
#if defined(__x86_64__)
    if (clock_ == nullptr) [[likely]]
      return __builtin_ia32_rdtsc();
#endif
    return static_cast<std::uint64_t>(read_clock(clock_).time_since_epoch().count());
  }

  /// Zero if the count went back, as it may when a thread changes cores.
  [[nodiscard]] Duration to_time(std::uint64_t ticks) const noexcept {
    if (ticks > INT64_MAX) return {};
    return Duration{static_cast<Duration::rep>(static_cast<double>(ticks) * nanoseconds_per_tick_)};
  }

 private:
  [[nodiscard]] double calibrate() const noexcept;

  const Clock* clock_;
  double nanoseconds_per_tick_ = 1;
};

}  // namespace tickferry::detail
