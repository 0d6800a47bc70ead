// The rate controller under real QUIC, in simulated time. The benchmark `links` has the same table in real
// time.
#include "net/gathering.hpp"
#include "quic/traffic.hpp"

namespace tickferry::test::quic {
namespace {

constexpr LinkSimulation clean{.delay = 25ms, .rate = 2 * mbit, .queue = 64 * KiB};

struct Target {
  const char* name;
  LinkSimulation link;
  Figures least;  // or for the offer and the ages, most
  Traffic traffic{};
};

void expect_within(const Figures& figures, const Figures& target) {
  EXPECT_TRUE(figures.download >= target.download && figures.offered <= target.offered &&
              figures.arrived >= target.arrived && figures.median_age <= target.median_age &&
              figures.worst_age <= target.worst_age)
      << figures << ", against " << target;
}

using QuicRateOn = testing::TestWithParam<Target>;

TEST_P(QuicRateOn, ThisLinkIsFilledAndSnapshotsStayFresh) {
  Simulation world{GetParam().link};
  expect_within(GetParam().traffic.run(world), GetParam().least);
}

// Where a link loses, a download differs much from seed to seed, so the middle one of three counts.
TEST_P(QuicRateOn, ThatHoldsTooForAPlayerWhoSendsInput) {
  std::vector<Figures> runs;
  for (LinkSimulation link = GetParam().link; link.seed <= (link.loss == 0 ? 1U : 3U); ++link.seed) {
    Simulation world{link};
    Traffic traffic = GetParam().traffic;
    traffic.on_tick = [&world, tick = 0]() mutable {
      if (++tick % 3 == 0) world.client.send(Bytes(64), Reliability::unreliable);
    };
    // Acknowledgements come to wait for the ticks, before the download begins.
    (void)Traffic{.download = false, .on_tick = traffic.on_tick}.run(world, 2);
    runs.push_back(traffic.run(world));
  }
  std::sort(runs.begin(), runs.end(),
            [](const Figures& left, const Figures& right) { return left.download < right.download; });
  expect_within(runs[runs.size() / 2], GetParam().least);
}

INSTANTIATE_TEST_SUITE_P(
    , QuicRateOn,
    testing::Values(
        Target{
            "lossy", {.loss = 0.02, .delay = 50ms, .rate = 2 * mbit, .queue = 16 * KiB}, {75, 105, 96, 5, 8}},
        Target{"clean", clean, {78, 105, 99, 4, 6}},
        Target{"slow_lossy",
               {.loss = 0.02, .delay = 50ms, .rate = mbit / 2, .queue = 16 * KiB},
               {44, 105, 96, 6, 8}},
        Target{"slow_bloated", {.delay = 25ms, .rate = mbit / 2, .queue = 256 * KiB}, {44, 105, 99, 5, 7}},
        Target{"far", {.delay = 125ms, .rate = 100 * mbit, .queue = 1024 * KiB}, {70, 105, 96, 12, 17}},
        Target{"busy",
               {.loss = 0.05, .delay = 25ms, .rate = 20 * mbit, .queue = 256 * KiB},
               {55, 105, 93.5, 2, 4},
               {10, 1000}},
        Target{"jitter", {.delay = 25ms, .jitter = 20ms, .rate = 2 * mbit}, {60, 105, 99, 5, 7}},
        Target{"reordering",
               {.delay = 25ms, .jitter = 10ms, .reorder = true, .rate = 5 * mbit},
               {55, 105, 99, 4, 5}},
        Target{"policer",
               {.delay = 25ms, .rate = 2 * mbit, .queue = 16 * KiB, .policer = true},
               {75, 115, 96, 2, 4}},
        Target{"shallow", {.delay = 40ms, .rate = 10 * mbit, .queue = 6 * KiB}, {75, 105, 98, 3, 4}},
        Target{"very_lossy", {.loss = 0.15, .delay = 40ms, .rate = 5 * mbit}, {40, 105, 80, 4, 7}},
        Target{"satellite",
               {.loss = 0.01, .delay = 300ms, .rate = 5 * mbit, .queue = 128 * KiB},
               {55, 105, 95, 21, 40}}),
    [](const auto& tested) { return tested.param.name; });

TEST(QuicRate, ItKeepsAShareBesideCubicAndItsQueueGoesWithIt) {
  for (const Duration head_start : {0s, 2s}) {
    Simulation world{clean};
    CubicFlow cubic{world};
    world.run_for(head_start);
    cubic.delivered = 0;
    const Traffic traffic{.on_tick = [&] { cubic.on_tick(); }};
    expect_within(traffic.run(world), {20, 105, 96, 18, 20});
    EXPECT_GT(cubic.delivered, 12 * clean.rate / 3);

    cubic.stopped = true;
    (void)traffic.run(world, 4);
    expect_within(traffic.run(world), {78, 105, 99, 4, 6});
  }
}

TEST(QuicRate, ItFollowsALinkThatChanges) {
  const auto after_a_change_to = [](const LinkSimulation& link) {
    Simulation world{clean};
    (void)Traffic{}.run(world, 4);
    world.set_link(link);
    return Traffic{}.run(world);
  };
  expect_within(after_a_change_to({.delay = 50ms, .rate = 2 * mbit}), {70, 105, 99, 5, 7});
  expect_within(after_a_change_to({.delay = 25ms, .rate = mbit / 2}), {44, 105, 97, 5, 7});
  expect_within(after_a_change_to({.delay = 25ms, .rate = mbit / 3}), {25, 105, 97, 6, 15});
  expect_within(after_a_change_to({.delay = 25ms, .rate = 10 * mbit}), {78, 105, 99, 3, 4});
}

TEST(QuicRate, SnapshotsAloneAreNotHeldBackByLossNorOfferedBeyondTheLink) {
  const Traffic snapshots{.snapshots = 10, .snapshot_size = 1000, .download = false};
  Simulation lossy{{.loss = 0.05, .delay = 25ms, .rate = 20 * mbit}};
  expect_within(snapshots.run(lossy), {0, 30, 93.5, 2, 3});

  Simulation narrow{clean};
  EXPECT_LE(snapshots.run(narrow).offered, 105);
  EXPECT_GT(narrow.server.sender.stale_packets, 0U);
  EXPECT_LT(narrow.server.peer->rtt(), 120ms);
}

TEST(QuicRate, AReaderThatLetsDatagramsGatherDoesNotSlowADownload) {
  for (const Duration delay : {100us, 25'000us}) {
    Simulation world{{.delay = delay, .rate = 50 * mbit, .queue = 256 * KiB}};
    world.server.gathers = detail::Gathering::longest;
    expect_within(Traffic{}.run(world, 3), {75, 105, 99, 3, 4});
  }
}

TEST(QuicRate, TheRateThatTheGameReadsIsTheLinks) {
  Simulation world{clean};
  (void)Traffic{}.run(world, 4);
  EXPECT_NEAR(world.server.peer->controller().rate(), clean.rate, 0.15 * clean.rate);
}

}  // namespace
}  // namespace tickferry::test::quic
