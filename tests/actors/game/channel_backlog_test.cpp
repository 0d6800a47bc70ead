// The backlog, the watermarks and the priority of each channel.
#include "actors/actor_wire.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(ChannelBacklogs);
TICKFERRY_WITH_ACTOR_TRANSPORTS(UnsentBytes);

void use_small_watermarks(Config& config) {
  config.limits.low_watermark = 2000;
  config.limits.high_watermark = 8000;
}

/// Returns how many packets that took.
std::size_t fill_channel(const Player& player, SendOptions options) {
  std::size_t sent = 1;
  while (sent < 100 && player.send(kilobyte, options) == SendResult::queued) ++sent;
  return sent;
}

TEST_P(ChannelBacklogs, ADownloadCongestsOnlyItsOwnChannel) {
  use_small_watermarks(config);
  const Player& player = join();
  player.wire->accept_only(SIZE_MAX, 1);
  EXPECT_EQ(fill_channel(player, second_channel), 9U);
  for (int ticks = 0; ticks < 20; ++ticks, tick()) {
    EXPECT_EQ(player.send(kilobyte, lossy), SendResult::queued);
    EXPECT_EQ(player.connection.backlog(0), 1000U);
    EXPECT_EQ(player.connection.backlog(1), 9000U);
  }
  EXPECT_EQ(fill_channel(player, {}), 9U);
  tick();
  EXPECT_EQ(player.writable_events, 1U);
  EXPECT_EQ(player.send("a"), SendResult::queued);
  EXPECT_EQ(player.send("b", second_channel), SendResult::congested);

  player.wire->accept(true);
  tick();
  EXPECT_EQ(player.writable_events, 2U);
  EXPECT_EQ(player.connection.backlog(1), 0U);
  EXPECT_EQ(player.send("c", second_channel), SendResult::queued);
}

TEST_P(ChannelBacklogs, WhatAnOrdinaryTransportHoldsCountsForEveryChannel) {
  const Player& player = join();
  player.wire->inlet()->set_backlog(500);
  EXPECT_EQ(player.connection.backlog(0), 500U);
  EXPECT_EQ(player.connection.backlog(3), 500U);
  EXPECT_THROW(std::ignore = player.connection.backlog(4), std::invalid_argument);
  EXPECT_THROW(player.connection.set_priority(4, 1), std::invalid_argument);
}

TEST_P(ChannelBacklogs, GroupsAndBroadcastsCountForTheirOwnChannels) {
  const Player& player = join();
  const std::vector<Connection> both{player.connection, join().connection};
  const Group zone = game().make_group();
  for (const Connection& member : both) zone.add(member);
  const auto backlogs = [&] {
    return std::vector{player.connection.backlog(0), player.connection.backlog(1),
                       player.connection.backlog(2)};
  };
  player.wire->accept(false);
  zone.send(bytes_of(kilobyte), second_channel);
  player.send("own", {.channel = 2});
  zone.send(bytes_of("a"));
  zone.send(bytes_of(kilobyte), second_channel);
  player.send("own", {.channel = 2});
  zone.send(bytes_of("b"));
  EXPECT_THAT(backlogs(), ElementsAre(4, 2000, 8));
  game().broadcast(both, bytes_of(kilobyte), second_channel);
  tick();
  EXPECT_THAT(backlogs(), ElementsAre(4, 3000, 8));
  player.wire->accept_only(SIZE_MAX, 1);
  settle();
  EXPECT_THAT(backlogs(), ElementsAre(0, 3000, 0));
  player.wire->accept(true);
  settle();
  EXPECT_THAT(backlogs(), ElementsAre(0, 0, 0));
}

TEST_P(ChannelBacklogs, ALimitOfTheWholeConnectionGivesNoWritableEventUntilItHasRoom) {
  use_small_watermarks(config);
  config.limits.send_bytes = 10'000;
  config.limits.on_send_overflow = SendOverflow::refuse;
  const Player& player = join();
  player.wire->accept_only(SIZE_MAX, 1);
  fill_channel(player, second_channel);
  EXPECT_EQ(player.send(kilobyte), SendResult::queued);
  EXPECT_EQ(player.send(kilobyte), SendResult::full);
  tick();
  EXPECT_EQ(player.connection.backlog(0), 0U);
  EXPECT_EQ(player.writable_events, 0U);
  player.wire->accept(true);
  settle();
  EXPECT_EQ(player.writable_events, 1U);
  EXPECT_EQ(player.send(kilobyte), SendResult::queued);
}

TEST_P(ChannelBacklogs, AHigherPriorityGoesFirstAndEqualOnesTakeTurns) {
  const Player& player = join();
  player.wire->accept(false);
  for (int round = 0; round < 2; ++round) {
    for (std::uint8_t channel = 0; channel < 4; ++channel) player.send("x", {.channel = channel});
  }
  player.connection.set_priority(3, 1);
  player.connection.set_priority(0, -1);
  tick();
  for (int frame = 0; frame < 8; ++frame, settle()) player.wire->accept_only(1);
  EXPECT_THAT(player.wire->log().channels, ElementsAre(3, 3, 1, 2, 1, 2, 0, 0));
}

TEST_P(UnsentBytes, CountAgainstTheWatermarksAndThoseInFlightOnlyAgainstTheLimit) {
  use_small_watermarks(config);
  config.limits.send_bytes = 100'000;
  const Player& player = join_actor();
  inlet_of(player).set_backlog(50'000);
  EXPECT_EQ(player.send("a", second_channel), SendResult::queued);
  tick();
  inlet_of(player).set_unsent(1, 8000);
  EXPECT_EQ(player.send("b", second_channel), SendResult::congested);
  EXPECT_EQ(player.send("c"), SendResult::queued);
  tick();
  inlet_of(player).set_unsent(1, 2001);
  settle();
  EXPECT_EQ(player.connection.backlog(1), 2001U);
  EXPECT_EQ(player.writable_events, 0U);
  inlet_of(player).set_unsent(1, 2000);
  clock.advance(10ms);
  settle();
  EXPECT_EQ(player.writable_events, 1U);

  inlet_of(player).set_backlog(97'500);
  EXPECT_EQ(fill_channel(player, {}), 3U);
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::send_overflow, "limits.send_bytes"));
}

TEST_P(UnsentBytes, OfChannelZeroCountForAllThatACipherPutsThere) {
  const auto end = std::make_shared<ActorWire>();
  wrap_next = [&](std::unique_ptr<Transport> wire) { return ActorWire::transport(end, std::move(wire)); };
  Player& player = open();
  player.encrypt();
  player.connection.activate();
  player.send("a", second_channel);
  tick();
  end->inlet().set_unsent(end->taken().at(0).channel, 300);
  EXPECT_EQ(player.connection.backlog(1), 300U);
}

}  // namespace
}  // namespace tickferry::test
