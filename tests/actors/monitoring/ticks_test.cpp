#include <cmath>
#include <future>

#include "actors/rig.hpp"
#include "tickferry/task.hpp"

namespace tickferry::test {
namespace {

class TickTest : public ModeTest {
 protected:
  void work(const char* name, Duration took) {
    const auto span = game().span(name);
    clock.advance(took);
  }

  /// "NAME RUNS MILLISECONDS SELF" for each that has run.
  template <class Spans>
  static Texts lines_of(const Spans& spans) {
    const auto in_ms = [](double seconds) { return std::to_string(std::lround(seconds * 1000)); };
    Texts lines;
    for (const auto& span : spans) {
      if (span.seconds > 0)
        lines.push_back(span.name + ' ' + std::to_string(span.runs) + ' ' + in_ms(span.seconds) + ' ' +
                        in_ms(span.self_seconds));
    }
    return lines;
  }
  SiteSnapshot site() { return runtime().snapshot().sites.at(0); }
};

using Ticks = TickTest;
INSTANTIATE_TEST_SUITE_P(, Ticks, testing::Values(no_workers, workers), mode_name);

TEST_P(Ticks, ASlowOneNamesItsSpansHandlersPacketTypesAndPlayers) {
  config.packet_types = {{'c', "craft"}};
  Player& player = join({.name = "Steve"});
  game().add_send_hook([&](const Connection&, PacketEvent&) { clock.advance(3ms); });
  on_packet = [&](Player&, Packet) { clock.advance(8ms); };
  {
    const auto quick = game().begin_tick(41);
    work("physics", 49ms);
  }
  player.say({"c"});
  pump();
  {
    const auto slow = game().begin_tick();
    game().drain(forever);
    (void)game().site().post([&] { clock.advance(6ms); }, forever, {.name = "save"});
    game().drain(forever);
    auto world = game().span("world");
    work("physics", 20ms);
    work("physics", 20ms);
    player.send("x");
    world.end();
    clock.advance(1ms);
  }
  clock.advance(2s);

  const Snapshot snapshot = runtime().snapshot();
  EXPECT_THAT(snapshot.slow_drains, IsEmpty());
  ASSERT_THAT(snapshot.slow_ticks, SizeIs(1));
  const SlowTickSnapshot& slow = snapshot.slow_ticks[0];
  EXPECT_EQ(slow.site, "main");
  EXPECT_EQ(slow.tick, 42U);
  EXPECT_DOUBLE_EQ(slow.seconds, 0.058);
  EXPECT_DOUBLE_EQ(slow.self_seconds, 0.001);
  EXPECT_DOUBLE_EQ(slow.age_seconds, 2);
  EXPECT_THAT(lines_of(slow.spans), ElementsAre("physics 2 40 40", "drain 2 14 14", "world 1 43 3"));
  Texts causes;
  for (const DrainCause& cause : slow.causes)
    causes.push_back(cause.handler + ' ' + cause.type_name + ' ' + cause.connection_name);
  EXPECT_THAT(causes, ElementsAre("packets craft Steve", "save  ", "send_hooks 120 Steve"));

  EXPECT_EQ(snapshot.sites[0].ticks, 2U);
  EXPECT_DOUBLE_EQ(snapshot.sites[0].tick_seconds, 0.107);
  EXPECT_THAT(lines_of(snapshot.sites[0].spans),
              ElementsAre("drain 2 14 14", "physics 3 89 89", "world 1 43 3"));
}

TEST_P(Ticks, AGameThatMarksNothingHasNoFigures) {
  join().say({"p"});
  tick();
  EXPECT_THAT(site().spans, IsEmpty());
  EXPECT_THAT(site().tick_times, IsEmpty());
}

TEST_P(Ticks, TheNextOneEndsTheLastWithItsSpansAndTheirGuardsThenEndNothing) {
  auto first = game().begin_tick();
  auto left_open = game().span("left");
  clock.advance(60ms);
  const auto second = game().begin_tick();
  const auto running = game().span("running");
  left_open.end();
  first.end();
  EXPECT_EQ(site().ticks, 1U);
  EXPECT_EQ(site().running_span, "running");
  EXPECT_EQ(runtime().snapshot().slow_ticks.at(0).tick, 0U);
  EXPECT_THAT(lines_of(site().spans), ElementsAre("left 1 60 60"));
}

TEST_P(Ticks, ASpanThatATaskHoldsEndsWhenItWaits) {
  const auto task = [](Endpoint& endpoint, ManualClock& time) -> Task<void> {
    for (const char* name : {"first", "second"}) {
      const auto span = endpoint.span(name);
      time.advance(5ms);
      (void)co_await endpoint.site().post([&time] { time.advance(1s); }, forever);
    }
  };
  game().drain();
  game().spawn(task(game(), clock));  // before anything else is marked
  EXPECT_EQ(site().running_span, "");
  const auto outer = game().span("outer");
  game().spawn(task(game(), clock));
  EXPECT_EQ(site().running_span, "outer");
  while (site().tasks != 0) game().drain(forever);
  EXPECT_THAT(lines_of(site().spans), testing::IsSupersetOf({"first 2 10 10", "second 2 10 10"}));
}

TEST_P(Ticks, AGamesSpanMayHaveTheNameOfOurs) {
  const auto span = game().span("drain");
  EXPECT_EQ(site().running_span, "drain");
}

TEST_P(Ticks, ARecursionCountsOnceHoweverDeepItGoes) {
  const std::function<void(int)> descend = [&](int left) {
    const auto span = game().span("path");
    clock.advance(1ms);
    if (left > 1) descend(left - 1);
  };
  descend(100);
  EXPECT_THAT(lines_of(site().spans), ElementsAre("path 32 100 100"));
  EXPECT_EQ(site().running_span, "");
}

TEST_P(Ticks, NamesAreCopiedCleanedAndBounded) {
  work(std::string{"a\nb"}.c_str(), 1ms);
  work("", 1ms);
  work(std::string(129, 'n').c_str(), 1ms);
  for (int index = 1; index < 300; ++index) work(std::to_string(index).c_str(), 1ms);
  const Texts lines = lines_of(site().spans);
  EXPECT_THAT(lines, SizeIs(257));
  EXPECT_THAT(lines, testing::IsSupersetOf({"255 1 1 1", "other 46 46 46"}));
  EXPECT_THAT(lines, Each(testing::Not(HasSubstr("\n"))));
}

TEST_P(Ticks, ASpansShareIsOfRecentTime) {
  for (int second = 0; second < 10; ++second) {
    work("physics", second < 5 ? 900ms : 250ms);
    clock.advance(second < 5 ? 100ms : 750ms);
    (void)site();
  }
  EXPECT_DOUBLE_EQ(site().spans.back().busy_share, 0.25);
  EXPECT_DOUBLE_EQ(site().spans.back().max_seconds, 0.9);
}

TEST_P(Ticks, AnotherThreadCanNeitherBeginNorEndOne) {
  auto span = game().span("ours");
  std::async(std::launch::async, [&] {
    EXPECT_THROW((void)game().begin_tick(), std::logic_error);
    EXPECT_THROW((void)game().span("theirs"), std::logic_error);
    span.end();
  }).get();
  EXPECT_EQ(site().running_span, "ours");
}

TEST_P(Ticks, TheWorstOfADayOutlastTheLatest) {
  const auto slow_tick = [&](Duration took) {
    const auto tick = game().begin_tick();
    (void)game().site().post([&] { clock.advance(took); }, forever);
    game().drain(forever);
  };
  const auto expect_oldest = [&](double seconds) {
    const Snapshot snapshot = runtime().snapshot();
    ASSERT_THAT(snapshot.slow_ticks, SizeIs(48));
    ASSERT_THAT(snapshot.slow_drains, SizeIs(48));
    EXPECT_DOUBLE_EQ(snapshot.slow_ticks.back().seconds, seconds);
    EXPECT_DOUBLE_EQ(snapshot.slow_drains.back().seconds, seconds);
    EXPECT_EQ(snapshot.slow_ticks.front().age_seconds, 0);
  };
  slow_tick(7s);
  for (int count = 0; count < 200; ++count) slow_tick(60ms);
  expect_oldest(7);
  clock.advance(24h);
  for (int count = 0; count < 48; ++count) slow_tick(55ms);
  expect_oldest(0.055);
}

TEST_P(Ticks, AnObserverMayLookWhileTheGameMarks) {
  game().begin_tick().end();
  std::atomic<bool> marking{true};
  auto observer = std::async(std::launch::async, [&] {
    do {
      EXPECT_THAT(site().running_span, testing::AnyOf("", testing::StartsWith("outer")));
    } while (marking);
  });
  for (int count = 0; count < 2000; ++count) {
    const auto tick = game().begin_tick();
    const auto outer = game().span("outer");
    work(std::to_string(count % 300).c_str(), 50ms);
  }
  marking = false;
  observer.get();
  EXPECT_EQ(site().ticks, 2001U);
}

}  // namespace
}  // namespace tickferry::test
