// Tracked packets, and their verdicts.
#include "actors/actor_wire.hpp"

namespace tickferry::test {
namespace {

using testing::Pair;

TICKFERRY_WITH_ACTOR_TRANSPORTS(Tracking);
using TrackingOnALoop = ActorWorkersTest;

SendResult track(const Player& player, std::uint64_t tag, const std::string& packet = "tracked") {
  return player.connection.send_tracked(tag, bytes_of(packet));
}

std::vector<detail::ReceiptNumber> receipt_numbers(ActorWire& wire) {
  std::vector<detail::ReceiptNumber> numbers;
  for (const ActorWire::Sending& frame : wire.taken()) numbers.push_back(frame.receipt);
  return numbers;
}

TEST_P(Tracking, EachPacketHasAFrameOfItsOwnAndOneVerdict) {
  Player& player = join_actor();
  const Group zone = game().make_group();
  zone.add(player.connection);
  player.send("a", lossy);
  zone.send(bytes_of("b"), lossy);
  track(player, 70, "c");
  zone.send(bytes_of("d"), lossy);
  player.connection.send_tracked(70, bytes_of("e"), second_channel);
  track(player, UINT64_MAX, "f");
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("a", "b", "c", "d", "e", "f"));
  EXPECT_THAT(receipt_numbers(actor_of(player)), ElementsAre(0, 1, 0, 2, 3));
  EXPECT_THAT(player.verdicts, IsEmpty());

  inlet_of(player).give_receipt(3, true);
  inlet_of(player).give_receipt(3, false);
  inlet_of(player).give_receipt(9, true);
  inlet_of(player).give_receipt(1, false);
  inlet_of(player).give_receipt(2, true);
  settle();
  EXPECT_THAT(player.verdicts, ElementsAre(Pair(UINT64_MAX, true), Pair(70, false), Pair(70, true)));
}

TEST_P(Tracking, ThoseThatAreLeftAreLostBeforeTheCloseEvent) {
  const std::vector<std::function<void(Player&)>> endings{
      [](Player& player) { player.connection.close(); }, [](Player& player) { player.connection.abort(); },
      [](Player& player) { player.wire->hang_up("cut"); }, [&](Player&) { runtime().shutdown(30s); }};
  for (const auto& end : endings) {
    Player& player = join_actor();
    track(player, 1);
    track(player, 2);
    tick();
    track(player, 3);
    inlet_of(player).give_receipt(2, true);
    end(player);
    tick();
    EXPECT_THAT(player.closes, SizeIs(1));
    EXPECT_EQ(track(player, 4), SendResult::closed);
    EXPECT_THAT(player.verdicts, ElementsAre(Pair(2, true), Pair(1, false), Pair(3, false)));
  }
}

TEST_P(Tracking, OnlyAPacketThatWasCalledQueuedHasAVerdict) {
  config.limits.max_batch = 100;
  Player& player = join_actor();
  game().add_send_hook([&](const Connection& /*to*/, PacketEvent& event) {
    const std::string packet{text_of(event.bytes())};
    if (packet == "cancel") event.cancel();
    if (packet != "outer") return;
    event.replace(Bytes{'o'});
    EXPECT_EQ(track(player, 4, "cancel"), SendResult::queued);
    EXPECT_EQ(track(player, 5, "inner"), SendResult::queued);
  });
  EXPECT_EQ(track(player, 1, "cancel"), SendResult::cancelled);
  EXPECT_EQ(track(player, 2, kilobyte), SendResult::too_large);
  EXPECT_EQ(track(player, 3, "outer"), SendResult::queued);
  EXPECT_THROW(track(player, 6, ""), std::invalid_argument);
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("o", "inner"));
  inlet_of(player).give_receipt(2, true);
  player.connection.close();
  settle();
  EXPECT_THAT(player.verdicts, ElementsAre(Pair(4, false), Pair(5, true), Pair(3, false)));
}

TEST_F(TrackingOnALoop, APacketThatGoesStaleThereIsLostAndKeepsItsNumber) {
  const Player& player = join_actor();
  hold_worker();
  track(player, 1);
  game().flush();
  clock.advance(20 * config.limits.unreliable_lifetime);
  track(player, 2);
  game().flush();
  release();
  settle();
  EXPECT_THAT(player.verdicts, ElementsAre(Pair(1, false)));
  EXPECT_THAT(receipt_numbers(actor_of(player)), ElementsAre(2));
}

TEST_P(Tracking, VerdictsFollowAMovedConnection) {
  config.sites = {{"main", {}}, {"east", {}}};
  const Player& player = join_actor();
  Endpoint& east = runtime().endpoint("east");
  std::vector<std::uint64_t> in_the_east;
  east.on_receipt([&](const Connection& from, std::uint64_t tag, bool /*arrived*/) {
    in_the_east.push_back(tag);
    if (tag == 3) from.move_to(game());
  });
  for (std::uint64_t tag = 1; tag <= 4; ++tag) track(player, tag);
  tick();
  inlet_of(player).give_receipt(1, true);
  await_workers();
  ASSERT_TRUE(player.connection.move_to(east));
  for (const detail::ReceiptNumber number : {2U, 3U, 4U}) inlet_of(player).give_receipt(number, true);
  await_workers();
  east.drain(forever);
  settle();
  EXPECT_THAT(in_the_east, ElementsAre(1, 2, 3));
  EXPECT_THAT(player.verdicts, ElementsAre(Pair(4, true)));
}

TEST_P(Tracking, TooManyOutstandingCloseTheConnection) {
  config.limits.send_batches = 8;
  const Player& player = join_actor();
  for (std::uint64_t tag = 0; tag < 8; ++tag, tick()) EXPECT_EQ(track(player, tag), SendResult::queued);
  EXPECT_EQ(track(player, 8), SendResult::closed);
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::send_overflow, "limits.send_batches = 8"));
  EXPECT_THAT(player.verdicts, SizeIs(8));
}

TEST_P(Tracking, TooManyOutstandingAreRefusedUntilHalfHaveTheirVerdicts) {
  config.limits.send_batches = 8;
  config.limits.on_send_overflow = SendOverflow::refuse;
  const Player& player = join_actor();
  for (std::uint64_t tag = 0; tag < 8; ++tag, tick()) track(player, tag);
  EXPECT_EQ(track(player, 8), SendResult::full);
  for (detail::ReceiptNumber number = 8; number > 4; --number) {
    settle();
    EXPECT_EQ(player.writable_events, 0U);
    inlet_of(player).give_receipt(number, true);
  }
  settle();
  EXPECT_EQ(player.writable_events, 1U);
  EXPECT_EQ(track(player, 9), SendResult::queued);
}

TEST_P(Tracking, WithoutReceiptsThePacketIsSentItsVerdictIsFalseAndOneWarningSaysSo) {
  // A host's peer could make several frames of it.
  for (Player* player : {&join(), &join_actor(with_peer([] {}))}) {
    track(*player, 1, "a");
    track(*player, 2, "b");
    EXPECT_THAT(player->verdicts, IsEmpty());
    tick();
    EXPECT_THAT(player->heard(), ElementsAre("a", "b"));
    EXPECT_THAT(player->verdicts, ElementsAre(Pair(1, false), Pair(2, false)));
  }
  destroy_runtime();
  EXPECT_THAT(log(), HasSubstr("no receipts"));
  EXPECT_EQ(log().find("no receipts"), log().rfind("no receipts"));
}

TEST_P(Tracking, AHandlerThatSendsAgainCannotHoldADrain) {
  Player& player = join();
  player.connection.hold_input();
  player.say({"parked"});
  settle();
  std::size_t calls = 0;
  game().on_receipt([&](const Connection& to, std::uint64_t tag, bool /*arrived*/) {
    if (++calls < 6000) to.send_tracked(tag, bytes_of("again"));
  });
  track(player, 1);
  game().drain(forever);
  EXPECT_LT(calls, 6000U);
  game().on_receipt({});
}

}  // namespace
}  // namespace tickferry::test
