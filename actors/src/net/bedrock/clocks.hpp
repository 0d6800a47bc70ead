#pragma once
#include <chrono>
#include <functional>

#include "tickferry/clock.hpp"

namespace tickferry::detail::authority {

using Date = std::chrono::system_clock::time_point;

/// Any thread may read them.
struct Clocks {
  const Clock* steady = nullptr;  // for refreshes and patience
  std::function<Date()> date = [] { return std::chrono::system_clock::now(); };
};

/// How long a thread may wait on a condition before it looks at `clock` again.
inline Duration wait_before(TimePoint deadline, const Clock* clock) noexcept {
  return clock == nullptr ? deadline - read_clock(nullptr) : foreign_clock_poll;
}

}  // namespace tickferry::detail::authority
