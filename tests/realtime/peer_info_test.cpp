#include <cmath>
#include <future>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(PeerInfo);

TEST_P(PeerInfo, AHostsTransportSuppliesItAndAnyThreadReadsIt) {
  EXPECT_EQ(Connection{}.info().address, "");
  const Player& player = open({}, "203.0.113.7:5000");
  EXPECT_EQ(player.connection.info().rtt, Duration::zero());
  player.wire->inlet()->set_quality(0.05, 0.25);
  const ConnectionInfo info = std::async(std::launch::async, [&] { return player.connection.info(); }).get();
  EXPECT_EQ(info.address, "203.0.113.7:5000");
  EXPECT_EQ(info.rtt, 50ms);
  EXPECT_EQ(info.loss, 0.25);
  EXPECT_DOUBLE_EQ(snapshot_of(player).rtt_seconds, 0.05);
  EXPECT_EQ(snapshot_of(player).loss, 0.25);

  player.wire->inlet()->set_quality(NAN, 7);
  EXPECT_EQ(player.connection.info().rtt, Duration::zero());
  EXPECT_EQ(player.connection.info().loss, 1);
  destroy_runtime();
  EXPECT_EQ(player.connection.info().address, "203.0.113.7:5000");
}

TEST_P(PeerInfo, TheInspectorShowsAddressesOnlyIfConfiguredTo) {
  for (const bool shown : {false, true}) {
    Rig rig{mode};
    rig.config.inspector.show_addresses = shown;
    const Player& player = rig.open({}, "203.0.113.7:5000");
    EXPECT_EQ(rig.snapshot_of(player).address, shown ? "203.0.113.7:5000" : "");
    player.wire->hang_up("203.0.113.7:5000 was silent");
    rig.tick();
    EXPECT_EQ(rig.runtime().snapshot().recent_closes.at(0).detail,
              shown ? "203.0.113.7:5000 was silent" : "the peer was silent");
    EXPECT_THAT(player.closes, ClosedAs(Cause::transport_error, "203.0.113.7"));
  }
}

TEST_P(PeerInfo, ASettingLimitsTheConnectionsOfOneHost) {
  config.limits.max_connections_per_address = 2;
  for (const std::string host : {"203.0.113.7", "[2001:db8::7]"}) {
    const Player& first = open({}, host + ":1");
    EXPECT_TRUE(open({}, host + ":2").connection.is_open());
    const Player& third = open({}, host + ":3");
    EXPECT_TRUE(open({.side = Side::client}, host + ":4").connection.is_open());
    first.connection.close();
    tick();
    EXPECT_THAT(third.closes,
                ClosedAs(Cause::too_many_connections, "limits.max_connections_per_address = 2"));
    EXPECT_TRUE(open({}, host + ":5").connection.is_open());
    EXPECT_FALSE(open({}, host + ":6").connection.is_open());
  }
  for (int count = 0; count < 3; ++count) EXPECT_TRUE(open().connection.is_open());
}

TICKFERRY_IN_EVERY_MODE(OwnRates);

TEST_P(OwnRates, LetOneConnectionDownload64MiB) {
  Player& upstream = join();
  Player& stranger = join();
  upstream.connection.set_rate_limits({.byte_rate = 0});
  std::size_t received = 0;
  game().on_packet([&](const Connection& from, Packet packet) {
    received += from == upstream.connection ? packet.bytes().size() : 0;
  });
  const std::string frame = upstream.remote.encode({std::string(Limits::MiB, 'd')});
  for (int count = 0; count < 64; ++count) {
    for (const Player* player : {&upstream, &stranger}) player->wire->feed(frame);
    tick();
  }
  EXPECT_EQ(received, 64 * Limits::MiB);
  EXPECT_THAT(upstream.closes, IsEmpty());
  EXPECT_THAT(stranger.closes, ClosedAs(Cause::rate_limited, "limits.byte_rate"));
}

TEST_P(OwnRates, CanBeTighterAndLeaveTheOtherRateAsItWas) {
  Player& player = join();
  player.connection.set_rate_limits({.packet_rate = 1});
  player.connection.set_rate_limits({.byte_rate = 0});
  tick();
  player.say_each(6, "a");
  tick();
  EXPECT_THAT(player.packets, SizeIs(5));
  EXPECT_THAT(player.closes, ClosedAs(Cause::rate_limited, "this connection's packet_rate = 1 a second"));
}

}  // namespace
}  // namespace tickferry::test
