#include <cmath>
#include <ctime>
#include <map>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(SlowDrains);

struct SaveWorld {
  using Reply = void;
};

/// "HANDLER TYPE NAME RUNS MILLISECONDS" for each cause.
Texts causes_of(const SlowDrainSnapshot& slow) {
  Texts lines;
  for (const DrainCause& cause : slow.causes) {
    lines.push_back(cause.handler + ' ' + cause.type_name + ' ' + cause.connection_name + ' ' +
                    std::to_string(cause.runs) + ' ' + std::to_string(std::lround(cause.seconds * 1000)));
  }
  return lines;
}

HandlerSnapshot handler_named(Runtime& runtime, const std::string& name) {
  const Snapshot snapshot = runtime.snapshot();
  for (const HandlerSnapshot& handler : snapshot.sites.at(0).handlers) {
    if (handler.name == name) return handler;
  }
  throw std::runtime_error{"there is no handler " + name};
}

TEST_P(SlowDrains, NameTheTypeAndThePlayerOfOneSlowPacketAmongMany) {
  config.packet_types = {{'c', "craft"}};
  on_packet = [&](Player&, Packet packet) { clock.advance(text_of(packet.bytes()) == "c!" ? 300ms : 0ms); };
  Player& quiet = join({.name = "Alex"});
  Player& costly = join();
  costly.connection.set_name("Steve");
  quiet.say(Texts(200, "c"));
  costly.say({"m", "c", "c!", "c", "m"});
  quiet.say(Texts(200, "m"));
  pump();
  game().drain(forever);
  clock.advance(2s);

  const Snapshot snapshot = runtime().snapshot();
  ASSERT_THAT(snapshot.slow_drains, SizeIs(1));
  const SlowDrainSnapshot& slow = snapshot.slow_drains[0];
  EXPECT_EQ(slow.site, "main");
  EXPECT_DOUBLE_EQ(slow.seconds, 0.3);
  EXPECT_DOUBLE_EQ(slow.age_seconds, 2);
  EXPECT_NEAR(slow.unix_seconds, static_cast<double>(std::time(nullptr)), 600);
  EXPECT_EQ(slow.drained, 405U);
  EXPECT_THAT(causes_of(slow), ElementsAre("packets craft Steve 1 300"));
  EXPECT_EQ(slow.causes[0].connection, costly.connection.id());
  EXPECT_EQ(slow.causes[0].type, std::uint64_t{'c'});

  EXPECT_DOUBLE_EQ(snapshot.packet_types.at(0).handler_seconds, 0.3);
  EXPECT_EQ(snapshot.packet_types.at(1).handler_seconds, 0);
  const HandlerSnapshot packets = handler_named(runtime(), "packets");
  EXPECT_EQ(packets.runs, 405U);
  EXPECT_DOUBLE_EQ(packets.run_max_seconds, 0.3);
  EXPECT_EQ(packets.run_p99_seconds, 0);
}

TEST_P(SlowDrains, TellJobsHooksHandlersAndEventsApartLongestFirst) {
  Player& player = join({.name = "Steve"});
  game().site().handle<SaveWorld>([&](const SaveWorld&) { clock.advance(20ms); }, "save");
  game().add_receive_hook_for({'h'}, [&](const Connection&, PacketEvent&) { clock.advance(30ms); });
  on_packet = [&](Player&, Packet) { clock.advance(4ms); };
  on_close = [&](Player&) { clock.advance(50ms); };
  player.say({"h", "p", "p"});
  player.wire->hang_up();
  for (int job = 0; job < 2; ++job) (void)game().site().request(SaveWorld{}, forever);
  pump();
  game().drain(forever);

  const Snapshot snapshot = runtime().snapshot();
  ASSERT_THAT(snapshot.slow_drains, SizeIs(1));
  EXPECT_THAT(causes_of(snapshot.slow_drains[0]),
              ElementsAre("events  Steve 1 50", "save   2 40", "receive_hooks 104 Steve 1 30",
                          "packets 112 Steve 2 8", "packets 104 Steve 1 4"));
  EXPECT_DOUBLE_EQ(snapshot.packet_types.at(0).handler_seconds, 0.034);
  EXPECT_DOUBLE_EQ(handler_named(runtime(), "receive_hooks").run_total_seconds, 0.03);
  EXPECT_DOUBLE_EQ(handler_named(runtime(), "packets").run_total_seconds, 0.012);
}

TEST_P(SlowDrains, NameACodecThatRunsOnTheGameThread) {
  ConnectionOptions options = with_peer([&] { clock.advance(25ms); });
  options.name = "Steve";
  open(std::move(options)).wire->feed("\xfe");  // an empty batch, so that the drain delivers nothing
  pump();
  game().drain(forever);
  EXPECT_THAT(causes_of(runtime().snapshot().slow_drains.at(0)), ElementsAre("codec  Steve 1 25"));
}

TEST_P(SlowDrains, AreThoseThatReachTheThresholdAndAllAreInTheHistogram) {
  const auto drain_for = [&](Duration time) {
    (void)game().site().post([this, time] { clock.advance(time); });
    game().drain();
  };
  game().drain();
  drain_for(10ms - 1ns);
  EXPECT_THAT(runtime().snapshot().slow_drains, IsEmpty());
  for (int extra = 0; extra < 40; ++extra) drain_for(10ms + extra * 1ms);
  drain_for(2s);

  const Snapshot snapshot = runtime().snapshot();
  ASSERT_THAT(snapshot.slow_drains, SizeIs(41));
  EXPECT_DOUBLE_EQ(snapshot.slow_drains.front().seconds, 2);
  EXPECT_DOUBLE_EQ(snapshot.slow_drains.back().seconds, 0.01);
  std::map<double, std::uint64_t> buckets;
  for (const auto& [bound, count] : snapshot.sites[0].drain_times) buckets[bound] = count;
  EXPECT_THAT(buckets, testing::IsSupersetOf({testing::Pair(0.005, 0), testing::Pair(0.01, 2),
                                              testing::Pair(0.025, 17), testing::Pair(0.05, 41),
                                              testing::Pair(1.0, 41)}));
  EXPECT_EQ(snapshot.sites[0].busy_drains, 42U);
}

TEST_P(SlowDrains, ASlowPacketEndsTheDrainWhateverCameBeforeIt) {
  on_packet = [&](Player&, Packet packet) { clock.advance(packet.bytes()[0] == 's' ? 3ms : 0ms); };
  Player& player = join();
  Texts batch(300, "q");
  batch.resize(400, "s");
  player.say(batch);
  pump();
  EXPECT_EQ(game().drain(2ms).drained, 301U);
}

TEST_P(SlowDrains, HooksAreTimedForAHostThatPulls) {
  Player& player = join();
  game().on_packet({});
  game().add_receive_hook([&](const Connection&, PacketEvent&) { clock.advance(7ms); });
  player.say({"a"});
  pump();
  ASSERT_EQ(player.connection.receive().status, ReceiveStatus::has_data);
  EXPECT_DOUBLE_EQ(runtime().snapshot().packet_types.at(0).handler_seconds, 0.007);
}

TEST_P(SlowDrains, SendHooksAreAllCountedAndARareOrSlowTypeIsAlwaysTimed) {
  Player& player = join();
  game().add_send_hook([&](const Connection&, PacketEvent& event) {
    clock.advance(event.bytes()[0] == 'm' ? 100ns : event.bytes()[0] == 's' ? 5us : 300ms);
  });
  for (int tick_number = 0; tick_number < 2; ++tick_number) {
    for (int packet = 0; packet < 1000; ++packet) {
      player.send("m");
      if (packet % 10 == 0) player.send("s");
      if (packet == 777) player.send("rare");
    }
    tick();
  }
  const HandlerSnapshot hooks = handler_named(runtime(), "send_hooks");
  EXPECT_EQ(hooks.runs, 2202U);
  EXPECT_DOUBLE_EQ(hooks.run_max_seconds, 0.3);
  EXPECT_DOUBLE_EQ(hooks.run_total_seconds, 2 * (0.3 + 100 * 5e-6 + 1000 * 1e-7));
}

TEST_P(SlowDrains, NameOneSlowSendHookAmongManyQuickOnesOfItsType) {
  Player& player = join({.name = "Steve"});
  game().add_send_hook(
      [&](const Connection&, PacketEvent& event) { clock.advance(event.bytes().size() == 2 ? 300ms : 0ms); });
  (void)game().site().post([&] {
    for (int packet = 0; packet < 1000; ++packet) player.send(packet == 600 ? "m!" : "m");
  });
  game().drain();
  EXPECT_THAT(causes_of(runtime().snapshot().slow_drains.at(0)),
              testing::Contains("send_hooks 109 Steve 1 300"));
}

TEST_P(SlowDrains, ASendHookThatIsSlowAtTheSamePlaceInEveryTickIsFoundAndThenAlwaysTimed) {
  Player& player = join();
  game().add_send_hook(
      [&](const Connection&, PacketEvent& event) { clock.advance(event.bytes().size() == 2 ? 300ms : 0ms); });
  const auto hooks_after = [&](int ticks) {
    for (; ticks != 0; --ticks) {
      for (int packet = 0; packet < 100; ++packet) player.send(packet == 60 ? "m!" : "m");
      game().flush();
    }
    return handler_named(runtime(), "send_hooks").run_total_seconds;
  };
  const double found = hooks_after(127);
  EXPECT_GT(found, 0);
  EXPECT_NEAR(hooks_after(10) - found, 3, 1e-6);
}

}  // namespace
}  // namespace tickferry::test
