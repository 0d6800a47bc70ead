#pragma once
#include "tickferry/clock.hpp"

namespace tickferry::detail {

inline double seconds(Duration span) noexcept { return std::chrono::duration<double>{span}.count(); }

/// Zero if `start` is ahead, as it can be when another thread has read the clock since.
inline Duration elapsed(TimePoint start, TimePoint now) noexcept {
  return start < now ? now - start : Duration::zero();
}

/// Now, by the system's clock.
inline double unix_seconds() noexcept {
  return std::chrono::duration<double>{std::chrono::system_clock::now().time_since_epoch()}.count();
}

}  // namespace tickferry::detail
