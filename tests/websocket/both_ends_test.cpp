// tickferry at both ends of a WebSocket.
#include "websocket/rig.hpp"

namespace tickferry::test::websocket {
namespace {

struct BothEnds : listening::WithLoopsOrNone {
  /// Sends before it has connected, and expects each packet back.
  void expect_echo(const std::string& url, const ConnectOptions& options) {
    server.echoes = true;
    client.events.clear();
    const Connection link = client.endpoint.connect(url, options);
    std::vector<std::string> sent;
    for (const std::size_t size : {1U, 125U, 126U, 65536U, 500'000U, 2U})
      link.send(bytes_of(sent.emplace_back(size, static_cast<char>('a' + sent.size()))));
    ASSERT_TRUE(play([&] { return client.events.size() == sent.size() || !link.is_open(); }));
    EXPECT_TRUE(client.events == sent) << link.close_reason().value_or(CloseReason{}).detail;
  }

  Connection join() {
    const Listener door = server.endpoint.listen("ws://127.0.0.1:0", raw_listening());
    const std::size_t before = server.players.size();
    Connection link = client.endpoint.connect(door.url(), raw_connecting());
    EXPECT_TRUE(play([&] { return server.players.size() > before; }));
    return link;
  }

  std::string failure_of(const std::string& url, const ConnectOptions& options = raw_connecting()) {
    client.closes.clear();
    client.endpoint.connect(url, options);
    if (!play([&] { return !client.closes.empty(); })) return "it stayed open";
    EXPECT_EQ(client.closes[0].cause, Cause::transport_error);
    return client.closes[0].detail;
  }

  bool play(const std::function<bool()>& until) const { return play_until(until, server, client); }

  Pki pki;
  Game server{config()};
  Game client{config()};
};

INSTANTIATE_TEST_SUITE_P(WebSocket, BothEnds, testing::Bool());

TEST_P(BothEnds, RawPacketsPassAndInfoHasTheAddressAndRoundTrip) {
  const Listener door = server.endpoint.listen("ws://127.0.0.1:0", raw_listening());
  expect_echo(door.url(), raw_connecting());
  ASSERT_EQ(server.players.size(), 1U);
  EXPECT_THAT(server.players[0].info().address, testing::StartsWith("127.0.0.1:"));
  EXPECT_TRUE(play([&] { return server.players[0].info().rtt > 0s; }));
}

TEST_P(BothEnds, NativeOverWsIsSecuredByAnIdentityAndRefusedWithoutOne) {
  EXPECT_THAT([&] { server.endpoint.listen("ws://127.0.0.1:0"); },
              refused_with<std::invalid_argument>("in the clear"));
  const Identity identity = Identity::generate();
  const Listener door = server.endpoint.listen("ws://127.0.0.1:0", {.identity = identity, .timeout = 1min});
  expect_echo(door.url(), {.server_key = identity.public_key(), .timeout = 1min});
}

TEST_P(BothEnds, WssCarriesNativeWithNoIdentityAndRaw) {
  for (const Format format : {Format::native, Format::raw}) {
    ListenOptions listening = pki.listening();
    ConnectOptions connecting = pki.connecting();
    listening.format = connecting.format = format;
    const Listener door = server.endpoint.listen("wss://localhost:0/arena", listening);
    expect_echo(door.url() + "?room=7", connecting);
    expect_echo("wss://127.0.0.1:" + std::to_string(door.port()) + "/arena", connecting);
  }
}

TEST_P(BothEnds, AKeyAtOnlyOneEndOfWssIsNamed) {
  const Identity identity = Identity::generate();
  const auto refusal = [&](const ListenOptions& listening, const ConnectOptions& connecting) {
    const std::size_t ended = client.closes.size() + 1;
    client.endpoint.connect(server.endpoint.listen("wss://127.0.0.1:0", listening).url(), connecting)
        .send(bytes_of("login"));
    if (!play([&] { return client.closes.size() == ended; })) return std::string{};
    const auto refused = newest_close(server, ended, client);
    EXPECT_THAT(client.closes.back().detail, testing::EndsWith(refused.cause));
    return refused.detail;
  };
  ListenOptions with_identity = pki.listening();
  with_identity.identity = identity;
  ConnectOptions with_key = pki.connecting();
  with_key.server_key = identity.public_key();
  EXPECT_THAT(refusal(with_identity, pki.connecting()), HasSubstr("it needs this server's key"));
  EXPECT_THAT(refusal(pki.listening(), with_key), HasSubstr("give this end an identity"));
  expect_echo(server.endpoint.listen("wss://127.0.0.1:0", with_identity).url(), with_key);
}

TEST_P(BothEnds, TheAddressThatStandsForAllIsCalledOnLoopback) {
  const std::string port =
      std::to_string(server.endpoint.listen("wss://127.0.0.1:0", pki.listening()).port());
  expect_echo("wss://0.0.0.0:" + port, pki.connecting());
  expect_echo("wss://[::]:" + port, pki.connecting());
}

TEST_P(BothEnds, AShutdownIsCompleteOnceAClientThatDoesNotTickHasItAll) {
  const Listener door = server.endpoint.listen("ws://127.0.0.1:0", raw_listening());
  const Identity identity = Identity::generate();
  const Listener secure = server.endpoint.listen("ws://127.0.0.1:0", {.identity = identity, .timeout = 1min});
  expect_echo(door.url(), raw_connecting());
  expect_echo(secure.url(), {.server_key = identity.public_key(), .timeout = 1min});
  for (const Connection& player : server.players) player.send(bytes_of("last words"));
  EXPECT_TRUE(server.runtime.shutdown(1min).complete);
  ASSERT_TRUE(play([&] { return client.closes.size() == 2; }));
  EXPECT_EQ(std::count(client.events.begin(), client.events.end(), "last words"), 2);
}

TEST_P(BothEnds, Ipv6Works) {
  try {
    detail::platform::listen_on("::1", 0);
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << "loopback has no IPv6 address: " << error.what();
  }
  expect_echo(server.endpoint.listen("ws://[::1]:0", raw_listening()).url(), raw_connecting());
  EXPECT_THAT(server.players.at(0).info().address, testing::StartsWith("[::1]:"));
}

TEST_P(BothEnds, ACloseTellsItsCodeAndTextEitherWay) {
  join().close({.detail = "gone to bed", .code = 4000});
  ASSERT_TRUE(play([&] { return !server.closes.empty() && !client.closes.empty(); }));
  EXPECT_EQ(server.closes[0], (CloseReason{Cause::remote_close, "gone to bed", 4000}));

  join();
  std::string long_text;
  while (long_text.size() < 200) long_text += "é";
  server.players.at(1).close({.detail = long_text, .code = 7});  // no close frame may have this code
  ASSERT_TRUE(play([&] { return client.closes.size() == 2; }));
  EXPECT_EQ(client.closes[1], (CloseReason{Cause::remote_close, long_text.substr(0, 122), 0}));
}

TEST_P(BothEnds, AFaultTellsItsCauseAndNotItsDetail) {
  server.endpoint.on_packet([](const Connection&, Packet) { throw std::runtime_error{"the host's secret"}; });
  join().send(bytes_of("x"));
  ASSERT_TRUE(play([&] { return !client.closes.empty(); }));
  EXPECT_EQ(client.closes[0], (CloseReason{Cause::remote_close, "handler_error", 1011}));
}

TEST_P(BothEnds, ACloseBeforeItHasConnectedStillDeliversAll) {
  Config patient = config("limits.close_timeout = '1 min'");
  Game sender{patient};
  const Listener door = server.endpoint.listen("wss://127.0.0.1:0", pki.listening());
  const Connection link = sender.endpoint.connect(door.url(), pki.connecting());
  for (int count = 0; count < 40; ++count)
    link.send(bytes_of(std::string(100'000, 'x')), {.compressible = false});
  link.close();
  ASSERT_TRUE(play_until([&] { return !server.closes.empty(); }, server, sender));
  EXPECT_EQ(server.closes[0].cause, Cause::remote_close) << server.closes[0].detail;
  EXPECT_EQ(server.events.size(), 41U);
}

TEST_P(BothEnds, ARuntimeThatEndsDeliversAndSaysThatItIsGoingAway) {
  { const Game warm_up{config()}; }  // a sanitizer starts a thread of its own with the first one
  client.endpoint.connect("ws://127.0.0.1:1", raw_connecting());  // which starts the client's thread
  ASSERT_TRUE(play([&] { return !client.closes.empty(); }));
  const std::size_t threads = thread_ids().size();
  {
    RawGame leaving{config()};
    client.endpoint.connect(leaving.door.url(), raw_connecting());
    ASSERT_TRUE(play_until([&] { return !leaving.players.empty(); }, leaving, client));
    leaving.players[0].send(bytes_of("last words"));
    leaving.tick();
  }
  ASSERT_TRUE(play([&] { return client.closes.size() == 2; }));
  EXPECT_THAT(client.events, ElementsAre("last words"));
  EXPECT_EQ(client.closes[1], (CloseReason{Cause::remote_close, "shutdown", 1001}));
  EXPECT_TRUE(eventually([&] { return thread_ids().size() <= threads; }));
}

TEST_P(BothEnds, WhatKeepsAClientOutIsNamed) {
  const Listener door = server.endpoint.listen("ws://127.0.0.1:0/arena", raw_listening());
  EXPECT_THAT(failure_of(door.url() + "2"), HasSubstr("404: there is no game at this path"));
  door.stop_accepting();
  EXPECT_THAT(failure_of(door.url()), HasSubstr("503: it is not accepting"));
  EXPECT_THAT(failure_of("wss://127.0.0.1:" + std::to_string(door.port()), pki.connecting()),
              HasSubstr("TLS handshake failed"));
  EXPECT_EQ(server.runtime.snapshot().listeners.at(0).refused, 3U);

  auto silent = detail::platform::listen_on("127.0.0.1", 0);
  const std::string url = "ws://127.0.0.1:" + std::to_string(detail::platform::local_port(silent.get()));
  EXPECT_THAT(failure_of(url, {.format = Format::raw, .timeout = 50ms}),
              HasSubstr("did not connect within its timeout of 50 ms"));
  EXPECT_THAT([&] { server.endpoint.listen(url, raw_listening()); },
              refused_with<std::runtime_error>(port_taken_text()));
  silent = detail::platform::Descriptor{};
  EXPECT_THAT(failure_of(url), HasSubstr("cannot connect to 127.0.0.1:"));
}

TEST_P(BothEnds, AClientChecksTheAuthorityAndTheName) {
  const std::string url = server.endpoint.listen("wss://127.0.0.1:0", pki.listening()).url();
  EXPECT_THAT(failure_of(url), HasSubstr("certificate is refused: unable to get local issuer"));
  const Pki other;
  EXPECT_THAT(failure_of(url, other.connecting()), HasSubstr("certificate is refused"));
  EXPECT_THAT(failure_of(url, {.ca_file = pki.folder.path("absent.pem")}),
              AllOf(HasSubstr("ca_file"), HasSubstr("absent.pem")));

  const Certificate misnamed{pki.folder.path(""), "server", &pki.authority, {.hosts = "DNS:game.invalid"}};
  const std::string port =
      std::to_string(server.endpoint.listen("wss://127.0.0.1:0", pki.listening()).port());
  EXPECT_THAT(failure_of("wss://localhost:" + port, pki.connecting()), HasSubstr("hostname mismatch"));
  EXPECT_THAT(failure_of("wss://127.0.0.1:" + port, pki.connecting()), HasSubstr("IP address mismatch"));
  EXPECT_TRUE(server.players.empty());
}

TEST_P(BothEnds, NoChildProcessInheritsADescriptor) {
  const auto before = inheritable_descriptors();
  expect_echo(server.endpoint.listen("wss://127.0.0.1:0", pki.listening()).url(), pki.connecting());
  EXPECT_EQ(inheritable_descriptors(), before);
}

}  // namespace
}  // namespace tickferry::test::websocket
