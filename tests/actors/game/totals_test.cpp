// The limits that all connections share, and on whom they press.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(TotalLimit);
using DecodedTotal = WorkersTest;

/// Idle connections, which make an even share small.
void add_bystanders(Rig& rig) {
  for (int count = 0; count < 18; ++count) rig.join();
}

TEST_P(TotalLimit, TotalSendLimitsCloseOnlyTheConnectionThatHoldsTheMost) {
  for (const auto& [setting, value, name] :
       {std::tuple{&Limits::total_send_bytes, 6000U, "limits.total_send_bytes = 6000"},
        std::tuple{&Limits::total_send_batches, 6U, "limits.total_send_batches = 6"}}) {
    Rig rig{mode};
    rig.config.limits.*setting = value;
    Player& hoarder = rig.join();
    Player& modest = rig.join();
    hoarder.wire->accept(false);
    for (int batch = 0; batch < 6; ++batch) {
      EXPECT_EQ(hoarder.send(kilobyte), SendResult::queued);
      rig.tick();
    }
    EXPECT_EQ(modest.send(kilobyte), SendResult::queued);
    EXPECT_EQ(hoarder.send(kilobyte), SendResult::closed);
    rig.tick();
    EXPECT_THAT(hoarder.closes, ClosedAs(Cause::send_overflow, name));
    EXPECT_THAT(modest.heard(), SizeIs(1));
  }
}

TEST_P(TotalLimit, TotalReceiveLimitsCloseOnlyTheConnectionThatHoldsTheMost) {
  for (const auto& [setting, value, name] :
       {std::tuple{&Limits::total_receive_bytes, 6006U, "limits.total_receive_bytes = 6006"},
        std::tuple{&Limits::total_receive_frames, 6U, "limits.total_receive_frames = 6"}}) {
    Rig rig{mode};
    rig.config.limits.*setting = value;
    Player& hoarder = rig.open();
    Player& modest = rig.open();
    hoarder.connection.hold_input();
    hoarder.say_each(6);
    rig.settle();
    modest.say_each(3);
    rig.settle();
    EXPECT_THAT(modest.packets, SizeIs(3));
    EXPECT_THAT(hoarder.closes, IsEmpty());
    hoarder.say_each(1);
    rig.settle();
    EXPECT_THAT(hoarder.closes, ClosedAs(Cause::receive_overflow, name));
  }
}

TEST_P(TotalLimit, DecodingWaitsAtTheDecodedTotalsAndResumes) {
  for (const auto& [setting, value] :
       {std::pair{&Limits::total_decoded_bytes, 4000U}, std::pair{&Limits::total_decoded_batches, 4U}}) {
    Rig rig{mode};
    rig.config.limits.*setting = value;
    Player& first = rig.join();
    Player& second = rig.join();
    for (Player* player : {&first, &second}) {
      player->say_each(10);
      rig.pump();
    }
    EXPECT_EQ(rig.runtime().snapshot().queued.decoded_batches, mode.async ? 4U + 2U : 0U);  // and a share
    rig.settle();
    EXPECT_THAT(first.packets, SizeIs(10));
    EXPECT_THAT(second.packets, SizeIs(10));
  }
}

TEST_P(TotalLimit, AHoarderThatHasStoppedSendingIsClosedAndNotWhoeverSendsNext) {
  config.limits.total_receive_bytes = 20'000;
  add_bystanders(*this);
  Player& hoarder = open();
  Player& lesser = open();
  Player& newcomer = open();
  for (const Player* player : {&hoarder, &lesser}) player->connection.hold_input();
  hoarder.say_each(12);
  lesser.say_each(7);
  settle();
  newcomer.say({std::string(5000, 'L')});
  settle();
  EXPECT_THAT(newcomer.packets, SizeIs(1));
  EXPECT_THAT(hoarder.closes, ClosedAs(Cause::receive_overflow, "limits.total_receive_bytes = 20000"));
  EXPECT_TRUE(lesser.connection.is_open());
}

TEST_P(TotalLimit, StrangersThatEachStayWithinTheirShareAreStillBounded) {
  constexpr std::size_t total = 20'000;
  config.limits.total_receive_bytes = total;
  for (std::size_t count = 1; count <= 60; ++count) {
    Player& stranger = open();
    stranger.connection.hold_input();
    stranger.wire->feed(std::string(total / runtime().snapshot().connections.size(), 'x'));
    settle();
    EXPECT_LE(runtime().snapshot().queued.receive_bytes, 2 * total + total / 16);
  }
}

TEST_P(TotalLimit, AStuckPeerThatIsSentNothingMoreIsClosedAndNotTheNextRecipient) {
  config.limits.total_send_bytes = 20'000;
  add_bystanders(*this);
  Player& stuck = join();
  Player& healthy = join();
  stuck.wire->inlet()->set_backlog(20'000);
  tick();
  EXPECT_NE(healthy.send(std::string(5000, 'L')), SendResult::closed);
  tick();
  EXPECT_THAT(healthy.heard(), SizeIs(1));
  EXPECT_THAT(stuck.closes, ClosedAs(Cause::send_overflow, "limits.total_send_bytes = 20000"));
  EXPECT_EQ(healthy.send(kilobyte), SendResult::queued);
}

TEST_P(TotalLimit, RefusingAndPausingSpareAConnectionThatHoldsNothingAndCloseNobody) {
  config.limits.total_send_bytes = config.limits.total_receive_bytes = 20'000;
  config.limits.on_send_overflow = SendOverflow::refuse;
  config.limits.on_receive_overflow = ReceiveOverflow::pause;
  traits.can_pause = true;
  add_bystanders(*this);
  Player& hoarder = open();
  Player& modest = join();
  hoarder.wire->inlet()->set_backlog(20'000);
  hoarder.connection.hold_input();
  hoarder.say_each(30);
  tick();
  const std::string large(5000, 'L');
  EXPECT_EQ(hoarder.send(large), SendResult::full);
  EXPECT_EQ(modest.send(large), SendResult::congested);
  modest.say({large});
  tick();
  EXPECT_THAT(modest.heard(), SizeIs(1));
  EXPECT_THAT(modest.packets, SizeIs(1));
  EXPECT_EQ(modest.writable_events, 1U);
  hoarder.connection.resume_input();
  settle();
  EXPECT_THAT(hoarder.packets, SizeIs(30));
}

TEST_P(TotalLimit, StrangersCannotKeepInflatedBatchesBehindAHeldPacket) {
  config.limits.total_decoded_bytes = 100'000;
  on_packet = [](Player& player, Packet /*packet*/) { player.connection.hold_input(); };
  const auto log_in = [&](const Texts& batch) -> Player& {
    Player& player = open();
    player.compress();
    player.say(batch);
    settle();
    return player;
  };
  const std::string large(60'000, 'z');
  for (int count = 0; count < 2; ++count) EXPECT_THAT(log_in({"login", large}).closes, IsEmpty());
  EXPECT_THAT(log_in({"login", large}).closes,
              ClosedAs(Cause::receive_overflow, "limits.total_decoded_bytes"));
  EXPECT_THAT(log_in({large}).closes, IsEmpty());
}

TEST_F(DecodedTotal, AHeldConnectionStarvesNobodyAndWakesNobody) {
  config.limits.total_decoded_bytes = 10'000;
  Player& held = join();
  Player& quiet = join();
  held.connection.hold_input();
  held.say({std::string(100'000, 'L')});
  held.say_each(20);
  settle();
  for (std::size_t round = 1; round <= 3; ++round) {
    quiet.say_each(8);  // more than its share
    settle();
    EXPECT_THAT(quiet.packets, SizeIs(8 * round));
  }
  clock.advance(1s);
  const DrainResult idle = game().drain();
  EXPECT_EQ(idle.peak + idle.left, 0U);
  held.connection.resume_input();
  settle();
  EXPECT_THAT(held.packets, SizeIs(21));
}

TEST_F(DecodedTotal, ManyHeldConnectionsStopAllDecodingUntilOneIsRead) {
  config.limits.total_decoded_bytes = config.limits.max_batch = 10'000;
  std::vector<Player*> held;
  while (held.size() < 6) {
    Player& player = *held.emplace_back(&join());
    player.connection.hold_input();
    player.say({std::string(9000, 'L')});
    settle();  // fails if the codec and the game thread keep waking each other
  }
  EXPECT_EQ(runtime().snapshot().queued.decoded_batches, 4U);
  for (const Player* player : {held[5], held[0]}) player->connection.resume_input();
  settle();
  clock.advance(50ms);
  settle();
  EXPECT_THAT(held[5]->packets, SizeIs(1));
}

}  // namespace
}  // namespace tickferry::test
