// What a quic:// listener does with peers that do not play along.
#include "net/quic/door.hpp"

#include <list>

#include "quic/caller.hpp"
#include "support/system.hpp"
#include "tickferry/token.hpp"

namespace tickferry::test::quic {
namespace {

constexpr std::size_t stranger_window = 64 * Limits::KiB;

ListenOptions raw_door() { return {.identity = identity(), .format = Format::raw, .timeout = 5min}; }
ListenOptions guarded_door(const ScratchFolder& folder) {
  ListenOptions options = raw_door();
  options.token_key_file = folder.write("secret", std::string(40, 's'));
  options.audience = "eu1";
  return options;
}
ConnectOptions raw_player() {
  ConnectOptions options = by_key();
  options.format = Format::raw;
  return options;
}

bool is_retry(const Bytes& datagram) { return (datagram.at(0) & 0xf0U) == 0xf0U; }

Bytes answer_to(Caller& caller, ByteView datagram) {
  const std::size_t before = caller.answers().size();
  caller.send(datagram);
  return eventually([&] { return caller.answers().size() > before; }) ? caller.answers()[before] : Bytes{};
}

/// It asks again now and then, since a listener keeps nothing from which to repeat a Retry that is lost.
bool gets_retry(std::uint16_t port) {
  Caller caller{port};
  const Bytes first = caller.first_packet();
  int looks = 0;
  return eventually([&] {
           if (looks++ % 200 == 0) caller.send(first);
           return !caller.answers().empty();
         }) &&
         is_retry(caller.answers().front());
}

/// The listener answers this at once, and so has then read all before it.
Bytes of_another_version(Bytes packet) {
  std::fill_n(packet.begin() + 1, 4, 0x1a);
  return packet;
}

void log_in(Caller& caller, Server& game) {
  game.events.clear();
  caller.sender.add(bytes_of("login"), {}, {});
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2; }, game, caller));
}

TEST(QuicDoor, BeyondTheUnverifiedAFirstPacketGetsARetryAndNoMemoryAndAPlayerStillGetsIn) {
  Server game{{}, raw_door()};
  std::list<Caller> silent;  // they keep their ports, to which the listener goes on sending
  while (silent.size() < q::Door::most_unverified) {
    Caller& caller = silent.emplace_back(game.door.port());
    ASSERT_FALSE(is_retry(answer_to(caller, caller.first_packet())));
  }
  ASSERT_TRUE(gets_retry(game.door.port()));
  const std::size_t before = heap_in_use();
  for (int count = 0; count < 200; ++count) ASSERT_TRUE(gets_retry(game.door.port()));
  EXPECT_LT(heap_in_use(), before + (200 * sizeof(q::Link)));
  Player{{}, game.door.url(), raw_player()}.log_in(game);
}

TEST(QuicDoor, APeerThatTimesOutBeforeItsTokenGivesItsPlaceBack) {
  const ScratchFolder folder;
  const Server game{{}, guarded_door(folder)};
  std::list<Caller> silent;
  while (silent.size() < q::Door::most_unverified) {
    const Caller& caller = silent.emplace_back(game.door.port(), 100ms);
    ASSERT_TRUE(play_until([&] { return caller.peer().is_confirmed() || caller.peer().end(); }, caller));
  }
  int tries = 0;
  EXPECT_TRUE(eventually([&] { return ++tries % 50 == 0 && !gets_retry(game.door.port()); }));
}

TEST(QuicDoor, JunkAndShortAndTruncatedDatagramsChangeNothing) {
  Server game{{}, raw_door()};
  const Player player{{}, game.door.url(), raw_player()};
  player.log_in(game);
  Caller caller{game.door.port()};
  const Bytes first = caller.first_packet();
  std::uint32_t rounds = 0;
  for (std::size_t size = 1; size < 1200; size += size < 40 ? 1 : 61) {
    caller.send(ByteView{first}.first(size));
    caller.send(ByteView{of_another_version(first)}.first(size));
    caller.send(bytes_of(noise(size, ++rounds)));
    caller.send(bytes_of('@' + noise(1200 + (size / 2), rounds)));  // a packet of no connection's
    ASSERT_EQ(answer_to(caller, of_another_version(first)).at(4), 0);
  }
  Bytes damaged = first;
  damaged[200] ^= 1U;
  caller.send(damaged);

  Player{{}, game.door.url(), raw_player()}.log_in(game);
  EXPECT_EQ(caller.answers().size(), rounds);
  player.server.send(bytes_of("still here"));
  EXPECT_TRUE(
      play_until([&] { return game.events == std::vector<std::string>{"still here"}; }, game, player));
  EXPECT_EQ(game.players.size(), 2U);
  EXPECT_EQ(game.runtime.snapshot().listeners.at(0).refused, 0U);
}

TEST(QuicDoor, AnotherVersionIsToldOfVersionOne) {
  const Server game{{}, raw_door()};
  Caller caller{game.door.port()};
  const std::string ids = "08 0102030405060708 02 0a0b";
  for (const std::string version : {"1a2a3a4a", "6b3343cf", "ff00001d"}) {  // none, version 2, and a draft
    std::string packet = unhex(std::string{"d0"}.append(version).append(ids).append("00 4400"));
    packet.resize(1200);
    const Bytes answer = answer_to(caller, bytes_of(packet));
    EXPECT_GE(answer.at(0), 0x80);
    EXPECT_EQ(text_of(answer).substr(1), unhex("00000000 02 0a0b 08 0102030405060708 00000001"));
  }
}

TEST(QuicDoor, AnUnverifiedAddressGetsAtMostThreeTimesWhatItSent) {
  // The listener resends its answer for as long as it may, and then closes.
  auto game = std::make_unique<Server>(Config{}, raw_door());
  Caller caller{game->door.port()};
  const Bytes first = caller.first_packet();
  const auto received = [&] {
    std::size_t bytes = 0;
    for (const Bytes& answer : caller.answers()) bytes += answer.size();
    return bytes;
  };
  caller.send(first);
  ASSERT_TRUE(eventually([&] { return received() > 2 * first.size(); }));
  game.reset();
  EXPECT_LE(received(), 3 * first.size());
}

TEST(QuicDoor, ARefusalIsShorterThanThePacketThatItAnswers) {
  const Server game{{}, raw_door()};
  game.door.stop_accepting();
  Caller caller{game.door.port()};
  EXPECT_THAT(answer_to(caller, caller.first_packet()).size(),
              testing::AllOf(testing::Gt(0U), testing::Lt(200U)));
}

TEST(QuicDoor, UnfinishedFramesMeetTheTotalAndAnInnocentPlayerDoesNot) {
  Server game{Config::parse("limits.total_receive_bytes = '1 MiB'"), raw_door()};
  const Player innocent{{}, game.door.url(), raw_player()};
  innocent.log_in(game);
  Caller hoarder{game.door.port()};
  log_in(hoarder, game);
  game.events.clear();
  for (const std::uint8_t channel : Bytes{1, 2, 3}) hoarder.begin_frame(channel, 500'000, 499'999);
  const std::string packet = noise(200'000, 1);
  innocent.server.send(bytes_of(packet));
  ASSERT_TRUE(play_until([&] { return !game.closes.empty() && !game.events.empty() && hoarder.peer().end(); },
                         game, innocent, hoarder));
  EXPECT_THAT(game.closes, ElementsAre(ended_as(Cause::receive_overflow, "limits.total_receive_bytes")));
  EXPECT_EQ(hoarder.peer().end(), (CloseReason{Cause::remote_close, "receive_overflow"}));
  EXPECT_TRUE(game.events == std::vector{packet});
  EXPECT_TRUE(innocent.closes.empty());
}

TEST(QuicDoor, WhatAClosedPeerHeldNoLongerCounts) {
  Server game{Config::parse("limits.total_receive_bytes = '1 MiB'"), raw_door()};
  Caller player{game.door.port()};
  log_in(player, game);
  Caller hoarder{game.door.port()};
  log_in(hoarder, game);
  hoarder.begin_frame(1, 2'000'000, 1'999'999);
  ASSERT_TRUE(play_until([&] { return hoarder.peer().end().has_value(); }, game, player, hoarder));
  player.begin_frame(1, 700'000, 700'000);
  ASSERT_TRUE(play_until([&] { return game.events.size() == 3 || player.peer().end(); }, game, player));
  EXPECT_EQ(game.events.back().size(), 700'000U);
}

TEST(HeldBytes, WhoeverHoldsMoreThanItsShareMustGoThoughItHasStoppedGrowing) {
  constexpr std::size_t usual = 64 << 10;
  detail::HeldBytes held{1000};
  std::size_t first = 0;
  std::size_t second = 0;
  EXPECT_TRUE(held.charge(first, usual + 900));
  EXPECT_TRUE(held.charge(second, usual + 400));
  EXPECT_FALSE(held.charge(first, usual + 899));
  EXPECT_TRUE(held.charge(first, 0));
  EXPECT_TRUE(held.charge(second, usual + 1000));
}

TEST(QuicDoor, BeforeItsTokenAPeerCanSendOnlyASmallWindow) {
  const ScratchFolder folder;
  const ListenOptions options = guarded_door(folder);
  const Server game{{}, options};
  Caller caller{game.door.port()};
  caller.begin_frame(0, 500'000, 400'000);
  const q::SendStream& stream = caller.sender.lanes().front().stream;
  ASSERT_TRUE(play_until([&] { return stream.acknowledged() >= stranger_window; }, game, caller));
  // Any more credit would have come before the answer to this.
  const TimePoint heard = caller.peer().heard();
  caller.sender.add(bytes_of("more"), {1, Reliability::unreliable, 1, 0, 1min}, heard);
  ASSERT_TRUE(play_until([&] { return caller.peer().heard() > heard; }, game, caller));
  EXPECT_EQ(stream.end() - stream.unsent(), stranger_window);
  EXPECT_TRUE(game.events.empty());
}

TEST(QuicDoor, AStrangersFrameHasASmallerLimitThanAPlayers) {
  Server game{Config::parse("limits.handshake_max_batch = 1000"), raw_door()};
  Caller stranger{game.door.port()};
  stranger.begin_frame(0, 2000, 1);
  ASSERT_TRUE(play_until([&] { return stranger.peer().end().has_value(); }, game, stranger));
  EXPECT_EQ(stranger.peer().end(), (CloseReason{Cause::remote_close, "too_large"}));

  Server other{Config::parse("limits.handshake_max_batch = 1000"), raw_door()};
  Caller player{other.door.port()};
  log_in(player, other);
  other.players[0].send(bytes_of("welcome"));
  ASSERT_TRUE(play_until([&] { return player.has_frames(); }, other, player));
  player.begin_frame(1, 300'000, 300'000);
  ASSERT_TRUE(play_until([&] { return other.events.size() == 3 || player.peer().end(); }, other, player));
  EXPECT_EQ(other.events.back().size(), 300'000U);
}

TEST(QuicDoor, AStrangersUnfinishedFramesMeetItsOwnLimit) {
  Server game{Config::parse("limits = {handshake_max_batch = 100000, handshake_receive_bytes = 150000}"),
              raw_door()};
  Caller stranger{game.door.port()};
  for (const std::uint8_t channel : Bytes{0, 1, 2, 3}) stranger.begin_frame(channel, 90'000, 89'999);
  ASSERT_TRUE(play_until([&] { return stranger.peer().end() || stranger.sender.is_done(); }, game, stranger));
  EXPECT_THAT(stranger.peer().end(), testing::Optional(ended_as(Cause::remote_close, "receive_overflow")));
}

/// A server's link that has a turn only when its test gives it one.
struct StalledLink : q::Link {
  StalledLink(const std::shared_ptr<q::Hub>& hub, std::shared_ptr<q::UdpSocket> its_socket)
      : Link{hub, Side::server, {Format::raw, {}, 1min, {}}, 0}, socket{std::move(its_socket)} {}

  std::optional<Start> next_start(TimePoint /*now*/) override {
    q::Greeting greeting{};
    if (ngtcp2_accept(&greeting.header, last.bytes.data(), last.size) != 0) return std::nullopt;
    greeting.first_id = greeting.header.dcid;
    return Start{{credentials.new_session(), last.path, 1min, greeting}, socket};
  }
  TimePoint follow(const News& news, TimePoint /*now*/) override {
    established = news.established;
    return detail::never;
  }

  std::shared_ptr<q::UdpSocket> socket;
  q::ServerCredentials credentials{raw_door(), {}};
  q::UdpSocket::Incoming last;
  bool established = false;
};

TEST(QuicDoor, FewOfAStrangersDatagramsWaitForABusyWorker) {
  const auto hub = std::make_shared<q::Hub>(Limits::MiB);
  const auto socket =
      std::make_shared<q::UdpSocket>(detail::platform::SocketAddress::parse("127.0.0.1", 0), true);
  const auto link = std::make_shared<StalledLink>(hub, socket);
  const Caller caller{detail::platform::local_port(socket->get())};
  const auto come = std::make_unique<std::array<q::UdpSocket::Incoming, q::UdpSocket::most_at_once>>();
  const auto shake_hands = [&] {
    for (const auto& datagram : std::span{*come}.first(socket->receive(*come))) {
      link->receive(link->last = datagram, detail::read_clock(nullptr));
      link->work(true);
    }
    return link->established;
  };
  EXPECT_TRUE(play_until(shake_hands, caller));
  const std::size_t before = heap_in_use();
  link->last.size = 1400;
  for (int count = 0; count < 2000; ++count) link->receive(link->last, {});
  EXPECT_LT(heap_in_use(), before + (300 * Limits::KiB));
  hub->stop();
}

TEST(QuicDoor, AFrameThatComesWithAGoodTokenHasAPlayersLimit) {
  const ScratchFolder folder;
  const ListenOptions options = guarded_door(folder);
  Server game{Config::parse("limits.handshake_max_batch = 1000"), options};
  Caller holder{game.door.port()};
  holder.sender.add_message(q::Message::token,
                            bytes_of(TokenKey::load(options.token_key_file)
                                         .issue({.subject = "ada", .audience = "eu1", .lifetime = 1h})));
  holder.begin_frame(0, 5000, 5000);
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2 || holder.peer().end(); }, game, holder));
  EXPECT_EQ(game.events.back().size(), 5000U);
}

}  // namespace
}  // namespace tickferry::test::quic
