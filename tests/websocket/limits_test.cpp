// What a slow, silent or greedy peer can make a WebSocket listener hold.
#include <future>

#include "websocket/rig.hpp"

#ifdef __linux__
#include <sys/resource.h>
#endif
#ifndef __has_feature
#define __has_feature(name) 0
#endif

namespace tickferry::test::websocket {
namespace {

const Config small_messages =
    Config::parse("limits.max_batch = 4000\nlimits.handshake_max_batch = 100\nlimits.cut_batch_bytes = 1000");

TEST(WebSocketLimits, AFrameThatClaimsTooMuchIsRefusedAtItsHeader) {
  RawGame game{small_messages};
  // A packet's length takes two of the batch's bytes.
  for (const std::string& claim : {header_of(binary, 3999), header_of(binary, std::uint64_t{1} << 62U),
                                   frame(first_text, std::string(3998, 'x')) + header_of(last, 1)}) {
    const StockPeer peer = game.admit_player();
    peer.client.send(frame(binary, std::string(3998, 'x')) + claim);
    const CloseReason reason = game.first_close();
    EXPECT_EQ(reason.cause, Cause::too_large);
    EXPECT_THAT(reason.detail, HasSubstr("limits.max_batch"));
    EXPECT_EQ(game.events.size(), 1U);
    EXPECT_EQ(peer.next().close_code(), 1009);
    game.closes.clear();
  }
}

TEST(WebSocketLimits, AStrangerMayClaimLess) {
  for (const ListenOptions& options :
       {raw_listening(), ListenOptions{.identity = Identity::generate(), .timeout = 1min}}) {
    const RawGame game{small_messages, options};
    const StockPeer peer{game.door.port()};
    peer.client.send(header_of(binary, 2000));
    EXPECT_THAT(newest_close(game, 1).detail, HasSubstr("limits.handshake_max_batch"));
    EXPECT_EQ(peer.next().close_code(), 1009);
  }
}

TEST(WebSocketLimits, UnfinishedMessagesCountByWhatHasComeAndHaveATotal) {
  RawGame game{Config::parse("limits.total_receive_bytes = '1 MiB'")};
  const StockPeer boaster = game.admit_player();
  const StockPeer modest = game.admit_player();
  const StockPeer greedy = game.admit_player();
  boaster.client.send(header_of(binary, 8 << 20) + "x");
  modest.client.send(header_of(binary, 100'001) + std::string(100'000, 'x'));
  greedy.client.send(header_of(binary, 8 << 20) + std::string(2 << 20, 'x'));
  EXPECT_EQ(game.first_close().cause, Cause::receive_overflow);
  EXPECT_FALSE(game.players[2].is_open());
  modest.client.send("x");
  EXPECT_TRUE(play_until([&] { return game.events.size() == 1; }, game));
  EXPECT_TRUE(game.players[0].is_open());
}

TEST(WebSocketLimits, ASlowReaderMeetsBackPressureAndLosesNothing) {
  RawGame game{Config::parse("limits.on_send_overflow = 'refuse'\nlimits.send_bytes = '2 MiB'")};
  const StockPeer peer = game.admit_player();
  bool writable = false;
  game.endpoint.on_writable([&](const Connection&) { writable = true; });
  const auto packet = [](int number) { return std::to_string(number) + std::string(60'000, 'x'); };
  int sent = 0;
  for (; sent < 2000 && game.players[0].send(bytes_of(packet(sent))) != SendResult::full; ++sent) game.tick();
  ASSERT_LT(sent, 2000);
  writable = false;
  const auto reader = std::async(std::launch::async, [&] {
    for (int number = 0; number < sent; ++number)
      ASSERT_TRUE(peer.next().payload == packet(number)) << number;
  });
  EXPECT_TRUE(play_until([&] { return writable && reader.wait_for(0s) == std::future_status::ready; }, game));
}

TEST(WebSocketLimits, APausedPeerIsHeldByTcpAndIsNotTakenForASilentOne) {
  const Config config = Config::parse(
      "[limits]\non_receive_overflow = 'pause'\nreceive_frames = 4\nhandshake_receive_frames = "
      "4\ndecoded_batches = 2\nbyte_rate = 0");
  RawGame game{config, {.format = Format::raw, .timeout = 600ms}};
  Game client{Config::parse("limits.send_bytes = '64 MiB'\nlimits.close_timeout = '1 min'")};
  const Connection link = client.endpoint.connect(game.door.url(), raw_connecting());
  link.send(bytes_of("login"));
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2; }, game, client));
  for (int count = 0; count < 200; ++count) link.send(bytes_of(std::string(100'000, 'x')));
  // The game does not drain for longer than the timeout.
  const auto until = std::chrono::steady_clock::now() + 900ms;
  ASSERT_TRUE(play_until([&] { return std::chrono::steady_clock::now() > until; }, client));
  EXPECT_LE(game.runtime.snapshot().queued.receive_frames, 4U);
  EXPECT_GT(client.runtime.snapshot().queued.send_bytes, 0U);
  ASSERT_TRUE(play_until([&] { return game.events.size() == 202 || !game.closes.empty(); }, game, client));
  EXPECT_EQ(game.events.size(), 202U);
}

TEST(WebSocketLimits, APeerThatAnswersNoPingIsDroppedAndAQuietOneIsNot) {
  RawGame game{{}, {.format = Format::raw, .timeout = 1s}};
  const Game client{Config{}};
  client.endpoint.connect(game.door.url(), raw_connecting()).send(bytes_of("login"));
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2; }, game, client));
  const StockPeer dead = game.admit_player();
  EXPECT_THAT(game.first_close().detail, HasSubstr("did not answer within its timeout of 1000 ms"));
  EXPECT_TRUE(game.players[0].is_open());
  EXPECT_FALSE(game.players[1].is_open());
}

TEST(WebSocketLimits, APeerThatPingsAndDoesNotReadIsDropped) {
  RawGame game;
  const StockPeer peer = game.admit_player();
  game.players[0].send(bytes_of(std::string(8 << 20, 'x')));  // more than the system buffers
  game.tick();
  for (std::size_t begun = 0; begun < 100; ++begun) ASSERT_NE(peer.client.receive(1), "");
  std::string pings;
  while (pings.size() < 20'000) pings += frame(ping, std::string(125, 'p'));
  peer.client.send(pings);
  EXPECT_THAT(game.first_close().detail, HasSubstr("sends pings, and does not read"));
}

TEST(WebSocketLimits, ARequestThatTricklesInHasOneDeadline) {
  const RawGame game{{}, {.format = Format::raw, .timeout = 100ms}};
  const auto socket =
      detail::platform::connect_to("127.0.0.1", game.door.port(), std::chrono::steady_clock::now() + 1min);
  const auto number = static_cast<std::intptr_t>(socket.get());
  std::size_t sent = 0;
  EXPECT_TRUE(eventually([&] { return ++sent, send_some(number, std::string_view{"G"}) == 0U; }));
  EXPECT_LT(sent, 30'000U);  // so it was not the limit on its size
}

TEST(WebSocketLimits, AnAddressesOldestHalfOpenPeerGivesWay) {
  const RawGame game{Config::parse("limits.max_strangers_per_address = 3")};
  const std::array silent{Client{game.door.port()}, Client{game.door.port()}, Client{game.door.port()}};
  EXPECT_THAT(StockPeer{game.door.port()}.head, HasSubstr(" 101 "));
  EXPECT_TRUE(silent[0].has_ended());
  silent[1].send(upgrade());
  EXPECT_THAT(silent[1].receive(), HasSubstr(" 101 "));
}

#ifdef __linux__  // Windows has no limit on descriptors to lower
TEST(WebSocketLimits, StrangersGiveWayWhenNoDescriptorIsLeft) {
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
  GTEST_SKIP() << "UBSan opens a pipe to check a vtable, and calls a sound one invalid when it cannot";
#endif
  RawGame game{Config::parse("limits.handshake_timeout = '1 min'")};
  const StockPeer player = game.admit_player();
  const std::array strangers{StockPeer{game.door.port()}, StockPeer{game.door.port()},
                             StockPeer{game.door.port()}};
  ASSERT_TRUE(play_until([&] { return game.players.size() == 4; }, game));
  game.players[3].close();
  game.tick();
  ASSERT_EQ(strangers[2].next().opcode, close);

  const auto squeeze_in = [&] {
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    rlimit tight = usual;
    tight.rlim_cur = static_cast<rlim_t>(detail::platform::Event{}.get()) + 1;  // for the client's end
    setrlimit(RLIMIT_NOFILE, &tight);
    const std::shared_ptr<void> restore{nullptr, [&](void*) { setrlimit(RLIMIT_NOFILE, &usual); }};
    return StockPeer{game.door.port()};
  };
  const StockPeer first = squeeze_in();
  EXPECT_THAT(first.head, HasSubstr(" 101 "));
  EXPECT_TRUE(strangers[2].client.has_ended());
  const StockPeer second = squeeze_in();
  EXPECT_THAT(second.head, HasSubstr(" 101 "));
  ASSERT_TRUE(play_until([&] { return game.closes.size() == 2; }, game));
  EXPECT_THAT(game.players[1].close_reason().value_or(CloseReason{}).detail, HasSubstr("no descriptor left"));
  EXPECT_TRUE(game.players[0].is_open());
  EXPECT_TRUE(game.players[2].is_open());
}
#endif

TEST(WebSocketLimits, AShutdownDoesNotCallDeliveredWhatAPeerMayNotHaveRead) {
  RawGame game;
  const StockPeer peer = game.admit_player();
  game.players[0].send(bytes_of("last words"));
  const ShutdownReport report = game.runtime.shutdown(100ms);
  EXPECT_FALSE(report.complete);
  EXPECT_NE(report.unsent_bytes, 0U);
}

TEST(WebSocketLimits, APeerThatNoDrainOpensHasADeadline) {
  const RawGame game{Config::parse("limits.handshake_timeout = '50 ms'"),
                     {.format = Format::raw, .timeout = 1h}};
  const StockPeer peer{game.door.port()};
  EXPECT_THAT(peer.head, HasSubstr(" 101 "));
  EXPECT_TRUE(peer.client.has_ended());
}

TEST(WebSocketLimits, AnIdleConnectionIsSmallEvenAfterALargeMessage) {
  constexpr std::size_t count = 50;
  RawGame game;
  std::vector<StockPeer> peers;
  peers.reserve(count + 1);
  const auto add_peer = [&] {
    peers.emplace_back(game.admit_player())
        .client.send(frame(binary, std::string(200'000, 'x')) + frame(binary, "x"));
    EXPECT_TRUE(play_until([&] { return game.events.size() == 2; }, game));
    game.events.clear();
  };
  add_peer();
  const std::size_t before = heap_in_use();
  while (peers.size() <= count) add_peer();
  EXPECT_LT(heap_in_use(), before + (count * (64 << 10)));
}

}  // namespace
}  // namespace tickferry::test::websocket
