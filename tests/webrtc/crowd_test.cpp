// Many players at once.
#include <bitset>
#include <iostream>
#include <list>

#include "webrtc/rig.hpp"

namespace tickferry::test::webrtc {
namespace {

TEST(WebRtcCrowd, AnIdleConnectionTakesAtMost100KiB) {
  constexpr std::size_t count = 50;
  Server game{{}, {.timeout = 1min}};
  const auto visit = [&](std::size_t echoes) {
    Caller caller = game.join();
    game.echoes = true;
    for (std::size_t sent = 1; sent <= echoes; ++sent) {
      caller.say(std::string{"\x00\x01\xff\xa0\x9c\x01", 6} + noise(20'000));
      ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == 3 * sent; }, caller));
    }
    game.echoes = false;
    caller.say({"\x00\x01\xff\x01!", 5});  // which acknowledges the echo
    ASSERT_TRUE(game.until([&] { return game.events.size() == echoes + 1; }, caller));
    game.events.clear();
  };
  visit(150);  // fills the site's pools of buffers, which all connections share
  const std::size_t before = heap_in_use();
  for (std::size_t index = 0; index < count; ++index) visit(1);
  const std::size_t each = (heap_in_use() - std::min(before, heap_in_use())) / count;
  std::cout << "an idle connection takes " << each << " bytes\n";
  EXPECT_TRUE(game.closes.empty());
  EXPECT_LE(each, 100U << 10U);
}

/// Its packets differ from all others, and it checks each echo.
struct Player {
  Player(std::uint16_t port, std::uint32_t its_number)
      : number{its_number},
        caller{port, {.setup = number % 2 == 0 ? "active" : "passive", .loss = 0.05, .seed = number}} {}

  [[nodiscard]] std::string packet(char kind, std::uint32_t index) const {
    return kind + (static_cast<char>(index) +
                   noise((index * 97 + number) % (kind == 'r' ? 2500 : 900), (number * 1000) + index + 1));
  }

  /// False once it has left.
  bool play(std::uint32_t packets) {
    caller.tick();
    if (!caller.is_open()) return true;
    for (const std::string& echo : std::exchange(caller.received["reliable"], {}))
      EXPECT_TRUE(echo == packet('r', echoed++));
    for (const std::string& echo : std::exchange(caller.received["unreliable"], {})) {
      const auto index = static_cast<std::uint8_t>(echo.at(1));
      EXPECT_TRUE(echo == packet('u', index));
      EXPECT_FALSE(seen.test(index));
      seen.set(index);
    }
    if (sent < packets && sent < echoed + 4) {
      caller.say(packet('r', sent));
      caller.send("unreliable", bytes_of(packet('u', sent++)), Delivery::unordered_once);
    }
    return echoed < packets;
  }

  std::uint32_t number;
  Caller caller;
  std::uint32_t sent = 0;
  std::uint32_t echoed = 0;
  std::bitset<256> seen;
};

TEST(WebRtcCrowd, PlayersExchangeCheckedPacketsAtFivePercentLossWithChurn) {
  constexpr std::uint32_t at_once = TICKFERRY_CROWD;
  constexpr std::uint32_t in_all = at_once * 7 / 5;
  constexpr std::uint32_t packets = 12;
  Server game{Config::parse("limits = {handshake_timeout = '4 min', close_timeout = '4 min'}"),
              {.format = Format::raw, .timeout = 4min}};
  game.endpoint.on_packet([](const Connection& from, Packet packet) {
    if (text_of(packet.bytes()) == "kick me") return from.close({.code = 1});
    from.send(packet.bytes(), {.reliability = packet.type() == 'r' ? Reliability::reliable_ordered
                                                                   : Reliability::unreliable});
  });

  std::list<Player> players;
  std::list<Player> leaving;
  std::uint32_t joined = 0;
  std::size_t unreliable_echoes = 0;
  std::size_t most_open = 0;
  const auto round = [&] {
    for (int step = 0; step < 20 && players.size() < at_once && joined < in_all; ++step)
      players.emplace_back(game.door.port(), ++joined);
    game.tick();
    most_open = std::max(most_open, game.players.size() - game.closes.size());
    for (auto next = players.begin(); next != players.end();) {
      const auto each = next++;
      if (each->play(packets) || most_open < at_once) continue;
      unreliable_echoes += each->seen.count();
      each->number % 3 == 0 ? each->caller.say("kick me") : each->caller.close("reliable");
      leaving.splice(leaving.end(), players, each);
    }
    for (Player& each : leaving) each.caller.tick();
  };
  while (game.closes.size() < in_all) {
    const std::size_t before = game.players.size() + game.closes.size();
    ASSERT_TRUE(eventually([&] { return round(), game.players.size() + game.closes.size() > before; }))
        << game.players.size() << " have joined, and " << game.closes.size() << " left";
  }
  EXPECT_TRUE(players.empty());
  EXPECT_GE(most_open, at_once);
  EXPECT_EQ(game.refused(), 0U);
  EXPECT_THAT(game.closes, testing::Each(testing::Property(&CloseReason::is_fault, false)));
  std::cout << unreliable_echoes << " of " << in_all * packets << " unreliable packets came back\n";
  EXPECT_GT(unreliable_echoes, in_all * packets / 2);
  EXPECT_LT(unreliable_echoes, in_all * packets * 97 / 100);
}

}  // namespace
}  // namespace tickferry::test::webrtc
