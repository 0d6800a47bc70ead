#pragma once
#include <algorithm>

#include "support/stopwatch.hpp"

namespace tickferry::detail {

/// The steady clock, to within a microsecond, for a thread that reads it after every few hundred nanoseconds
/// of work. It asks the system once in a millisecond, and counts cycles in between. One thread.
class QuickClock {
 public:
  /// Never goes back.
  [[nodiscard]] TimePoint now() noexcept {
    const std::uint64_t ticks = stopwatch_.read();
    const Duration since = stopwatch_.to_time(ticks - anchor_ticks_);
    if (ticks >= anchor_ticks_ && since < std::chrono::milliseconds{1}) [[likely]]
      return last_ = std::max(last_, anchor_ + since);
    anchor_ = read_clock(nullptr);
    anchor_ticks_ = stopwatch_.read();
    return last_ = std::max(last_, anchor_);
  }

 private:
  Stopwatch stopwatch_{nullptr};
  std::uint64_t anchor_ticks_ = UINT64_MAX;
  TimePoint anchor_{};
  TimePoint last_{};
};

}  // namespace tickferry::detail
