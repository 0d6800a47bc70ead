// What a host attaches to a connection, and what it reads off a packet or a send's result.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Values);

struct Avatar {
  std::string name;
  std::shared_ptr<int> life{};
  Connection own{};  // a cycle, which the connection's end must break
};

TEST_P(Values, LastThroughTheCloseHandlerAndNoLonger) {
  const auto life = std::make_shared<int>();
  const Player& player = join();
  const Connection& connection = player.connection;
  EXPECT_EQ(connection.get<Avatar>(), nullptr);
  const Avatar& avatar = connection.emplace<Avatar>("Steve", life, connection);
  connection.emplace<int>(7);
  EXPECT_EQ(Connection{connection}.get<Avatar>(), &avatar);
  EXPECT_EQ(*connection.get<int>(), 7);
  EXPECT_EQ(join().connection.get<Avatar>(), nullptr);

  std::string last_seen;
  on_close = [&](Player& gone) { last_seen = gone.connection.get<Avatar>()->name; };
  player.wire->hang_up();
  settle();
  EXPECT_EQ(last_seen, "Steve");
  EXPECT_EQ(connection.get<Avatar>(), nullptr);
  EXPECT_EQ(life.use_count(), 1);
}

TEST_P(Values, AreReplacedByTypeAndEndWithTheRuntime) {
  const auto first = std::make_shared<int>();
  const auto second = std::make_shared<int>();
  const Connection connection = join().connection;
  connection.emplace<Avatar>("first", first);
  connection.emplace<Avatar>("second", second, connection);
  EXPECT_EQ(first.use_count(), 1);
  EXPECT_EQ(connection.get<Avatar>()->name, "second");
  std::thread{[&] { EXPECT_THROW((void)connection.get<Avatar>(), std::logic_error); }}.join();
  destroy_runtime();
  EXPECT_EQ(second.use_count(), 1);
  for (const Connection& dead : {connection, Connection{}}) {
    EXPECT_EQ(dead.get<Avatar>(), nullptr);
    EXPECT_THROW(dead.emplace<int>(), std::logic_error);
  }
}

TEST_P(Values, OneThatComesAfterThePeerHasLeftLastsUntilTheNextDrain) {
  const auto life = std::make_shared<int>();
  const Player& player = join();
  player.wire->hang_up();
  settle();
  EXPECT_EQ(player.connection.emplace<Avatar>("late", life, player.connection).name, "late");
  EXPECT_EQ(player.connection.get<Avatar>(), nullptr);
  EXPECT_EQ(life.use_count(), 2);
  game().drain();
  EXPECT_EQ(life.use_count(), 1);
}

TEST_P(Values, OneThatTheCloseHandlerMakesDoesNotStayForGood) {
  const auto life = std::make_shared<int>();
  on_close = [&](Player& gone) { gone.connection.emplace<Avatar>("late", life); };
  join().wire->hang_up();
  settle();
  EXPECT_EQ(life.use_count(), 1);
}

TEST_P(Values, MoveWithTheirConnection) {
  config.sites = {{"main", {}}, {"east", {}}};
  const Connection connection = join().connection;
  connection.emplace<Avatar>("Alex");
  std::string arrived;
  Endpoint& east = runtime().endpoint("east");
  connection.move_to(east, [&](const Connection& here) { arrived = here.get<Avatar>()->name; });
  east.drain();
  EXPECT_EQ(arrived, "Alex");
  connection.move_to(game());
}

TEST_P(Values, APacketKnowsItsTypeAndItsChannelHoweverItIsDelivered) {
  traits.polled = false;
  Player& player = join();
  std::vector<std::pair<int, int>> seen;
  const auto say_on = [&](std::uint8_t channel, const std::string& packet) {
    player.wire->inlet()->feed_on(channel, bytes_of(player.remote.encode({packet})),
                                  Reliability::reliable_ordered);
  };
  on_packet = [&](Player&, Packet packet) { seen.emplace_back(packet.type(), packet.channel()); };
  game().add_receive_hook_for({'r'}, [](const Connection&, PacketEvent& event) { event.replace({'s'}); });
  for (std::uint8_t channel = 0; channel < 6; ++channel) say_on(channel, channel == 5 ? "r" : "\x90\x01");
  settle();  // the last two wait for a turn
  game().on_packet({});
  say_on(3, "p");
  settle();
  const Packet pulled = player.connection.receive().packet;
  seen.emplace_back(pulled.type(), pulled.channel());
  EXPECT_EQ(seen, (decltype(seen){{144, 0}, {144, 1}, {144, 2}, {144, 3}, {144, 4}, {'s', 5}, {'p', 3}}));
}

TEST_P(Values, ANativeFrameCarriesItsChannelOverATransportThatHasNone) {
  Player& player =
      open({.codec = CodecOptions{.format = Format::native, .cipher = Cipher::aes_gcm_datagram}});
  player.encrypt(key_one, Cipher::aes_gcm_datagram);
  player.connection.activate();
  std::optional<Packet> seen;
  on_packet = [&](Player&, Packet packet) { seen = packet; };
  player.remote.chain.send(bytes_of("\x90\x01"), {.channel = 2});
  player.say({});
  settle();
  EXPECT_EQ(seen.value_or(Packet{}).channel(), 2);
  EXPECT_EQ(seen.value_or(Packet{}).type(), 0x90);
}

TEST(SendResults, SayWhetherThePacketIsQueuedAndHaveNames) {
  std::string queued;
  std::string others;
  for (int value = 0; value <= static_cast<int>(SendResult::closed); ++value) {
    const auto result = static_cast<SendResult>(value);
    (is_queued(result) ? queued : others).append(to_string(result)).append(" ");
  }
  EXPECT_EQ(queued, "queued congested ");
  EXPECT_EQ(others, "cancelled full too_large closed ");
}

}  // namespace
}  // namespace tickferry::test
