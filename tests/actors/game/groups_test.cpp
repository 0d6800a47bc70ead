#include <array>
#include <optional>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Groups);

Group group_of(Endpoint& game, std::initializer_list<const Player*> players) {
  Group group = game.make_group();
  for (const Player* player : players) EXPECT_TRUE(group.add(player->connection));
  return group;
}

TEST_P(Groups, AMemberGetsItsGroupsPacketsAndItsOwnAsOneBatchInCallOrder) {
  Player& both = join();
  Player& one = open();  // whose codec is still on the game thread
  const Group zone = group_of(game(), {&both, &one});
  const Group party = group_of(game(), {&both});
  both.send("own 1");
  EXPECT_EQ(zone.send(bytes_of("zone 1")), 2U);
  EXPECT_EQ(party.send(bytes_of("party")), 1U);
  both.send("own 2");
  zone.send(bytes_of("zone 2"));
  tick();
  EXPECT_THAT(both.heard(), ElementsAre("own 1", "zone 1", "party", "own 2", "zone 2"));
  EXPECT_THAT(one.heard(), ElementsAre("zone 1", "zone 2"));
  EXPECT_THAT(both.wire->frames(), SizeIs(1));
  const FlowSnapshot out = snapshot_of(both).out;
  EXPECT_EQ(out.packets, 5U);
  EXPECT_EQ(out.batch_bytes, 32U);
}

TEST_P(Groups, JoiningAndLeavingTakeEffectBetweenTwoSends) {
  Player& player = join();
  const Group zone = group_of(game(), {&join()});
  zone.send(bytes_of("before"));
  EXPECT_TRUE(zone.add(player.connection));
  EXPECT_FALSE(zone.add(player.connection));
  zone.send(bytes_of("in"));
  EXPECT_TRUE(zone.remove(player.connection));
  EXPECT_FALSE(zone.remove(player.connection));
  zone.send(bytes_of("out"));
  zone.add(player.connection);
  zone.send(bytes_of("back"));
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("in", "back"));
}

TEST_P(Groups, ACloseSendsWhatCameBeforeItAndEndsTheMembership) {
  Player& closed = join();
  Player& aborted = join();
  Player& gone = join();
  Player& stays = join();
  const Group zone = group_of(game(), {&closed, &aborted, &gone, &stays});
  zone.send(bytes_of("before"));
  closed.connection.close();
  aborted.connection.abort();
  gone.wire->hang_up();
  settle();
  EXPECT_EQ(zone.size(), 1U);
  EXPECT_EQ(zone.send(bytes_of("after")), 1U);
  EXPECT_FALSE(zone.add(closed.connection));
  tick();
  EXPECT_THAT(closed.heard(), ElementsAre("before"));
  EXPECT_THAT(aborted.heard(), IsEmpty());
  EXPECT_THAT(stays.heard(), ElementsAre("before", "after"));
}

TEST_P(Groups, OptionsCutAMembersBatchesAsTheyWouldItsOwn) {
  config.limits.cut_batch_packets = 3;
  config.limits.cut_batch_bytes = 2500;
  Player& member = open();
  Player& twin = open();
  const Group zone = group_of(game(), {&member});
  for (Player* player : {&member, &twin}) {
    player->compress();
    player->connection.activate();
  }
  const std::vector<std::pair<std::string, SendOptions>> sends{
      {"a", {}},
      {"b", {}},
      {"c", {}},
      {"d", {}},
      {"e", {.reliability = Reliability::unreliable}},
      {kilobyte, {.compressible = false}},
      {kilobyte, {.compressible = false}},
      {kilobyte, {}}};
  for (const auto& [packet, options] : sends) {
    zone.send(bytes_of(packet), options);
    twin.send(packet, options);
  }
  tick();
  EXPECT_THAT(twin.wire->frames(), SizeIs(5));
  EXPECT_EQ(member.wire->frames(), twin.wire->frames());
  EXPECT_EQ(member.wire->log().reliabilities, twin.wire->log().reliabilities);
}

// The twin is sent the same packets directly, and must get the same answers at the same packet.
TEST_P(Groups, WatermarksAndLimitsHoldAsForSend) {
  config.limits.low_watermark = 2000;
  config.limits.high_watermark = 20'000;
  config.limits.send_bytes = 30'000;
  config.limits.on_send_overflow = SendOverflow::refuse;
  Player& member = join();
  Player& twin = join();
  Player& quick = join();
  const Group zone = group_of(game(), {&member, &quick});
  for (const Player* player : {&member, &twin}) player->wire->accept(false);
  std::set<SendResult> results;
  for (int step = 0; step < 400; ++step) {
    const std::string packet = noise(90, static_cast<unsigned>(step));
    ASSERT_EQ(zone.send(bytes_of(packet)), twin.send(packet) == SendResult::full ? 1U : 2U) << step;
    const SendResult result = twin.send("own");
    ASSERT_EQ(member.send("own"), result) << step;
    results.insert(result);
    if (step % 7 == 0) tick();
  }
  EXPECT_THAT(results, ElementsAre(SendResult::queued, SendResult::congested, SendResult::full));
  for (const Player* player : {&member, &twin}) player->wire->accept(true);
  tick();
  EXPECT_EQ(member.heard(), twin.heard());
  EXPECT_EQ(member.writable_events, 1U);
  EXPECT_THAT(quick.heard(), SizeIs(400));
}

TEST_P(Groups, WhatTheLogHoldsForAMemberCountsTowardsItsWatermark) {
  config.limits.low_watermark = 0;
  config.limits.high_watermark = 20'000;
  Player& member = join();
  const Group zone = group_of(game(), {&member});
  member.send(std::string(19'000, 'x'));  // so that its next batch starts with room for all
  tick();
  member.wire->accept(false);
  for (int sent = 0; sent < 4; ++sent) zone.send(bytes_of(kilobyte));
  for (int sent = 4; sent < 20; ++sent) ASSERT_EQ(member.send(kilobyte), SendResult::queued);
  EXPECT_EQ(member.send("!"), SendResult::congested);
}

TEST_P(Groups, AMemberThatStopsReadingIsClosedAndTheRestGoOn) {
  config.limits.low_watermark = 1000;
  config.limits.high_watermark = config.limits.send_bytes = 40'000;
  Player& stuck = join();
  Player& quick = join();
  const Group zone = group_of(game(), {&stuck, &quick});
  stuck.wire->accept(false);
  for (int sent = 0; sent < 41; ++sent) {
    ASSERT_EQ(zone.send(bytes_of(kilobyte)), sent < 40 ? 2U : 1U) << sent;
    if (sent % 5 == 0) tick();
  }
  settle();
  EXPECT_THAT(stuck.closes, ClosedAs(Cause::send_overflow, "limits.send_bytes = 40000"));
  EXPECT_THAT(quick.heard(), SizeIs(41));
}

TEST_P(Groups, HookedPacketsMakeNoMoreBatchesThanDirectSends) {
  config.limits.send_batches = 16;
  Player& first = join();
  const Group zone = group_of(game(), {&first, &join()});
  game().add_send_hook([](const Connection& /*to*/, PacketEvent& /*event*/) {});
  first.wire->accept(false);
  for (int sent = 0; sent < 100; ++sent) ASSERT_EQ(zone.send(bytes_of(kilobyte)), 2U);
  first.wire->accept(true);
  tick();
  EXPECT_THAT(first.wire->frames(), SizeIs(1));
}

TEST(GroupsInline, WhatATransportDoesDuringASendComesAfterItsPacket) {
  for (const int action : {0, 1, 2}) {
    Rig rig{no_workers};
    rig.config.limits.low_watermark = 0;
    rig.config.limits.high_watermark = 6000;  // so that the log takes one of these packets, and not two
    rig.config.limits.cut_batch_bytes = 1500;
    Player& first = rig.join();
    Player& second = rig.join();
    const Group zone = group_of(rig.game(), {&first});
    first.send(kilobyte);
    zone.send(bytes_of(kilobyte));
    second.send("before");
    if (action != 2) zone.add(second.connection);
    first.wire->on_send([&, done = false]() mutable {
      if (std::exchange(done, true)) return;
      if (action == 0) second.send("after");
      if (action == 1) zone.remove(second.connection);
      if (action == 2) zone.add(second.connection);
    });
    zone.send(bytes_of(kilobyte));
    rig.tick();
    const std::array<Texts, 3> expected{{{"before", kilobyte, "after"}, {"before", kilobyte}, {"before"}}};
    EXPECT_EQ(second.heard(), expected.at(static_cast<std::size_t>(action))) << action;
  }
}

TEST_P(Groups, APacketBeyondMaxBatchGoesToNobody) {
  config.limits.max_batch = 1000;
  Player& player = join();
  const Group zone = group_of(game(), {&player});
  EXPECT_EQ(zone.send(bytes_of(kilobyte + "!")), 0U);
  EXPECT_EQ(zone.send(bytes_of(kilobyte)), 1U);
  EXPECT_THROW(zone.send({}), std::invalid_argument);
  tick();
  EXPECT_THAT(player.heard(), ElementsAre(kilobyte));
}

TEST_P(Groups, AHookSeesItsPacketsOnceForEachMemberAndMayChangeTheGroup) {
  Player& first = join();
  Player& second = join();
  std::optional<Group> zone = group_of(game(), {&first, &second});
  std::vector<ConnectionId> seen;
  game().add_send_hook_for({'h'}, [&](const Connection& to, PacketEvent& event) {
    seen.push_back(to.id());
    if (to != first.connection) return;
    event.cancel();
    zone->send(bytes_of("later"));
    zone.reset();
  });
  zone->send(bytes_of("plain"));
  EXPECT_EQ(zone->send(bytes_of("hooked")), 1U);
  tick();
  EXPECT_THAT(seen, ElementsAre(first.connection.id(), second.connection.id()));
  EXPECT_THAT(first.heard(), ElementsAre("plain", "later"));
  EXPECT_THAT(second.heard(), ElementsAre("plain", "hooked", "later"));
}

TEST_P(Groups, AnUrgentFlushAndASwitchKeepTheirPlaceAmongGroupPackets) {
  Player& player = join();
  const Group zone = group_of(game(), {&player});
  zone.send(bytes_of("plain"));
  player.connection.enable_encryption(key_one, Direction::outbound);
  zone.send(bytes_of("secret"));
  std::optional<bool> sent;
  player.connection.flush([&](bool result) { sent = result; });
  settle();
  EXPECT_EQ(sent, true);
  const Texts frames = player.wire->frames();
  ASSERT_THAT(frames, SizeIs(2));
  EXPECT_THAT(player.remote.decode(frames[0]), ElementsAre("plain"));
  player.remote.chain.enable_encryption(Cipher::bedrock_ctr, key_one);
  EXPECT_THAT(player.remote.decode(frames[1]), ElementsAre("secret"));
}

TEST_P(Groups, AStuckLoopStillReadsWhatWasLoggedForIt) {
  config.limits.low_watermark = 0;
  config.limits.high_watermark = 40'000;  // so that the log goes through many blocks
  Player& player = join();
  const Group zone = group_of(game(), {&player});
  const Player& bystander = open();
  const Group other = group_of(game(), {&bystander});
  hold_worker();
  player.send("own");
  for (int sent = 0; sent < 1500; ++sent) {  // so that the log is not in the memory of that open batch
    bystander.send(kilobyte);
    bystander.connection.flush();
  }
  zone.send(bytes_of("must last"));
  for (int sent = 0; sent < 2500; ++sent) {
    if (sent % 10 == 0) game().flush();
    ASSERT_EQ(other.send(bytes_of(kilobyte)), 1U);
  }
  release();
  settle();
  EXPECT_THAT(player.heard(), ElementsAre("own", "must last"));
}

TEST_P(Groups, AShutdownSendsOrReportsWhatTheGroupWasSent) {
  Player& player = join();
  const Group zone = group_of(game(), {&player});
  zone.send(bytes_of("last words"));
  std::thread{[&] { EXPECT_EQ(runtime().shutdown(30s).unsent_open_batches, 1U); }}.join();
  settle();
  EXPECT_EQ(zone.send(bytes_of("too late")), 0U);
}

TEST_P(Groups, MisuseIsNamedAndAHandleOutlivesItsRuntime) {
  config.sites = {{"main", {}}, {"nether", {}}};
  Player& player = join();
  Group zone = group_of(game(), {&player});
  const Group elsewhere = runtime().endpoint("nether").make_group();
  EXPECT_THAT([&] { elsewhere.add(player.connection); },
              testing::ThrowsMessage<std::invalid_argument>(
                  HasSubstr("of site nether cannot take a connection of site main")));
  std::thread{[&, dropped_here = group_of(game(), {&player})] {
    EXPECT_THROW(zone.send(bytes_of("x")), std::logic_error);
    EXPECT_THROW(zone.remove(player.connection), std::logic_error);
  }}.join();
  zone.send(bytes_of("goodbye"));
  destroy_runtime();
  EXPECT_THAT(player.heard(), ElementsAre("goodbye"));
  for (const Group& dead : {zone, Group{}}) {
    EXPECT_EQ(dead.send(bytes_of("x")) + dead.size(), 0U);
    EXPECT_FALSE(dead.add(player.connection) || dead.remove(player.connection));
  }
}

}  // namespace
}  // namespace tickferry::test
