// The runtime's side of its contract with a transport that runs in its connection's actor.
#include "actors/actor_wire.hpp"
#include "game/connection_state.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::test {
namespace {

using ActorWork = ActorWorkersTest;
TICKFERRY_WITH_ACTOR_TRANSPORTS(ActorTransports);

TEST_F(ActorWork, ComesOnceAfterAllOfATicksFrames) {
  std::vector<Player*> players;
  while (players.size() < 20) players.push_back(&join_actor());  // more than one slice
  for (const Player* player : players) {
    player->send("a", second_channel);
    player->send("b", lossy);
    player->connection.send_tracked(1, bytes_of("c"));
  }
  tick();
  for (const Player* player : players) {
    EXPECT_THAT(actor_of(*player).calls(), ElementsAre("take", "take", "take", "work"));
    EXPECT_FALSE(actor_of(*player).workers().contains(std::this_thread::get_id()));
  }
}

TEST_F(ActorWork, ARequestIsServedAlsoIfItComesDuringTheWork) {
  const Player& player = join_actor();
  actor_of(player).in_next_work([&] { EXPECT_TRUE(inlet_of(player).request_work()); });
  EXPECT_TRUE(inlet_of(player).request_work());
  await_workers();
  EXPECT_THAT(actor_of(player).calls(), ElementsAre("work", "work"));
}

TEST_F(ActorWork, NoRequestFromAnotherThreadIsLost) {
  const Player& player = join_actor();
  std::atomic<int> served{0};
  std::atomic<bool> done{false};
  std::thread asker{[&] {
    for (int asked = 1; asked <= 300; ++asked) {
      actor_of(player).in_next_work([&] { ++served; });
      if (!inlet_of(player).request_work() || !eventually([&] { return served == asked; })) break;
    }
    done = true;
  }};
  for (int sent = 0; sent < 2000 && !done; ++sent) {
    player.send("x");
    game().flush();
  }
  asker.join();
  EXPECT_EQ(served, 300);
}

TEST_F(ActorWork, WhatItFeedsIsDecodedInTheSameTurn) {
  Player& player = join_actor();
  const detail::Counter& turns =
      detail::Session::behind(player.connection).connection.driver.counters.mailbox_messages;
  const std::uint64_t before = turns.get();
  actor_of(player).in_next_work([&] { player.say({"hello"}); });
  inlet_of(player).request_work();
  settle();
  EXPECT_THAT(player.packets, ElementsAre("hello"));
  EXPECT_EQ(turns.get() - before, 1U);
}

TEST_F(ActorWork, CountsAsTheConnectionsTimeInTheTransportStage) {
  const Player& player = join_actor();
  const auto& state = detail::Session::behind(player.connection).connection;
  actor_of(player).in_next_work([&] {
    EXPECT_EQ(state.loop.load()->thread.workspace.stage.load(), detail::Stage::transport);
    clock.advance(3ms);
  });
  inlet_of(player).request_work();
  await_workers();
  EXPECT_EQ(state.driver.counters.nanoseconds.get(), 3'000'000U);
}

TEST_F(ActorWork, WhatItThrowsClosesTheConnectionAfterWhatItFed) {
  Player& player = join_actor();
  actor_of(player).in_next_work([&] {
    player.say({"last"});
    throw std::runtime_error{"cable cut"};
  });
  inlet_of(player).request_work();
  settle();
  EXPECT_THAT(player.packets, ElementsAre("last"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::transport_error, "cable cut"));
}

TEST_P(ActorTransports, WorkIsRefusedWithoutAnActorAndFromTheCloseOn) {
  const auto early = std::make_shared<ActorWire>();
  wrap_next = [&](std::unique_ptr<Transport> wire) { return ActorWire::transport(early, std::move(wire)); };
  const Player& in_handshake = open();
  in_handshake.send("a");
  tick();
  EXPECT_FALSE(early->inlet().request_work());
  EXPECT_THAT(early->calls(), ElementsAre("take", "flush"));

  const Player& player = join_actor();
  EXPECT_EQ(inlet_of(player).request_work(), mode.async);
  player.connection.close();
  settle();
  EXPECT_FALSE(actor_of(player).got_work_while_closing);
  destroy_runtime();
  EXPECT_FALSE(inlet_of(player).request_work());
  inlet_of(player).set_unsent(0, 1);
  inlet_of(player).count_stale(1);
  inlet_of(player).give_receipt(1, true);
  EXPECT_FALSE(inlet_of(player).offer(0, bytes_of("late")));
}

TEST_P(ActorTransports, UnreliableFramesFitADatagramAndHaveTheirCountAndLifetime) {
  config.limits.unreliable_lifetime = 70ms;
  const Player& player = join_actor();
  for (int sent = 0; sent < 12; ++sent) player.send(std::string(99, 'u'), lossy);  // 1,200 bytes
  tick();
  config.limits.unreliable_lifetime = 30ms;
  runtime().reload(config);
  player.send("r", second_channel);
  tick();
  using testing::FieldsAre;
  EXPECT_THAT(actor_of(player).taken(), ElementsAre(FieldsAre(0, Reliability::unreliable, 11, 0, 70ms),
                                                    FieldsAre(0, Reliability::unreliable, 1, 0, 70ms),
                                                    FieldsAre(1, Reliability::reliable_ordered, 0, 0, 30ms)));
}

TEST_P(ActorTransports, AnOfferIsTrueOnlyIfTheGameIsToGetTheFrame) {
  config.limits.receive_frames = 8;
  config.limits.decoded_batches = 1;
  Player& player = join_actor();
  const std::string frame = player.remote.encode({"u"});
  std::size_t kept = 0;
  for (int offered = 0; offered < 20; ++offered) kept += inlet_of(player).offer(2, bytes_of(frame)) ? 1U : 0U;
  settle();
  EXPECT_LT(kept, 20U);
  EXPECT_THAT(player.packets, SizeIs(kept));

  player.connection.close({.linger = 1s});
  settle();
  EXPECT_FALSE(inlet_of(player).offer(2, bytes_of(frame)));
}

TEST_P(ActorTransports, InfoHasWhatTheTransportSays) {
  const Player& player = join_actor();
  inlet_of(player).set_link({125'000, 4096, detail::read_clock(nullptr) - 1h});
  inlet_of(player).count_stale(3);
  const ConnectionInfo info = player.connection.info();
  EXPECT_EQ(info.send_rate, 125'000U);
  EXPECT_EQ(info.sent_bytes, 4096U);
  EXPECT_GE(info.since_heard, 1h);
  EXPECT_EQ(info.stale_packets, 3U);
  EXPECT_EQ(detail::state_of(runtime()).shared.totals.stale_packets, 3U);
}

TEST_P(ActorTransports, AnotherTransportIsHeardWithEachFrame) {
  Player& player = join();
  const TimePoint opened = detail::read_clock(nullptr);
  ASSERT_TRUE(eventually([&] { return detail::read_clock(nullptr) > opened + 1ms; }));
  EXPECT_GE(player.connection.info().since_heard, 1ms);
  const TimePoint before = detail::read_clock(nullptr);
  player.say({"here"});
  const Duration silence = player.connection.info().since_heard;
  EXPECT_LE(silence, detail::read_clock(nullptr) - before);
}

TEST_P(ActorTransports, APriorityTakesItsPlaceAmongTheFrames) {
  const Player& player = join_actor();
  player.send("a");
  player.connection.set_priority(1, -5);
  player.send("b");
  tick();
  Texts calls = actor_of(player).calls();
  std::erase(calls, push());
  EXPECT_THAT(calls, ElementsAre("take", "priority 1 -5", "take"));
}

TEST_P(ActorTransports, ACloseOrALingerWaitsUntilTheTransportIsReady) {
  for (const Duration linger : {Duration{}, Duration{1s}}) {
    const Player& player = join_actor();
    actor_of(player).ready_to_close = false;
    player.send("last");
    player.connection.close({.linger = linger});
    settle();
    clock.advance(2s);
    settle();
    EXPECT_THAT(actor_of(player).calls(), ElementsAre("take", push()));

    actor_of(player).ready_to_close = true;
    inlet_of(player).writable();
    settle();
    EXPECT_EQ(player.closes.empty(), linger != Duration{});
    clock.advance(linger);
    settle();
    EXPECT_THAT(actor_of(player).calls(), ElementsAre("close"));
    EXPECT_THAT(player.closes, ClosedAs(Cause::local_close));
  }
}

TEST_P(ActorTransports, ATransportThatIsNeverReadyMeetsTheCloseTimeout) {
  const Player& player = join_actor();
  actor_of(player).ready_to_close = false;
  inlet_of(player).set_backlog(700);
  player.connection.close();
  settle();
  clock.advance(config.limits.close_timeout);
  settle();
  EXPECT_THAT(actor_of(player).calls(), ElementsAre("abandon"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::close_timeout, "700 bytes"));
}

TEST_P(ActorTransports, AShutdownReportsATransportThatIsNotReady) {
  const Player& player = join_actor();
  actor_of(player).ready_to_close = false;
  inlet_of(player).set_backlog(700);
  const ShutdownReport report = runtime().shutdown(20ms);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.connections_left, 1U);
  EXPECT_EQ(report.unsent_bytes, 700U);
}

TEST_P(ActorTransports, AKickDiscardsTheBacklogAndTellsWhy) {
  const Player& player = join_actor();
  actor_of(player).ready_to_close = false;
  player.send("dropped");
  player.connection.close({.detail = "cheating", .linger = 1s, .code = 7, .discard_backlog = true});
  settle();
  EXPECT_THAT(actor_of(player).calls(), ElementsAre("abandon"));
  EXPECT_THAT(player.wire->log().reasons, ClosedAs(Cause::local_close, "cheating"));
  EXPECT_EQ(player.wire->log().reasons.at(0).code, 7U);
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close, "cheating"));
}

}  // namespace
}  // namespace tickferry::test
