// What a client that knows nothing of tickferry sends, and sees.
#include "websocket/rig.hpp"

namespace tickferry::test::websocket {
namespace {

TEST(StockWebSocket, TextBinaryAndFragmentedMessagesAreEachOnePacket) {
  RawGame game;
  const StockPeer peer{game.door.port()};
  EXPECT_THAT(peer.head, HasSubstr("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
  peer.client.send(frame(text, "Zoë") + frame(binary, "\xff") + frame(binary, "") + frame(first_text, "in ") +
                   frame(ping, "between") + frame(more, "three ") + frame(last, "parts"));
  ASSERT_TRUE(play_until([&] { return game.events.size() == 4; }, game));
  EXPECT_THAT(game.events, ElementsAre("open", "Zoë", "\xff", "in three parts"));
  const StockPeer::Frame answer = peer.next();
  EXPECT_EQ(answer.opcode, pong);
  EXPECT_EQ(answer.payload, "between");
}

TEST(StockWebSocket, WithTextSetWhatIsUtf8LeavesAsText) {
  for (const bool as_text : {false, true}) {
    RawGame game{{}, {.format = Format::raw, .timeout = 1min, .text = as_text}};
    const StockPeer peer = game.admit_player();
    for (const char* packet : {"Zoë", "Zo\xeb"}) game.players[0].send(bytes_of(packet));
    game.tick();
    EXPECT_EQ(peer.next().opcode, as_text ? text : binary);
    EXPECT_EQ(peer.next().opcode, binary);
  }
}

TEST(StockWebSocket, PacketsThatCameBeforeAnAbruptEndAreDelivered) {
  RawGame game;
  const StockPeer peer{game.door.port()};
  peer.client.send(frame(binary, "whole") + header_of(binary, 10) + "half");
  peer.client.finish_sending();
  const CloseReason reason = game.first_close();
  EXPECT_EQ(reason.cause, Cause::transport_error);
  EXPECT_THAT(reason.detail, HasSubstr("no close frame"));
  EXPECT_THAT(game.events, ElementsAre("open", "whole"));
}

TEST(StockWebSocket, APeersCloseTextIsMadePrintable) {
  RawGame game;
  const StockPeer peer = game.admit_player();
  peer.client.send(frame(close, "\x03\xe9leaving\n\x1b[2J"));
  EXPECT_EQ(game.first_close(), (CloseReason{Cause::remote_close, "leaving??[2J", 1001}));
  EXPECT_EQ(peer.next().close_code(), 1001);
  EXPECT_EQ(peer.next().opcode, -1);
}

TEST(StockWebSocket, ABreachOfTheProtocolEndsOnlyThatConnection) {
  RawGame game;
  const StockPeer bystander = game.admit_player();
  const std::string unmasked = "\x82\x01x";
  for (const auto& [bytes, code] :
       {std::pair{frame(text, "\xff"), 1007}, {frame(last, "x"), 1002}, {unmasked, 1002}}) {
    const StockPeer peer = game.admit_player();
    peer.client.send(bytes);
    EXPECT_EQ(game.first_close().cause, Cause::transport_error);
    EXPECT_EQ(peer.next().close_code(), code);
    game.closes.clear();
  }
  EXPECT_TRUE(game.players[0].is_open());
}

TEST(StockWebSocket, ARefusedRequestIsToldWhy) {
  ListenOptions options = raw_listening();
  options.origins = "https://game.example http://LOCALHOST:8080";
  const RawGame game{{}, options, "ws://127.0.0.1:0/arena"};
  const auto status = [&](const std::string& request) {
    return StockPeer{game.door.port(), request}.head.substr(9, 3);
  };
  EXPECT_EQ(status(upgrade("/arena?name=a")), "101");
  EXPECT_EQ(status(upgrade("/arena", "Origin: http://localhost:8080\r\n")), "101");
  for (const std::string origin : {"http://game.example", "https://game.example.org", "null", ""})
    EXPECT_EQ(status(upgrade("/arena", "Origin: " + origin + "\r\n")), "403") << origin;
  EXPECT_EQ(status(upgrade("/")), "404");
  EXPECT_EQ(status(get("/arena")), "426");
  EXPECT_EQ(status(get("/arena", own_host + "Upgrade: websocket\r\nConnection: upgrade\r\n")), "400");
  EXPECT_EQ(status(upgrade("/arena", "Content-Length: 1\r\n")), "400");
  EXPECT_EQ(status(upgrade("/arena", "Cookie: " + std::string(33'000, 'c') + "\r\n")), "431");
  EXPECT_EQ(status("hello\r\n\r\n"), "400");
}

TEST(StockWebSocket, TheHostsFilterIsAskedBeforeAnythingIsRead) {
  ListenOptions options = raw_listening();
  options.admit = [](std::string_view address) { return !address.starts_with("127.0.0.1:"); };
  const RawGame game{{}, options};
  EXPECT_TRUE(Client{game.door.port()}.has_ended());
  EXPECT_EQ(game.runtime.snapshot().listeners.at(0).refused, 1U);
}

TEST(StockWebSocket, SettingsThatCouldNeverWorkAreRefused) {
  const auto parse = [](const std::string& url, const std::string& more) {
    return [=] { Config::parse("[listeners.players]\nurl = '" + url + "'\n" + more); };
  };
  for (const std::string origin : {"example.com", "https://example.com/", "https://*.example.com",
                                   "https://example.com:443", "http://a, http://b"})
    EXPECT_THAT(parse("ws://[::1]:1", "format = 'raw'\norigins = '" + origin + "'"),
                refused_with<ConfigError>("listeners.players.origins"))
        << origin;
  EXPECT_THAT(parse("ws://[::1]:1", "cipher = 'none'\ntext = true"),
              refused_with<ConfigError>("listeners.players.text"));
  EXPECT_THAT(parse("enet://localhost:1", "format = 'raw'\ntext = true"),
              refused_with<ConfigError>("listeners.players.text"));
  EXPECT_THAT(parse("enet://localhost:1", "format = 'raw'\norigins = 'null'"),
              refused_with<ConfigError>("no browser"));
}

}  // namespace
}  // namespace tickferry::test::websocket
