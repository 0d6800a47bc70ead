// Where a frozen game thread is said to be, and what is kept once it runs again.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

class FreezeTest : public ModeTest {
 protected:
  FreezeTest() { config.packet_types = {{'c', "craft"}}; }

  /// Looks each second, as a watchdog would.
  void freeze(int seconds = 2) {
    for (; seconds > 0; --seconds) {
      clock.advance(1s);
      seen = runtime().snapshot();
    }
  }
  std::string message() const { return seen.stalls.size() == 1 ? seen.stalls[0].message : "not one stall"; }
  Texts ended() {
    Texts messages;
    for (const StallSnapshot& stall : runtime().snapshot().ended_stalls) messages.push_back(stall.message);
    return messages;
  }

  Snapshot seen;
};

using Freezes = FreezeTest;
INSTANTIATE_TEST_SUITE_P(, Freezes, testing::Values(no_workers, workers), mode_name);

TEST_P(Freezes, InThePacketHandlerNameTheTypeThePlayerAndTheSpan) {
  Player& player = join({.name = "Steve"});
  game().add_send_hook([](const Connection&, PacketEvent&) {});
  on_packet = [&](Player&, Packet) {
    player.send("a hook has come and gone");
    const auto span = game().span("recipes");
    freeze();
  };
  player.say({"c"});
  tick();
  EXPECT_EQ(message(),
            "site main has been in the packet handler for 2.0 s, with packet type craft from connection 1 "
            "(Steve), in the span recipes");
  const StallSnapshot& stall = seen.stalls.at(0);
  EXPECT_EQ(std::tie(stall.kind, stall.what, stall.type, stall.type_name, stall.connection,
                     stall.connection_name, stall.span),
            std::tuple("handler", "packets", std::uint64_t{'c'}, "craft", 1U, "Steve", "recipes"));
}

TEST_P(Freezes, InACallbackNameThatOne) {
  Player& player = join({.name = "Steve"});
  player.send("p");
  player.connection.flush([&](bool) { freeze(); });
  tick();
  EXPECT_EQ(message(), "site main has been in flush_callback for 2.0 s, for connection 1 (Steve)");

  on_close = [&](Player&) { freeze(); };
  player.wire->hang_up();
  tick();
  EXPECT_EQ(message(), "site main has been in on_close for 2.0 s, for connection 1 (Steve)");
  EXPECT_EQ(seen.sites.at(0).running, "on_close");
}

TEST_P(Freezes, InAHookNameItAndTheJobAroundIt) {
  Player& player = join();
  const auto hook = [&](const Connection&, PacketEvent&) { freeze(); };
  game().add_receive_hook(hook);
  game().add_send_hook(hook);
  player.say({"c"});
  tick();
  EXPECT_EQ(message(),
            "site main has been in receive_hooks for 2.0 s, with packet type craft from connection 1");

  (void)game().site().post([&] { player.send("c"); }, forever, {.name = "greet"});
  tick();
  EXPECT_EQ(message(),
            "site main has been in the handler greet for 2.0 s, in send_hooks, with packet type craft to "
            "connection 1");
}

TEST_P(Freezes, InAHandlerThatSendsToManyBlameItsOwnPlayer) {
  Player& steve = join({.name = "Steve"});
  const Player& alex = join({.name = "Alex"});
  game().add_send_hook([&](const Connection&, PacketEvent&) { seen = runtime().snapshot(); });
  on_packet = [&](Player&, Packet) {
    freeze();
    alex.send("p");
  };
  steve.say({"c"});
  tick();
  EXPECT_EQ(
      message(),
      "site main has been in the packet handler for 2.0 s, with packet type craft from connection 1 (Steve)");
}

TEST_P(Freezes, InAJobBlameNoPlayerWhosePacketCameBefore) {
  join().say({"c"});
  pump();
  (void)game().site().post([] {}, forever);
  (void)game().site().post([&] { freeze(); }, forever, {.name = "save"});
  game().drain(forever);
  EXPECT_EQ(message(), "site main has been in the handler save for 2.0 s");
}

TEST_P(Freezes, InTheGamesOwnCodeNameItsSpansThoughNoWorkWaits) {
  auto tick = game().begin_tick();
  const auto world = game().span("world");
  auto physics = game().span("physics");
  freeze(8);
  EXPECT_EQ(message(), "site main has been in one tick for 8.0 s, in the span world > physics");
  EXPECT_EQ(seen.stalls.at(0).kind, "tick");
  EXPECT_EQ(seen.stalls.at(0).what, "physics");
  EXPECT_THAT(seen.ended_stalls, IsEmpty());

  physics.end();
  const auto innocent = game().span("sound");
  freeze(1);
  tick.end();
  freeze(63);
  EXPECT_THAT(seen.stalls, IsEmpty());
  EXPECT_THAT(ended(), ElementsAre("site main has been in one tick for 8.0 s, in the span world > physics; "
                                   "the whole stall took 9.0 s"));
  EXPECT_DOUBLE_EQ(seen.ended_stalls.at(0).seconds, 9);
  EXPECT_DOUBLE_EQ(seen.ended_stalls.at(0).age_seconds, 63);
}

TEST_P(Freezes, OfOneTickAreBlamedOnThePlayerWhoTookLongest) {
  on_packet = [&](Player&, Packet packet) {
    (void)runtime().snapshot();  // which sees only the long tick
    freeze(packet.bytes()[1] - '0');
  };
  join({.name = "Alex"}).say({"c2"});
  join({.name = "Steve"}).say({"c5"});
  join({.name = "Kai"}).say({"c2"});
  pump();
  auto tick = game().begin_tick();
  game().drain(forever);
  tick.end();
  freeze(3);
  ASSERT_THAT(seen.ended_stalls, SizeIs(1));
  EXPECT_EQ(seen.ended_stalls[0].connection_name, "Steve");
  EXPECT_GE(seen.ended_stalls[0].seconds, 7);
}

TEST_P(Freezes, OfATickBlameNoPlayerWhosePacketIsMerelyInHand) {
  on_packet = [&](Player&, Packet) { seen = runtime().snapshot(); };
  join().say({"c", "c"});
  pump();
  const auto tick = game().begin_tick();
  freeze(3);
  game().drain(forever);
  EXPECT_EQ(message(), "site main has been in one tick for 3.0 s");
}

TEST_P(Freezes, ASpanAroundAnIdleWaitIsNone) {
  const auto span = game().span("idle");
  freeze();
  EXPECT_THAT(seen.stalls, IsEmpty());
}

TEST_P(Freezes, OutsideOfDrainsAreEachKeptOnceTheyEnd) {
  for (const int seconds : {8, 3}) {
    (void)game().site().post([] {}, forever);
    freeze(seconds);
    clock.advance(1ms);
    game().drain();
  }
  EXPECT_THAT(ended(), ElementsAre("site main has not drained for 3.0 s while 1 job waits",
                                   "site main has not drained for 8.0 s while 1 job waits"));
}

}  // namespace
}  // namespace tickferry::test
