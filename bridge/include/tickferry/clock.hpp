#pragma once
/// @file
/// Time, and a clock that a test can move.
#include <atomic>
#include <chrono>

namespace tickferry {

/// Any `std::chrono` duration in whole units, such as `2ms`, converts to it.
using Duration = std::chrono::nanoseconds;
/// A moment on the steady clock, or on a Clock.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// As a timeout or a budget: no limit.
inline constexpr Duration forever = Duration::max();

/// A source of steady time. Wherever a `const Clock*` is taken, null means std::chrono::steady_clock.
/// Any thread may call now(), also under the library's locks, so it must not block. A clock must outlive
/// whatever it is given to, tickets included.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual TimePoint now() const noexcept = 0;
};

/// A clock for tests, which moves only when told to. Any thread.
class ManualClock final : public Clock {
 public:
  [[nodiscard]] TimePoint now() const noexcept override { return TimePoint{Duration{elapsed_.load()}}; }
  void advance(Duration step) noexcept { elapsed_ += step.count(); }

 private:
  std::atomic<Duration::rep> elapsed_{0};
};

namespace detail {

inline constexpr TimePoint never = TimePoint::max();

/// Nothing signals that a host's clock has moved, so a thread that waits on one looks this often.
inline constexpr Duration foreign_clock_poll = std::chrono::milliseconds{1};

inline TimePoint read_clock(const Clock* clock) noexcept {
  return clock != nullptr ? clock->now() : TimePoint{std::chrono::steady_clock::now()};
}

/// `start + span`, saturating at `never`.
constexpr TimePoint after(TimePoint start, Duration span) noexcept {
  if (span <= Duration::zero()) return start;
  return start > never - span ? never : start + span;
}

}  // namespace detail
}  // namespace tickferry
