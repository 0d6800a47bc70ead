#include "actors/rig.hpp"
#include "observe/drain_causes.hpp"
#include "support/stopwatch.hpp"

namespace tickferry::test {
namespace {

TEST(DrainCauses, KeepTheLongestAmongMoreThanTheyHaveRoomFor) {
  detail::DrainCauses causes;
  const char* const handler = "packets";
  for (std::uint64_t connection = 10; connection < 10'000; ++connection) {
    causes.add({handler, connection, 1, 1, 5us});
    if (connection % 10 == 0) causes.add({handler, 1, 1, 1, 3us});
  }
  causes.add({handler, 2, 1, 1, 1ms});
  const auto longest = causes.keep_longest(2);
  ASSERT_EQ(longest.size(), 2U);
  EXPECT_EQ(longest[0].connection, 1U);
  EXPECT_EQ(longest[0].runs, 999U);
  EXPECT_EQ(longest[0].took, 999 * 3us);
  EXPECT_EQ(longest[1].connection, 2U);
}

TEST(Stopwatch, AgreesWithTheSystemsClock) {
  const detail::Stopwatch stopwatch{nullptr};
  const auto now = [] { return std::chrono::steady_clock::now(); };
  const auto outer_began = now();
  const std::uint64_t began = stopwatch.read();
  const auto inner_began = now();
  auto inner_ended = inner_began;
  while (inner_ended - inner_began < 5ms) inner_ended = now();
  const Duration took = stopwatch.to_time(stopwatch.read() - began);
  EXPECT_GE(took, (inner_ended - inner_began) * 0.98);
  EXPECT_LE(took, (now() - outer_began) * 1.02);
  EXPECT_EQ(stopwatch.to_time(began - stopwatch.read()), 0ns);
}

}  // namespace
}  // namespace tickferry::test
