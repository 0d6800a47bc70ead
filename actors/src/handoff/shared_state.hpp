#pragma once
#include <atomic>

#include "handoff/counters.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// The part of a runtime that every connection uses. Any thread.
struct SharedState {
  const Limits limits;
  const Clock* const clock;
  std::atomic<bool> stopping{false};
  Totals totals{};

  [[nodiscard]] TimePoint now() const noexcept { return read_clock(clock); }
};

}  // namespace tickferry::detail
