// Outages, new addresses and priorities, under real QUIC in simulated time.
#include <map>
#include <set>

#include "quic/traffic.hpp"

namespace tickferry::test::quic {
namespace {

constexpr LinkSimulation phone{.loss = 0.02, .delay = 30ms, .rate = 5 * mbit};

/// Each end sends numbered frames in every tick: a reliable one, and a tracked one that is not.
struct QuicPath : testing::Test {
  void play(Duration span) {
    for (const TimePoint until = world.now + span; world.now < until; world.run_for(16ms)) {
      ++sent;
      for (Simulation::End* end : {&world.server, &world.client}) {
        end->send(numbered(sent, 900), Reliability::reliable_ordered, 1);
        end->send(numbered(sent, 100 + (sent % 5 * 700)), Reliability::unreliable_sequenced, 0, sent);
      }
    }
  }
  void expect_nothing_lost_and_true_receipts() {
    ASSERT_TRUE(
        world.run_until([&] { return world.server.sender.is_done() && world.client.sender.is_done(); }));
    world.run_for(3s);
    for (const auto& [from, to] :
         {std::pair{&world.server, &world.client}, std::pair{&world.client, &world.server}}) {
      EXPECT_FALSE(from->peer->end().has_value());
      EXPECT_LE(from->largest + 48, 1280U);
      std::uint64_t reliable = 0;
      std::set<std::uint64_t> delivered;
      for (const auto& [channel, bytes] : to->frames) {
        if (channel == 0) delivered.insert(number_in(bytes));
        ASSERT_EQ(bytes, numbered(channel == 1 ? ++reliable : number_in(bytes), bytes.size()));
      }
      EXPECT_EQ(reliable, sent);
      std::map<std::uint64_t, bool> verdicts;
      for (const auto& [number, arrived] : from->sender.verdicts) {
        EXPECT_TRUE(verdicts.emplace(number, arrived).second) << number;
        EXPECT_TRUE(!arrived || delivered.contains(number)) << number;
      }
      EXPECT_EQ(verdicts.size(), sent);
      // It has come back to life.
      EXPECT_GT(std::count_if(verdicts.upper_bound(sent - 60), verdicts.end(),
                              [](const auto& each) { return each.second; }),
                45);
    }
  }
  void darken(bool server, bool client) { world.server.dark = server, world.client.dark = client; }

  Simulation world{phone};
  std::uint64_t sent = 0;
};

TEST_F(QuicPath, AnOutageOfFifteenSecondsLosesNoReliableFrameAndNoVerdict) {
  for (const auto& [server, client] : {std::pair{true, true}, {true, false}, {false, true}}) {
    play(1s);
    darken(server, client);
    play(15s);
    darken(false, false);
    play(5s);
  }
  expect_nothing_lost_and_true_receipts();
}

TEST_F(QuicPath, ANewPortOrAddressLosesNothingAlsoAfterAnOutage) {
  play(1s);
  world.client_address = SocketAddress::parse("127.0.0.2", 5001);
  play(1s);
  world.client_address = SocketAddress::parse("127.0.0.3", 6000);
  play(1s);
  darken(true, true);
  play(15s);
  world.client_address = SocketAddress::parse("127.0.0.4", 7000);
  darken(false, false);
  play(5s);
  expect_nothing_lost_and_true_receipts();
}

TEST_F(QuicPath, AClientThatOnlyListensIsFoundAtItsNewAddressWithinASecond) {
  const Traffic snapshots{.download = false};
  (void)snapshots.run(world, 2);
  world.client_address = SocketAddress::parse("127.0.0.3", 6000);
  EXPECT_GT(snapshots.run(world, 10).arrived, 88);
}

TEST_F(QuicPath, AnIdleConnectionLastsAndADeadOneEnds) {
  world.run_for(5min);
  darken(true, true);
  world.run_for(25s);
  ASSERT_FALSE(world.server.peer->end() || world.client.peer->end());
  world.run_for(10s);
  for (const Simulation::End* end : {&world.server, &world.client})
    EXPECT_THAT(end->peer->end().value_or(CloseReason{}).detail, testing::HasSubstr("timed out"));
}

TEST_F(QuicPath, ACloseThatIsLostIsSaidAgain) {
  darken(true, false);
  world.server.peer->close({}, {7, "bye"}, world.now);
  darken(false, false);
  world.server.due = world.now;
  ASSERT_TRUE(world.run_until([&] { return world.client.peer->end().has_value(); }, 2s));
  EXPECT_EQ(world.client.peer->end(), (CloseReason{Cause::remote_close, "bye", 7}));
}

TEST_F(QuicPath, ACloseIsSaidWhileANewAddressIsBeingChecked) {
  world.run_for(1s);
  world.client_address = SocketAddress::parse("127.0.0.3", 6000);
  world.client.send(bytes_of("moved"), Reliability::reliable_ordered);
  world.server.on_frame = [&](std::uint8_t, ByteView) {
    world.server.send(Bytes(5000), Reliability::reliable_ordered);
  };
  world.run_for(10ms);
  darken(false, true);  // so the check stays open, and the answer uses up what may be sent meanwhile
  world.run_for(100ms);
  world.server.peer->close({Cause::local_close}, {9, "kicked"}, world.now);
  ASSERT_TRUE(world.run_until([&] { return world.client.peer->end().has_value(); }));
  EXPECT_EQ(world.client.peer->end(), (CloseReason{Cause::remote_close, "kicked", 9}));
}

TEST_F(QuicPath, AHigherPriorityGoesFirstAndEqualOnesShare) {
  world.server.sender.set_priority(3, 1);
  for (std::uint8_t channel = 1; channel <= 3; ++channel) {
    for (std::uint64_t number = 0; number < 100; ++number)
      world.server.send(numbered(number, 4000), Reliability::reliable_ordered, channel);
  }
  std::map<int, int> counts;
  world.client.on_frame = [&](std::uint8_t channel, ByteView /*bytes*/) { ++counts[channel]; };
  ASSERT_TRUE(world.run_until([&] { return counts[3] == 100; }));
  EXPECT_LT(counts[1] + counts[2], 30);
  ASSERT_TRUE(world.run_until([&] { return counts[1] == 100; }));
  EXPECT_GT(counts[2], 70);
}

}  // namespace
}  // namespace tickferry::test::quic
