// Shutdown, and what outlives a connection or a runtime.
#include <future>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Lifecycle);

/// A shutdown's deadline is in real time, so no test may count on a worker to do anything within `brief`.
constexpr auto ample = 30s;
constexpr auto brief = 1ms;

TEST_P(Lifecycle, L1_UnflushedGoodbyesGoOutBeforeTheClose) {
  config.network.threads = 2;
  const std::vector<Player*> players{&open(), &join(), &join(), &join()};
  for (const Player* player : players) player->send("goodbye");
  players.back()->connection.close({.linger = 1h});
  const ShutdownReport report = runtime().shutdown(ample);
  EXPECT_TRUE(report.complete);
  EXPECT_EQ(report.connections_closed, 4U);
  for (Player* player : players) {
    EXPECT_THAT(player->heard(), ElementsAre("goodbye"));
    EXPECT_EQ(player->wire->log().closes, 1U);
    EXPECT_THAT(player->closes, IsEmpty());
  }
  const Player& late = join();
  settle();
  for (const Player* player : players) {
    EXPECT_THAT(player->closes, ClosedAs(player == players.back() ? Cause::local_close : Cause::shutdown));
  }
  EXPECT_THAT(late.closes, ClosedAs(Cause::shutdown));
  EXPECT_EQ(runtime().shutdown(0s).connections_closed, 4U);
}

TEST_P(Lifecycle, L2_AGracefulCloseGivesUpAtItsDeadline) {
  Player& stuck = join();
  Player& other = join();
  stuck.wire->accept(false);
  for (const Player* player : {&stuck, &other}) {
    player->send("goodbye");
    player->connection.close();
  }
  clock.advance(config.limits.close_timeout - 1ns);
  settle();
  EXPECT_THAT(other.heard(), ElementsAre("goodbye"));
  EXPECT_THAT(other.closes, ClosedAs(Cause::local_close));
  EXPECT_THAT(stuck.closes, IsEmpty());
  clock.advance(1ns);
  settle();
  EXPECT_THAT(stuck.closes, ClosedAs(Cause::close_timeout, "8 bytes were unsent"));
}

TEST_P(Lifecycle, L2_ShutdownReportsWhatAStuckTransportLeft) {
  Player& stuck = join();
  stuck.wire->accept(false);
  stuck.send("goodbye");
  tick();
  const ShutdownReport report = runtime().shutdown(brief);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.connections_left, 1U);
  EXPECT_EQ(report.unsent_bytes, 8U);
  settle();
  EXPECT_THAT(stuck.closes, ClosedAs(Cause::close_timeout, "shutdown"));
}

TEST_P(Lifecycle, L2_AStuckTransportCostsTheOthersNothingAtShutdown) {
  Player& stuck = join();
  Player& other = join();
  stuck.wire->accept(false);
  for (const Player* player : {&stuck, &other}) player->send("goodbye");
  std::thread network{[&] {
    EXPECT_TRUE(eventually([&] { return other.wire->log().closes == 1; }));
    EXPECT_EQ(stuck.wire->log().closes, 0U);
    stuck.wire->accept(true);
  }};
  EXPECT_TRUE(runtime().shutdown(ample).complete);
  network.join();
  settle();
  for (Player* player : {&stuck, &other}) {
    EXPECT_THAT(player->heard(), ElementsAre("goodbye"));
    EXPECT_THAT(player->closes, ClosedAs(Cause::shutdown));
  }
}

TEST_P(Lifecycle, L2_TheDeadlineCutsOffOnlyTheStuckConnection) {
  Player& stuck = join();
  Player& other = open();  // not activated, so the shutdown itself closes it, and needs no worker
  stuck.wire->accept(false);
  for (const Player* player : {&stuck, &other}) player->send("goodbye");
  EXPECT_FALSE(runtime().shutdown(brief).complete);
  settle();
  EXPECT_THAT(other.heard(), ElementsAre("goodbye"));
  EXPECT_THAT(other.closes, ClosedAs(Cause::shutdown));
  EXPECT_THAT(stuck.closes, ClosedAs(Cause::close_timeout));
}

TEST_P(Lifecycle, ShutdownWaitsForWhatTransportsHoldEvenOfConnectionsThatAreGone) {
  Player& kicked = join();
  Player& playing = join();
  for (const Player* player : {&kicked, &playing}) player->wire->inlet()->set_backlog(100);
  kicked.connection.close();
  settle();
  ASSERT_THAT(kicked.closes, SizeIs(1));
  std::thread network{[&] {
    EXPECT_TRUE(eventually([&] { return playing.wire->log().closes == 1; }));
    EXPECT_THAT(playing.wire->log().destroyers, IsEmpty());
    for (const Player* player : {&playing, &kicked}) player->wire->inlet()->set_backlog(0);
  }};
  EXPECT_TRUE(runtime().shutdown(ample).complete);
  network.join();
}

TEST_P(Lifecycle, ShutdownCountsWhatTransportsNeverDelivered) {
  Player& kicked = join();
  Player& playing = join();
  Player& aborted = join();
  Player& long_gone = join();
  std::size_t backlog = 1;
  for (const Player* player : {&kicked, &playing, &aborted, &long_gone})
    player->wire->inlet()->set_backlog(backlog *= 10);
  long_gone.connection.close();
  settle();
  clock.advance(1min);
  kicked.connection.close();
  aborted.connection.abort();
  settle();
  const ShutdownReport report = runtime().shutdown(brief);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.unsent_bytes, 110U);
}

TEST_P(Lifecycle, BytesThatAreLostWithTheirPeerDoNotPassForDelivered) {
  Player& player = join();
  const std::shared_ptr<Inlet> inlet = player.wire->inlet();
  inlet->set_backlog(100);
  std::thread network{[&] {
    EXPECT_TRUE(eventually([&] { return player.wire->log().closes == 1; }));
    inlet->failed("silent");
    inlet->set_backlog(0);
  }};
  EXPECT_EQ(runtime().shutdown(ample).unsent_bytes, 100U);
  network.join();
}

TEST_P(Lifecycle, FlushCallbacksAreCalledOnceWithTheTruthThoughNoDrainComes) {
  Player& healthy = join();
  Player& stuck = join();
  stuck.wire->accept(false);
  Runtime& going = runtime();
  Texts results;
  for (const Player* player : {&healthy, &stuck}) {
    player->send("reward");
    player->connection.flush([&, player](bool sent) {
      results.emplace_back(sent ? "sent" : "lost");
      EXPECT_EQ(player->send("again"), SendResult::closed);
      going.endpoint().flush();
      EXPECT_EQ(going.endpoint().drain().drained, 0U);
    });
  }
  stuck.connection.abort();
  destroy_runtime();
  EXPECT_THAT(results, ElementsAre("sent", "lost"));
  EXPECT_THAT(healthy.heard(), ElementsAre("reward"));
}

TEST_P(Lifecycle, ARuntimeMayBeDestroyedOnAnotherThreadThanMadeIt) {
  Player& player = join();
  player.send("goodbye");
  tick();
  std::thread{[&] { destroy_runtime(); }}.join();
  EXPECT_THAT(player.heard(), ElementsAre("goodbye"));
  EXPECT_EQ(player.wire->log().closes, 1U);
}

TEST_P(Lifecycle, L3_AnotherThreadShutsDownWithNoFurtherTick) {
  Player& flushed = join();
  Player& unflushed = join();
  const Player& handshaking = open();
  bool ran = false;
  flushed.send("goodbye");
  std::vector<bool> results;
  flushed.connection.flush([&](bool sent) { results.push_back(sent); });
  unflushed.send("never");
  auto ticket = game().site().post([&] { ran = true; });
  auto waiter = std::async(std::launch::async, [&] { return ticket.wait().outcome; });

  const ShutdownReport report =
      std::async(std::launch::async, [&] { return runtime().shutdown(ample); }).get();
  const bool workers_can_close = mode.async && !mode.polled;
  EXPECT_EQ(waiter.get(), Outcome::closed);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.jobs_never_ran, 1U);
  EXPECT_EQ(report.unsent_open_batches, 1U);
  EXPECT_EQ(report.connections_closed, workers_can_close ? 2U : 0U);
  EXPECT_EQ(report.connections_left, workers_can_close ? 1U : 3U);
  EXPECT_EQ(report.unsent_bytes, mode.async && mode.polled ? 8U : 0U);
  EXPECT_THAT(flushed.heard(), SizeIs(report.unsent_bytes == 0 ? 1 : 0));
  EXPECT_THAT(handshaking.wire->log().senders, IsEmpty());
  EXPECT_THAT(results, IsEmpty());

  destroy_runtime();
  EXPECT_FALSE(ran);
  EXPECT_THAT(results, ElementsAre(!flushed.wire->frames().empty()));
  EXPECT_THAT(flushed.closes, IsEmpty());
  if (workers_can_close) return;
  EXPECT_THAT(flushed.wire->log().senders, ElementsAre(std::this_thread::get_id()));
  EXPECT_THAT(flushed.wire->log().destroyers, ElementsAre(std::this_thread::get_id()));
}

TEST_P(Lifecycle, ADrainAfterAnotherThreadsShutdownDeliversTheCloses) {
  Player& active = join();
  const Player& handshaking = open();
  active.send("goodbye");
  game().flush();
  std::thread{[&] { runtime().shutdown(ample); }}.join();
  settle();
  EXPECT_THAT(active.heard(), ElementsAre("goodbye"));
  EXPECT_THAT(active.closes, ClosedAs(Cause::shutdown));
  EXPECT_THAT(handshaking.closes, ClosedAs(Cause::shutdown));
}

TEST_P(Lifecycle, AHandlerMayShutDown) {
  on_packet = [&](Player& player, Packet packet) {
    player.send("stopping");
    EXPECT_TRUE(runtime().shutdown(ample).complete);
    EXPECT_EQ(text_of(packet.bytes()), "stop");
  };
  Player& player = join();
  player.say({"stop", "more"});
  settle();
  EXPECT_THAT(player.packets, SizeIs(1));
  EXPECT_THAT(player.heard(), ElementsAre("stopping"));
}

TEST_P(Lifecycle, HandlesAndInletsOutliveTheirConnectionAndRuntime) {
  Player& ended = join();
  Player& active = join();
  Player& handshaking = open();
  ended.connection.close();
  settle();
  active.send("last");
  active.say({"unread"});
  destroy_runtime();
  EXPECT_THAT(active.heard(), ElementsAre("last"));

  for (const Player* player : {&ended, &active, &handshaking}) {
    const Connection& connection = player->connection;
    EXPECT_NE(connection.id(), 0U);
    EXPECT_FALSE(connection.is_open());
    EXPECT_EQ(connection.close_reason().value().cause,
              player == &ended ? Cause::local_close : Cause::shutdown);
    EXPECT_EQ(player->send("x"), SendResult::closed);
    EXPECT_FALSE(connection.flush());
    EXPECT_EQ(connection.receive().status, ReceiveStatus::broken);
    connection.enable_compression();
    connection.enable_encryption(key_one);
    connection.resume_input();
    connection.activate();
    connection.close();
    connection.abort();

    const std::shared_ptr<Inlet> inlet = player->wire->inlet();
    EXPECT_EQ(inlet->feed(bytes_of("frame")), FeedResult::closed);
    inlet->set_backlog(1);
    inlet->writable();
    inlet->failed("late");
    inlet->closed();
  }
  EXPECT_EQ(Connection{}.send(bytes_of("x")), SendResult::closed);
}

TEST_P(Lifecycle, NoPacketFollowsOneThatAShutdownHasRefused) {
  const Player& alone = join();
  const Player& member = join();
  const Group zone = game().make_group();
  zone.add(member.connection);
  alone.send("a");
  zone.send(bytes_of("a"));
  std::thread{[&] { runtime().shutdown(30s); }}.join();
  for (const Player* player : {&alone, &member}) {
    EXPECT_EQ(player->send(noise(9000)), SendResult::closed);
    EXPECT_EQ(player->send("b"), SendResult::closed);
  }
  EXPECT_EQ(zone.send(bytes_of("b")), 0U);
}

TEST_P(Lifecycle, ATransportMayFeedWhileTheRuntimeIsDestroyed) {
  config.limits.receive_frames = config.limits.handshake_receive_frames = 1'000'000;
  config.limits.close_timeout = brief;  // the backlog below never empties
  Player& active = join();
  const std::string frame = active.remote.encode({"x"});
  std::atomic<int> fed = 0;
  std::thread network{[&, first = active.wire->inlet(), second = open().wire->inlet()] {
    while (first->feed(bytes_of(frame)) != FeedResult::closed) {
      second->feed(bytes_of(frame));
      first->writable();
      second->set_backlog(static_cast<std::size_t>(++fed));
      std::this_thread::yield();
    }
  }};
  EXPECT_TRUE(eventually([&] { return fed > 20; }));
  destroy_runtime();
  network.join();
  EXPECT_FALSE(active.connection.is_open());
}

TEST_P(Lifecycle, OpenRefusesMisuse) {
  EXPECT_THROW(game().open(nullptr), std::invalid_argument);
  const auto wire = std::make_shared<Wire>();
  EXPECT_THAT([&] { game().open(wire->transport(traits), {.pool = "bulk"}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("no pool named bulk")));
  EXPECT_THROW(game().open(wire->transport(traits), {.codec = {{.compression = Compression::lz4}}}),
               std::invalid_argument);
  EXPECT_THROW(game().open(wire->transport(traits), {.peers = std::vector<HostPeer>(1)}),
               std::invalid_argument);
}

TEST_P(Lifecycle, FaultsAreLoggedThroughTheHostsSinkWithNoPayload) {
  Player& broken = open({.name = "evil\n\x1b[2J"});
  broken.encrypt();
  std::string frame = broken.remote.encode({"password"});
  frame.back() ^= 1;
  broken.wire->feed(frame);
  join().connection.close();
  settle();
  destroy_runtime();
  EXPECT_THAT(log(), testing::StartsWith("connection 1 (evil??[2J) closed: bad_checksum"));
  EXPECT_THAT(log(), testing::Not(testing::AnyOf(HasSubstr("password"), HasSubstr("connection 2"))));
}

using StuckWorker = WorkersTest;

TEST_F(StuckWorker, ShutdownReturnsAtItsDeadlineAndNamesIt) {
  hold_worker();
  const ShutdownReport report = runtime().shutdown(brief);
  EXPECT_FALSE(report.complete);
  EXPECT_THAT(report.stuck, ElementsAre("loop default-0 is in the host peer stage of connection 1"));
}

}  // namespace
}  // namespace tickferry::test
