// How a connection ends: what still goes out and comes in, and which cause is reported.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Closing);

TEST_P(Closing, N2_ADisconnectMessageGoesOutAfterEarlierSendsAndBeforeTheClose) {
  const std::string large(200'000, 'L');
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

TEST_P(Closing, N3_LingerLastsUntilThePeerLeavesOrTimeIsUp) {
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

TEST_P(Closing, AKickKeepsItsReasonIfThePeerLeavesAtTheLastPacket) {
  for (const Duration linger : {0s, 20s}) {
    Player& player = join();
    settle();
    player.wire->on_send([&player] { player.wire->hang_up(); });
    player.send("kick");
    player.connection.close({.detail = "bye", .linger = linger});
    settle();
    EXPECT_THAT(player.closes, ClosedAs(Cause::local_close, "bye"));
  }
}

TEST_P(Closing, N10_OfSeveralCloseCausesTheFirstIsReported) {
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

TEST_P(Closing, N11_AThrowingCloseHandlerStopsNothing) {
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

TEST_P(Closing, N13_AHandlerMayCloseItsConnectionMidBatch) {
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

TEST_P(Closing, PacketsBeforeAFailedSendAreStillDelivered) {
  Player& player = join();
  player.say({"last words"});
  pump();
  player.wire->on_send([] { throw std::runtime_error{"no route"}; });
  player.send("reply");
  tick();
  EXPECT_THAT(player.packets, ElementsAre("last words"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::transport_error, "no route"));
}

TEST_P(Closing, AThrowingPacketHandlerClosesThatConnectionAfterItsSends) {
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

TEST_P(Closing, AbortDropsTheOpenBatchAndDoesNotWait) {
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

TEST_P(Closing, ATransportsFaultKeepsItsCause) {
  Player& player = join();
  player.wire->on_send([] { throw Fault{Cause::too_large, "too long for the cable"}; });
  player.send("frame");
  tick();
  EXPECT_THAT(player.closes, ClosedAs(Cause::too_large, "too long for the cable"));
}

}  // namespace
}  // namespace tickferry::test
