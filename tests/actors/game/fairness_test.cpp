// What one connection can cost the others, and a drain beyond its budget. Time passes only in handlers.
#include <map>
#include <random>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Fairness);

/// What a noisy peer sends in a tick.
struct Noise {
  std::size_t batches;
  std::size_t packets;  // in each batch
  std::size_t size;
  Duration cost;  // of each packet
};

/// Returns the most drains that a quiet connection's packet took to be delivered.
int longest_wait(Mode mode, const std::function<Noise()>& next_noise) {
  Rig rig{mode};
  rig.config.limits.packet_rate = rig.config.limits.byte_rate = 0;
  Player& noisy = rig.join();
  std::vector<Player*> quiet;
  while (quiet.size() < 5) quiet.push_back(&rig.join());
  rig.settle();

  constexpr int ticks = 12;
  int drain = 0;
  int longest = 0;
  int heard = 0;
  rig.on_packet = [&](Player& player, Packet /*packet*/) {
    const long number = std::stol(player.packets.back());
    if (&player == &noisy) return rig.clock.advance(Duration{number});
    rig.clock.advance(30us);
    longest = std::max(longest, drain - static_cast<int>(number) + 1);
    ++heard;
  };
  for (; drain < ticks + 3; ++drain) {
    const Noise noise = next_noise();
    std::string packet = std::to_string(noise.cost.count());
    packet.resize(std::max(noise.size, packet.size()), ' ');
    for (std::size_t batch = 0; batch < noise.batches; ++batch) noisy.say(Texts(noise.packets, packet));
    rig.pump();
    for (Player* player : quiet) player->say_each(drain < ticks ? 2 : 0, std::to_string(drain));
    rig.pump();
    rig.game().drain(2ms);
  }
  EXPECT_TRUE(noisy.connection.is_open());
  EXPECT_FALSE(noisy.packets.empty());
  return heard == ticks * 5 * 2 ? longest : drain;
}

TEST_P(Fairness, AQuietPacketComesWithinThreeDrainsWhateverShapeTheNoiseHas) {
  for (const Noise& noise : {Noise{1, 400, 1, 10us}, Noise{200, 1, 1, 20us}, Noise{1, 1, 1, 5ms},
                             Noise{100, 1, 1, 5ms}, Noise{4, 1, 1, 1990us}, Noise{2, 50, 1000, 1ms}}) {
    EXPECT_LE(longest_wait(mode, [&] { return noise; }), 3)
        << noise.batches << " x " << noise.packets << " x " << noise.cost.count() << " ns";
  }
}

TEST_P(Fairness, AQuietPacketComesWithinThreeDrainsWhenTheNoiseKeepsChanging) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    std::minstd_rand random{seed};
    const auto one_of = [&](auto... values) {
      return std::array{values...}.at(random() % sizeof...(values));
    };
    const auto next = [&] {
      return Noise{one_of(1U, 1U, 1U, 2U, 5U), one_of(1U, 1U, 1U, 3U, 20U), one_of(1U, 1U, 9000U),
                   one_of(10us, 300us, 950us, 1700us, 1950us, 6000us)};
    };
    EXPECT_LE(longest_wait(mode, next), 3) << "seed " << seed;
  }
}

TEST_P(Fairness, TwoBacklogsShareTheTimeAndNotThePackets) {
  Player& cheap = join();
  Player& costly = join();
  on_packet = [&](Player& player, Packet /*packet*/) { clock.advance(&player == &cheap ? 10us : 500us); };
  for (Player* player : {&costly, &cheap}) player->say(Texts(3000, "x"));
  pump();
  for (int drain = 0; drain < 20; ++drain) {
    const TimePoint began = clock.now();
    game().drain(2ms);
    EXPECT_LT(clock.now() - began, 2ms + 500us);
  }
  EXPECT_NEAR(static_cast<double>(cheap.packets.size()), 2000, 200);
}

TEST_P(Fairness, AFloodOfLargeLoginsCostsADrainItsBudgetAndOneFrame) {
  for (int count = 0; count < 30; ++count) open().say({"cheap"});
  for (int count = 0; count < 20; ++count) open(with_peer([&] { clock.advance(5ms); })).say({"large login"});
  for (int drain = 1; drain <= 20; ++drain) {
    game().drain(2ms);
    EXPECT_EQ(clock.now(), TimePoint{drain * 5ms});
  }
}

TEST_P(Fairness, EndingAFlooderDecodesNoneOfItsBacklogInThatCall) {
  config.limits.decoded_batches = 1;
  const std::vector<std::function<void(Player&)>> endings{
      [](Player& player) { player.connection.abort(); }, [](Player& player) { player.connection.close(); },
      [](Player& player) {
        player.wire->on_send([] { throw std::runtime_error{"no route"}; });
        player.send("reply");
        player.connection.flush();
      }};
  for (const auto& end : endings) {
    const auto decoded = std::make_shared<std::atomic<int>>(0);
    Player& flooder = join(with_peer([decoded] { ++*decoded; }));
    settle();
    flooder.say_each(100, "x");
    pump();
    const int before = *decoded;
    end(flooder);
    await_workers();
    const bool failed = &end == &endings.back();
    EXPECT_EQ(*decoded - before, failed ? 1 : 0);  // the reply passes the peer too
    settle();
    EXPECT_THAT(flooder.packets, SizeIs(failed ? 100 : 0));
    EXPECT_THAT(flooder.closes, ClosedAs(failed ? Cause::transport_error : Cause::local_close));
  }
}

TEST_P(Fairness, EventsThatFallDueTogetherKeepToTheBudget) {
  std::vector<Player*> strangers;
  while (strangers.size() < 200) strangers.push_back(&open());
  Player& player = join();
  std::size_t callbacks = 0;
  for (int count = 0; count < 50; ++count)
    player.connection.flush([&](bool /*sent*/) { ++callbacks, clock.advance(1ms); });
  pump();
  game().drain(2ms);
  EXPECT_EQ(callbacks, 2U);
  settle();

  clock.advance(config.limits.handshake_timeout);
  game().drain(0ms);
  const auto still_open = [&] {
    return std::count_if(strangers.begin(), strangers.end(),
                         [](Player* each) { return each->connection.is_open(); });
  };
  EXPECT_THAT(still_open(), testing::AllOf(testing::Gt(100), testing::Lt(200)));
  settle();
  EXPECT_EQ(still_open(), 0);
}

TEST_P(Fairness, OnlyACongestedConnectionThatHasMadeRoomIsWorkForADrain) {
  std::vector<Player*> players;
  while (players.size() < 20) {
    Player& player = *players.emplace_back(&join());
    player.wire->inlet()->set_backlog(config.limits.high_watermark);
    EXPECT_EQ(player.send("more"), SendResult::congested);
  }
  tick();
  players[3]->wire->inlet()->set_backlog(config.limits.low_watermark + 1);
  players[7]->wire->inlet()->set_backlog(config.limits.low_watermark);
  EXPECT_EQ(game().drain().peak, 1U);
  for (const Player* player : players) EXPECT_EQ(player->writable_events, player == players[7] ? 1U : 0U);
}

TEST_P(Fairness, LargeBatchesKeepTheirPlaceAmongSmallOnes) {
  Player& first = join();
  Player& second = join();
  Texts all;
  for (unsigned seed = 1; seed <= 120; ++seed) {
    all.push_back(noise(seed % 5 == 0 ? 8180 + seed : seed % 2 * 8000 + 10, seed));
    for (Player* player : {&first, &second}) player->say({all.back()});
  }
  settle();
  EXPECT_TRUE(first.packets == all);
  EXPECT_TRUE(second.packets == all);
}

}  // namespace
}  // namespace tickferry::test
