#include <optional>

#include "actors/net/listener_rig.hpp"
#include "support/scratch_folder.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::test::listening {
namespace {

struct Listeners : WithLoopsOrNone {
  bool until(const std::function<bool()>& condition) {
    return eventually([&] {
      if (server) server->tick();
      return client.tick(), condition();
    });
  }
  Listener listen(ListenOptions options = {}) {
    options.identity = identity;
    return server->endpoint.listen(any_port, std::move(options));
  }
  Connection dial(const std::string& url, ConnectOptions options = {}) {
    options.server_key = identity.public_key();
    Connection made = client.endpoint.connect(url, std::move(options));
    made.send(bytes_of("hello"));
    return made;
  }
  CloseReason fate_of(const Connection& connection) {
    EXPECT_TRUE(until([&] { return connection.close_reason().has_value(); }));
    return connection.close_reason().value_or(CloseReason{});
  }
  bool server_hears(std::size_t events) {
    return until([&] { return server->events.size() == events; });
  }

  const Identity identity = Identity::generate();
  Game client{config()};
  std::optional<Game> server{config()};
};
INSTANTIATE_TEST_SUITE_P(Async, Listeners, testing::Bool());

TEST_P(Listeners, APlayerIsOpenedBeforeItsFirstPacketAndTheHandleIsNotNeeded) {
  server->echoes = true;
  const std::uint16_t port = listen().port();
  const Connection connection = dial("enet://localhost:" + std::to_string(port));
  ASSERT_TRUE(until([&] { return !client.events.empty(); }));
  EXPECT_THAT(server->events, ElementsAre("open", "hello"));
  EXPECT_THAT(client.events, ElementsAre("hello"));
  EXPECT_EQ(connection.info().address, "localhost:" + std::to_string(port));
  EXPECT_THAT(server->players.at(0).info().address, testing::StartsWith("127.0.0.1:"));
}

TEST_P(Listeners, TheAddressThatStandsForAllIsCalledOnLoopback) {
  dial("enet://0.0.0.0:" + std::to_string(listen().port()));
  EXPECT_TRUE(server_hears(2));
}

TEST_P(Listeners, OneFromTheFileHasItsNameSiteAndIdentity) {
  const ScratchFolder folder;
  const std::string file = "identity_file = '" + folder.write("key", identity.to_secret_text()) + "'\n";
  const std::string listener =
      "[sites.main]\n[sites.lobby]\n[listeners.players]\nurl = 'enet://localhost:0'\nsite = 'lobby'\n";
  for (const std::string& identity_table : {file, "[handshake]\n" + file}) {
    server.emplace(config(listener + identity_table));
    Endpoint& lobby = server->runtime.endpoint("lobby");
    std::string heard;
    lobby.on_packet([&](const Connection&, Packet packet) { heard = text_of(packet.bytes()); });
    dial(server->runtime.listener("players").url());
    EXPECT_TRUE(until([&] { return lobby.drain(), lobby.flush(), heard == "hello"; }));
    EXPECT_TRUE(server->events.empty());
    EXPECT_THAT([&] { return server->runtime.listener("player"); },
                refused_with<std::invalid_argument>("are players"));
  }
}

TEST_P(Listeners, StoppingKeepsThoseWhoAreInAndCanBeUndone) {
  const Listener door = listen({.name = "door"});
  const Connection first = dial(door.url());
  ASSERT_TRUE(server_hears(2));
  door.stop_accepting();
  EXPECT_FALSE(door.is_accepting());
  EXPECT_THAT(fate_of(dial(door.url())).detail, HasSubstr("not accepting"));
  first.send(bytes_of("still here"));
  ASSERT_TRUE(server_hears(3));

  const ListenerSnapshot shown = server->runtime.snapshot().listeners.at(0);
  EXPECT_EQ(std::tie(shown.name, shown.url, shown.site),
            std::tuple("door", "enet://127.0.0.1:" + std::to_string(door.port()), "main"));
  EXPECT_EQ(std::tie(shown.accepting, shown.accepted), std::tuple(0U, 1U));
  EXPECT_GE(shown.refused, 1U);  // a caller that is held up calls again

  door.start_accepting();
  dial(door.url());
  EXPECT_TRUE(server_hears(5));
}

TEST_P(Listeners, ShutdownRefusesNewcomersAndDeliversWhatWasSent) {
  const Listener door = listen();
  const Connection connection = dial(door.url());
  ASSERT_TRUE(server_hears(2));
  const std::string last(300'000, 'x');
  server->players.at(0).send(bytes_of(last));
  EXPECT_TRUE(server->runtime.shutdown(1min).complete);
  door.start_accepting();
  EXPECT_THAT(fate_of(dial(door.url())).detail, HasSubstr("not accepting"));
  EXPECT_EQ(fate_of(connection).cause, Cause::remote_close);
  EXPECT_TRUE(client.events == std::vector{last});
  EXPECT_THAT([&] { listen(); }, refused_with<std::runtime_error>("shut down"));
  EXPECT_EQ(fate_of(server->endpoint.connect(door.url(), {.format = Format::raw})).cause, Cause::shutdown);
}

TEST_P(Listeners, AHandleOutlivesItsRuntimeWhichFreesThePortAndDismissesThoseWhoWait) {
  const Listener door = server->endpoint.listen(any_port, {.format = Format::raw});
  std::atomic<bool> woken = false;
  server->endpoint.site().on_wake([&] { woken = true; });
  const Connection waiting = client.endpoint.connect(door.url(), {.format = Format::raw});
  ASSERT_TRUE(eventually([&] { return woken.load(); }));
  server.reset();
  EXPECT_NE(fate_of(waiting).cause, Cause::local_close);
  door.start_accepting();
  EXPECT_FALSE(door.is_accepting());
  EXPECT_EQ(client.endpoint.listen(door.url(), {.format = Format::raw}).port(), door.port());
  EXPECT_EQ(Listener{}.port(), 0);
}

TEST_P(Listeners, EachFailureToConnectNamesItsCause) {
  const EnetHost deaf = EnetHost::client("127.0.0.1");
  const CloseReason unanswered =
      fate_of(dial("enet://127.0.0.1:" + std::to_string(deaf.port()), {.timeout = 20ms}));
  EXPECT_EQ(unanswered.cause, Cause::transport_error);
  EXPECT_THAT(unanswered.detail,
              testing::AllOf(HasSubstr("no answer from 127.0.0.1:"), HasSubstr("timeout = 20 ms")));

  EXPECT_THAT(fate_of(dial(listen({.admit = [](std::string_view) { return false; }}).url())).detail,
              HasSubstr("refused"));
  const Listener impostor = server->endpoint.listen(any_port, {.identity = Identity::generate()});
  EXPECT_EQ(fate_of(dial(impostor.url())).cause, Cause::wrong_server_key);
}

TEST_P(Listeners, NothingIsInTheClearUnlessThatWasAskedFor) {
  const auto refused = refused_with<std::invalid_argument>;
  EXPECT_THAT([&] { server->endpoint.listen(any_port); }, refused("in the clear; give it an identity"));
  EXPECT_THAT([&] { server->endpoint.listen(any_port, {.format = Format::native}); },
              refused("in the clear"));
  EXPECT_THAT([&] { client.endpoint.connect("enet://127.0.0.1:1"); },
              refused("in the clear; give it the server_key"));
  EXPECT_THAT([&] { listen({.format = Format::raw}); }, refused("only \"native\""));
  EXPECT_THAT([&] { listen({.certificate_file = "a", .key_file = "b"}); }, refused("has no TLS"));

  client.endpoint
      .connect(server->endpoint.listen(any_port, {.cipher = Cipher::none}).url(), {.cipher = Cipher::none})
      .send(bytes_of("plain"));
  ASSERT_TRUE(server_hears(2));
  EXPECT_EQ(server->events.back(), "plain");
}

TEST_P(Listeners, WhatCannotWorkIsRefusedWithItsCause) {
  const auto refused = refused_with<std::invalid_argument>;
  const Listener door = listen({.name = "door"});
  EXPECT_THAT([&] { listen({.name = "door"}); }, refused("named door already"));
  EXPECT_THAT([&] { listen({.pool = "none"}); }, refused("no pool named none"));
  EXPECT_THAT([&] { listen({.timeout = 0s}); }, refused("timeout"));
  EXPECT_THAT([&] { door.set_status("open"); }, refused("has no status"));
  EXPECT_THAT([&] { dial(any_port); }, refused("port 0"));
  EXPECT_THAT([&] { dial("enet://[::1]:7777"); }, refused("no IPv6"));
  EXPECT_THAT([&] { dial("ws://127.0.0.1:1"); }, refused("tickferry::websocket"));
  EXPECT_THAT([&] { Game{config("[listeners.a]\nurl = 'raknet://127.0.0.1:0'")}; },
              refused_with<ConfigError>("listeners.a.url: raknet:// needs the component tickferry::raknet"));
  EXPECT_THAT([&] { Game{config("[listeners.a]\nformat = 'raw'\nurl = '" + door.url() + "'")}; },
              refused_with<std::runtime_error>("listeners.a: cannot use the UDP port 127.0.0.1:"));
  EXPECT_EQ(server->runtime.snapshot().listeners.size(), 1U);
}

TEST_P(Listeners, AReloadKeepsThemAndRefusesToChangeThem) {
  const std::string listener = "[listeners.players]\nformat = 'raw'\nurl = 'enet://127.0.0.1:0'\n";
  server.emplace(config(listener));
  const auto reload = [&](const std::string& toml) {
    return [=, this] { server->runtime.reload(Game::quiet(config(toml))); };
  };
  EXPECT_THAT(reload(listener + "timeout = '1s'"),
              refused_with<ConfigError>("listeners.players.timeout: changing it needs a restart"));
  EXPECT_THAT(reload(""), refused_with<ConfigError>("listeners.players: removing it needs a restart"));
  reload(listener + "[limits]\nmax_connections = 9")();
  EXPECT_TRUE(server->runtime.listener("players").is_accepting());
}

}  // namespace
}  // namespace tickferry::test::listening
