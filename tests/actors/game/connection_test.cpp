// The connection scenarios: flushing, closing, order and fairness.
#include <algorithm>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Connections);

const std::string large(200'000, 'L');

TEST_P(Connections, N1_FlushCompletesWhenTheTransportHasTheBytes) {
  Player& player = join();
  std::vector<bool> results;
  const auto record = [&, game_thread = std::this_thread::get_id()](bool sent) {
    EXPECT_EQ(std::this_thread::get_id(), game_thread);
    EXPECT_THAT(player.wire->frames(), SizeIs(1));
    results.push_back(sent);
  };
  hold_worker();
  player.wire->accept(mode.async);  // inline, only the transport can hold it up
  player.send("one");
  ASSERT_TRUE(player.connection.flush(record));
  settle();
  EXPECT_THAT(results, IsEmpty());
  player.wire->accept(false);
  release();
  settle();
  EXPECT_THAT(results, IsEmpty());
  player.wire->accept(true);
  settle();
  EXPECT_THAT(results, ElementsAre(true));

  player.wire->on_send([] { throw std::runtime_error{"no route"}; });
  player.send("two");
  ASSERT_TRUE(player.connection.flush(record));
  settle();
  EXPECT_THAT(results, ElementsAre(true, false));
  EXPECT_FALSE(player.connection.flush(record));
}

TEST_P(Connections, N2_ADisconnectMessageGoesOutAfterEarlierSendsAndBeforeTheClose) {
  Player& player = join();
  player.wire->accept(false);
  player.send(large);
  game().flush();
  player.send("kick");
  player.connection.close({.detail = "cheating"});
  EXPECT_FALSE(player.connection.is_open());
  EXPECT_EQ(player.send("late"), SendResult::closed);
  settle();
  EXPECT_EQ(player.wire->log().closes, 0U);
  player.wire->accept(true);
  settle();
  EXPECT_TRUE(player.heard() == (Texts{large, "kick"}));
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close, "cheating"));
}

TEST_P(Connections, N3_LingerLastsUntilThePeerLeavesOrTimeIsUp) {
  Player& leaves = join();
  Player& stays = join();
  for (Player* player : {&leaves, &stays}) {
    player->send("kick");
    player->connection.close({.detail = "bye", .linger = 20s});
  }
  settle();
  clock.advance(20s - 1ns);  // a linger is not cut short by close_timeout
  stays.say({"ignored"});
  settle();
  for (Player* player : {&leaves, &stays}) {
    EXPECT_THAT(player->heard(), ElementsAre("kick"));
    EXPECT_EQ(player->wire->log().closes, 0U);
  }
  leaves.wire->hang_up();
  settle();
  EXPECT_THAT(leaves.closes, ClosedAs(Cause::local_close, "bye"));
  EXPECT_THAT(stays.closes, IsEmpty());
  clock.advance(1ns);
  settle();
  EXPECT_THAT(stays.closes, ClosedAs(Cause::local_close, "bye"));
  EXPECT_THAT(stays.packets, IsEmpty());
}

TEST_P(Connections, N4_AnUrgentFlushKeepsCallOrder) {
  Player& player = open(with_peer(gate()));
  player.compress();
  player.connection.activate();
  player.send(large);
  game().flush();
  await_workers();
  player.send("urgent");
  player.connection.flush();
  release();
  settle();
  EXPECT_TRUE(player.heard() == (Texts{large, "urgent"}));
}

TEST_P(Connections, N5_BroadcastKeepsEachRecipientsOrder) {
  config.network.threads = 2;
  config.limits.on_send_overflow = SendOverflow::refuse;
  config.limits.send_batches = 4;
  Player& deflated = open();
  Player& snappy = open();
  Player& handshaking = open();
  Player& closed = join();
  Player& full = join();
  deflated.compress();
  deflated.encrypt(key_one);
  deflated.connection.activate();
  snappy.compress({.algorithm = Compression::snappy});
  snappy.encrypt(key_two);
  snappy.connection.activate();
  closed.connection.close();
  full.wire->accept(false);
  for (int batch = 0; batch < 4; ++batch) {
    full.send("stuck");
    tick();
  }

  const std::vector<Connection> all{closed.connection, deflated.connection, full.connection,
                                    Connection{},      snappy.connection,   handshaking.connection};
  for (const std::string& news : {large, std::string{"small"}}) {
    for (const Connection& each : all) each.send(bytes_of("before"));
    EXPECT_EQ(game().broadcast(all, bytes_of(news)), 3U);
    for (const Connection& each : all) each.send(bytes_of("after"));
    tick();
    for (Player* player : {&deflated, &snappy, &handshaking}) {
      EXPECT_TRUE(player->heard() == (Texts{"before", news, "after"}));
    }
  }
  EXPECT_THAT(deflated.wire->frames(), SizeIs(3 + 1));  // the small one joined the open batch
}

TEST_P(Connections, N8_AnOffloadedFrameIsDecodedBeforeTheNextDrain) {
  std::atomic<int> decoded = 0;
  Player& player = join(with_peer([&] { ++decoded; }));
  settle();
  player.say({"move"});
  pump();
  EXPECT_EQ(decoded, mode.async ? 1 : 0);
  EXPECT_EQ(game().drain().drained, 1U);
  EXPECT_THAT(player.packets, ElementsAre("move"));
}

TEST_P(Connections, N10_OfSeveralCloseCausesTheFirstIsReported) {
  Player& told = join();
  Player& thrown = join();
  Player& closed = join();
  settle();
  for (Player* player : {&told, &thrown, &closed}) {
    player->say({"good"});
    player->wire->feed("broken");
  }
  told.wire->hang_up("reset");
  thrown.wire->on_send([] { throw std::runtime_error{"no route"}; });
  pump();
  thrown.send("reply");
  game().flush();
  for (const Player* player : {&told, &thrown, &closed}) player->connection.close();
  settle();
  for (const Player* player : {&told, &thrown, &closed}) {
    EXPECT_THAT(player->closes, ClosedAs(Cause::bad_header));
    EXPECT_EQ(player->connection.close_reason(), player->closes.at(0));
  }
}

TEST_P(Connections, N11_AThrowingCloseHandlerStopsNothing) {
  on_close = [](Player& /*player*/) { throw std::runtime_error{"no such player"}; };
  Player& broken = open({.name = "10.0.0.7"});
  Player& leaving = join();
  broken.wire->feed("broken");
  leaving.say({"bye"});
  leaving.wire->hang_up();
  settle();
  EXPECT_THAT(broken.closes, ClosedAs(Cause::bad_header));
  EXPECT_THAT(broken.wire->log().destroyers, SizeIs(1));
  EXPECT_THAT(leaving.packets, ElementsAre("bye"));
  EXPECT_THAT(leaving.closes, ClosedAs(Cause::remote_close));
  destroy_runtime();  // which empties the log's queue
  EXPECT_THAT(log(), HasSubstr("connection 1 (10.0.0.7) closed: bad_header"));
  EXPECT_THAT(log(), HasSubstr("connection 1 (10.0.0.7): the close handler threw: no such player"));
}

TEST_P(Connections, N12_ABacklogDoesNotStarveAQuietConnection) {
  constexpr std::size_t backlog = 250;
  constexpr std::size_t bound = 24;
  std::atomic<std::size_t> busy_frames = 0;
  std::atomic<std::size_t> frames_before_quiet = backlog;
  Player& busy = join(with_peer([&] { ++busy_frames; }));
  Player& quiet = join(with_peer([&] { frames_before_quiet = busy_frames.load(); }));
  std::size_t packets_before_quiet = backlog;
  on_packet = [&](Player& player, Packet /*packet*/) {
    if (&player == &quiet) packets_before_quiet = busy.packets.size();
  };
  const auto flood = [&] {
    busy.packets.clear();
    for (std::size_t frame = 0; frame < backlog; ++frame) busy.say({std::to_string(frame)});
  };

  hold_worker();
  flood();
  quiet.say({"on the worker"});
  game().update();
  release();
  settle();
  EXPECT_LE(frames_before_quiet, bound);

  flood();
  pump();
  quiet.say({"in the drain, behind a backlog that is already decoded"});
  pump();
  settle();
  EXPECT_THAT(quiet.packets, SizeIs(2));
  EXPECT_LE(packets_before_quiet, bound);
  ASSERT_THAT(busy.packets, SizeIs(backlog));
  for (std::size_t frame = 0; frame < backlog; ++frame) EXPECT_EQ(busy.packets[frame], std::to_string(frame));
}

TEST_P(Connections, N13_AHandlerMayCloseItsConnectionMidBatch) {
  for (const bool aborts : {false, true}) {
    on_packet = [&](Player& player, Packet packet) {
      if (text_of(packet.bytes()) != "quit") return;
      aborts ? player.connection.abort() : player.connection.close();
      await_workers();
      EXPECT_EQ(text_of(packet.bytes()), "quit");
    };
    Player& player = join();
    player.say({"first", "quit", "same batch"});
    player.say({"next batch"});
    settle();
    EXPECT_THAT(player.packets, ElementsAre("first", "quit"));
    EXPECT_THAT(player.closes, ClosedAs(Cause::local_close));
  }
}

TEST_P(Connections, NothingThatTheHostsCodeThrowsLeavesADrain) {
  const auto fail = [] { throw 1; };
  game().site().on_wake(fail);
  on_packet = [&](Player& /*player*/, Packet /*packet*/) { fail(); };
  on_close = [&](Player& /*player*/) { fail(); };
  Player& in_handler = join();
  Player& in_peer = join(with_peer(fail));
  Player& in_transport = join();
  in_transport.wire->on_send(fail);
  in_transport.send("out");
  in_transport.connection.flush([&](bool /*sent*/) { fail(); });
  in_handler.say({"in"});
  in_peer.say({"in"});
  auto job = game().site().post(fail);

  EXPECT_NO_THROW(settle());
  EXPECT_THAT(in_handler.closes, ClosedAs(Cause::handler_error));
  EXPECT_THAT(in_peer.closes, ClosedAs(Cause::peer_error));
  EXPECT_THAT(in_transport.closes, ClosedAs(Cause::transport_error));
  EXPECT_EQ(job.wait().outcome, Outcome::failed);
}

TEST_P(Connections, ActivationLosesAndReordersNothing) {
  on_packet = [](Player& player, Packet packet) {
    player.connection.send(packet.bytes());
    if (text_of(packet.bytes()) == "20") player.connection.activate();
  };
  Player& player = open();
  player.encrypt();
  player.wire->accept(false);
  Texts all;
  Texts frames;
  for (int number = 0; number < 400; number += 2) {
    all.insert(all.end(), {std::to_string(number), std::to_string(number + 1)});
    frames.push_back(player.remote.encode({all.end() - 2, all.end()}));
  }
  std::thread network{[&] {
    for (const std::string& frame : frames) player.wire->feed(frame);
    player.wire->accept(true);
  }};
  EXPECT_TRUE(eventually([&] {
    game().drain(Duration::zero());
    game().flush();
    return player.packets.size() == all.size();
  }));
  network.join();
  tick();
  EXPECT_EQ(player.packets, all);
  EXPECT_EQ(player.heard(), all);
}

TEST_P(Connections, PacketsBeforeAFailedSendAreStillDelivered) {
  Player& player = join();
  player.say({"last words"});
  pump();
  player.wire->on_send([] { throw std::runtime_error{"no route"}; });
  player.send("reply");
  tick();
  EXPECT_THAT(player.packets, ElementsAre("last words"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::transport_error, "no route"));
}

TEST_P(Connections, AThrowingPacketHandlerClosesThatConnectionAfterItsSends) {
  on_packet = [](Player& player, Packet /*packet*/) {
    player.send("sorry");
    throw std::runtime_error{"bad slot"};
  };
  Player& player = join();
  player.say({"a", "b"});
  settle();
  EXPECT_THAT(player.packets, ElementsAre("a"));
  EXPECT_THAT(player.heard(), ElementsAre("sorry"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "bad slot"));
}

TEST_P(Connections, AbortDropsTheOpenBatchAndDoesNotWait) {
  Player& player = join();
  player.wire->accept(false);
  player.send("refused");
  game().flush();
  player.send("open");
  player.connection.abort("gone");
  settle();
  EXPECT_THAT(player.heard(), IsEmpty());
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close, "gone"));
}

TEST_P(Connections, HeldInputKeepsItsOrderAndTheCloseBehindIt) {
  on_packet = [](Player& player, Packet packet) {
    if (text_of(packet.bytes()) == "wait") player.connection.hold_input();
  };
  Player& player = join();
  player.say({"wait", "b"});
  player.say({"c"});
  player.wire->hang_up();
  settle();
  EXPECT_THAT(player.packets, ElementsAre("wait"));
  EXPECT_THAT(player.closes, IsEmpty());
  player.connection.resume_input();
  settle();
  EXPECT_THAT(player.packets, ElementsAre("wait", "b", "c"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
}

TEST_P(Connections, PullingGivesPacketsWithArrivalTimesAndThenTheEnd) {
  config.limits.decoded_batches = 2;
  game().on_packet({});
  Player& player = join();
  EXPECT_EQ(player.connection.receive().status, ReceiveStatus::no_data);
  constexpr int frames = 7;
  for (int frame = 0; frame < frames; ++frame) {
    player.say({"a" + std::to_string(frame), "b" + std::to_string(frame)});
    pump();
    clock.advance(1s);
  }
  player.wire->hang_up("reset");

  const auto next = [&] {
    Received received;
    EXPECT_TRUE(eventually([&] {
      game().update();
      received = player.connection.receive();
      return received.status != ReceiveStatus::no_data;
    }));
    return received;
  };
  for (int frame = 0; frame < frames; ++frame) {
    for (const char* prefix : {"a", "b"}) {
      const Packet packet = next().packet;
      EXPECT_EQ(text_of(packet.bytes()), prefix + std::to_string(frame));
      EXPECT_EQ(packet.arrival(), TimePoint{frame * 1s});
    }
  }
  EXPECT_EQ(next().status, ReceiveStatus::broken);
  EXPECT_EQ(player.connection.close_reason(), (CloseReason{Cause::transport_error, "reset"}));
}

TEST_P(Connections, ReliabilityStartsANewBatchAndEncryptionOverridesIt) {
  Player& plain = join();
  Player& encrypted = open();
  encrypted.encrypt();
  encrypted.connection.activate();
  for (const Player* player : {&plain, &encrypted}) {
    player->send("a");
    player->send("b", {.reliability = Reliability::unreliable});
    player->send("c", {.reliability = Reliability::unreliable});
    player->send("d");
  }
  tick();
  constexpr Reliability ordered = Reliability::reliable_ordered;
  EXPECT_THAT(plain.wire->log().reliabilities, ElementsAre(ordered, Reliability::unreliable, ordered));
  EXPECT_THAT(encrypted.wire->log().reliabilities, ElementsAre(ordered, ordered, ordered));
  EXPECT_THAT(plain.heard(), ElementsAre("a", "b", "c", "d"));
}

TEST_P(Connections, ABatchThatIsAtMostAFifthCompressibleIsSentPlain) {
  Player& player = open();
  player.compress();
  player.connection.activate();
  for (const std::size_t compressible : {200U, 201U}) {  // with the length prefixes
    player.send(std::string(798, 'x'), {.compressible = false});
    player.send(std::string(compressible - 2, 'x'));
    tick();
  }
  EXPECT_THAT(player.wire->frames(), ElementsAre(SizeIs(2 + 1000), SizeIs(testing::Lt(100U))));
}

TEST_P(Connections, ADrainsBudgetIsSharedByPacketsAndJobs) {
  on_packet = [&](Player& /*player*/, Packet /*packet*/) { clock.advance(1ms); };
  Player& player = join();
  settle();
  player.say(Texts(20, "slow"));
  std::size_t jobs = 0;
  for (int job = 0; job < 20; ++job) game().site().post([&] { ++jobs, clock.advance(1ms); });
  pump();
  const DrainResult result = game().drain(6ms);
  EXPECT_EQ(jobs, 3U);
  EXPECT_THAT(player.packets, SizeIs(3));
  EXPECT_GT(result.left, 17U);
  settle();
  EXPECT_EQ(jobs + player.packets.size(), 40U);
}

}  // namespace
}  // namespace tickferry::test
