// Laps that packets share. A runtime allows them only on the system's clock, so these drive a meter by hand.
#include "game/drain_meter.hpp"

#include "actors/rig.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::test {
namespace {

class SharedLaps : public testing::Test, public Rig {
 protected:
  static constexpr std::uint16_t common = 1;
  static constexpr std::uint16_t also_common = 2;

  SharedLaps() : Rig{no_workers} {
    drain([&] { quick(600); });
  }

  void drain(const std::function<void()>& packets) {
    const TimePoint began = clock.now();
    meter.begin_drain(began);
    meter.start_lap();
    packets();
    meter.end_packets();
    meter.note_drain(began, clock.now() - began, 1);
  }
  void packet(std::uint16_t type, ConnectionId from, Duration time, bool loops_are_busy = false) {
    meter.begin_packet(from, Format::native, Bytes{static_cast<std::uint8_t>(type)});
    clock.advance(time);
    if (loops_are_busy) state.shared.pulse.set(clock.now());
    meter.end_packet();
  }
  void quick(unsigned packets, Duration time = 40ns) {
    for (unsigned index = 0; index < packets; ++index)
      packet(index % 2 == 0 ? common : also_common, 100 + index, time);
  }
  /// The type and connection that a slow packet in the middle of a busy drain is put down to.
  std::pair<std::uint64_t, ConnectionId> blame(std::uint16_t type, bool loops_are_busy, unsigned before = 203,
                                               Duration each = 40ns) {
    drain([&] {
      quick(before, each);
      packet(type, 7, 300ms, loops_are_busy);
      quick(50);
    });
    const DrainCause cause = meter.slow_drains().at(0).description.causes.at(0);
    EXPECT_NEAR(cause.seconds, 0.3, 1e-4);
    return {cause.type, cause.connection};
  }

  detail::RuntimeState& state = detail::state_of(runtime());
  const std::string site = "main";
  detail::Track track;
  detail::DrainMeter meter{state, site, track, true};
};

using testing::Pair;

TEST_F(SharedLaps, ThePulseTellsWhichPacketWasSlow) { EXPECT_THAT(blame(common, true), Pair(common, 7)); }

TEST_F(SharedLaps, WithoutABeatNobodyIsBlamedAndTheNextTimeIsCaught) {
  EXPECT_THAT(blame(common, false), Pair(detail::no_packet_type, 0));
  drain([&] { quick(2000); });
  EXPECT_THAT(blame(common, false), Pair(common, 7));
  for (int later = 0; later < 1200; ++later) drain([&] { quick(2); });
  EXPECT_THAT(blame(common, false), Pair(detail::no_packet_type, 0));
}

TEST_F(SharedLaps, ARareTypeIsTimedAlone) { EXPECT_THAT(blame(3, false), Pair(3, 7)); }
TEST_F(SharedLaps, TheFirstPacketsOfADrainAreTimedAloneUnlessTheLastHadHundreds) {
  drain([&] { quick(200); });
  EXPECT_THAT(blame(common, false, 63), Pair(common, 7));
}
TEST_F(SharedLaps, PacketsThatTakeLongerThanAReadingMattersAreTimedAlone) {
  drain([&] { quick(600, 300ns); });
  EXPECT_THAT(blame(common, false, 203, 300ns), Pair(common, 7));
}

TEST_F(SharedLaps, ATypeThatWasSlowIsTimedAlone) {
  drain([&] { packet(common, 7, 1ms); });
  EXPECT_THAT(blame(common, false), Pair(common, 7));
}

TEST_F(SharedLaps, LoseNoPacketAndNoTime) {
  blame(common, true);
  EXPECT_EQ(meter.packet_runs.count(), 600U + 254);
  EXPECT_NEAR(static_cast<double>(meter.type_ticks[also_common].get()), (300 + 101 + 25) * 40, 3 * 31 * 40);
  EXPECT_EQ(meter.type_ticks[common].get() + meter.type_ticks[also_common].get(), 300'000'000U + 853 * 40);
}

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
