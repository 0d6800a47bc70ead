#include "support/quick_clock.hpp"

#include <gtest/gtest.h>

namespace tickferry::test {
namespace {

// The bounds are on what it reads, and hold however long this thread is put off.
TEST(QuickClock, FollowsTheSteadyClockAndNeverGoesBack) {
  constexpr std::chrono::microseconds slack{100};
  detail::QuickClock clock;
  TimePoint last = detail::read_clock(nullptr);
  for (const TimePoint end = last + std::chrono::milliseconds{5}; last < end;) {
    const TimePoint before = detail::read_clock(nullptr);
    const TimePoint now = clock.now();
    ASSERT_GE(now, last);
    ASSERT_LE(now, detail::read_clock(nullptr) + slack);
    ASSERT_LT(before, end + std::chrono::minutes{1}) << "it stands still";
    last = now;
  }
}

}  // namespace
}  // namespace tickferry::test
