// Who gets in at a quic:// listener, and what the others are told.
#include "quic/rig.hpp"
#include "support/relay.hpp"
#include "support/system.hpp"
#include "tickferry/token.hpp"

namespace tickferry::test::quic {
namespace {

std::string url_at(const std::string& host, std::uint16_t port) {
  return "quic://" + host + ":" + std::to_string(port);
}

TEST(QuicHandshake, AClientWithAnotherKeySendsNothingAndSaysSo) {
  Server game;
  const Player player{{}, game.door.url(), {.server_key = Identity::generate().public_key()}};
  player.server.send(bytes_of("password"));
  EXPECT_EQ(player.end(game).cause, Cause::wrong_server_key);
  EXPECT_TRUE(game.events.empty());
}

TEST(QuicHandshake, OneIdentityServesEnetToo) {
  Server game;
  const Listener enet = game.endpoint.listen("enet://127.0.0.1:0", by_identity());
  Player{{}, game.door.url()}.log_in(game);
  Player{{}, enet.url()}.log_in(game);
}

TEST(QuicHandshake, AListenerWithBothShowsEachClientWhatItKnows) {
  const Pki pki;
  ListenOptions both = pki.listening();
  both.identity = identity();
  Server game{{}, both};
  Player{{}, game.door.url()}.log_in(game);
  Player{{}, game.door.url(), pki.connecting()}.log_in(game);
  Player{{}, url_at("localhost", game.door.port()), pki.connecting()}.log_in(game);
}

TEST(QuicHandshake, ACertificateMustBeForThatHostAndFromATrustedAuthority) {
  const Pki pki;
  const Pki other;
  const Certificate elsewhere{pki.folder.path(""), "server", &pki.authority, {.hosts = "DNS:other.invalid"}};
  Server game{{}, pki.listening()};
  EXPECT_THAT((Player{{}, game.door.url(), pki.connecting()}.end(game)),
              ended_as(Cause::transport_error, "mismatch"));
  EXPECT_THAT((Player{{}, url_at("localhost", game.door.port()), pki.connecting()}.end(game)),
              ended_as(Cause::transport_error, "mismatch"));
  EXPECT_THAT((Player{{}, game.door.url(), other.connecting()}.end(game)),
              ended_as(Cause::transport_error, "certificate is refused"));
  EXPECT_THAT((Player{{}, game.door.url()}.end(game)), ended_as(Cause::wrong_server_key));
  EXPECT_TRUE(game.events.empty());
}

TEST(QuicHandshake, AClientWithNoKeyIsToldToGiveOne) {
  Server game;
  EXPECT_THAT((Player{{}, game.door.url(), {}}.end(game)), ended_as(Cause::transport_error, "server_key"));
}

TEST(QuicHandshake, TheFormatsMustAgree) {
  Server game{{}, {.identity = identity(), .format = Format::raw}};
  EXPECT_THAT((Player{{}, game.door.url()}.end(game)), ended_as(Cause::bad_handshake, "another format"));
  Player{{}, game.door.url(), {.server_key = identity().public_key(), .format = Format::raw}}.log_in(game);
}

TEST(QuicHandshake, ARefusedClientLearnsWhy) {
  std::atomic<bool> welcome{false};
  Server game{{}, {.identity = identity(), .admit = [&](std::string_view) { return welcome.load(); }}};
  EXPECT_THAT((Player{{}, game.door.url()}.end(game)), ended_as(Cause::transport_error, "not admitted"));
  welcome = true;
  game.door.stop_accepting();
  EXPECT_THAT((Player{{}, game.door.url()}.end(game)), ended_as(Cause::transport_error, "not accepting"));

  Server full{Config::parse("limits.max_connections = 1")};
  const Player first{{}, full.door.url()};
  first.log_in(full);
  EXPECT_THAT((Player{{}, full.door.url()}.end(full)),
              ended_as(Cause::transport_error, "too_many_connections"));
}

TEST(QuicHandshake, NoAnswerEndsTheConnectionAndATakenPortIsAnError) {
  Server game;
  const Relay nobody{game.door.port(), [](std::string_view) { return Relay::Delays{}; }};
  const Player player{
      {}, url_at("127.0.0.1", nobody.port()), {.server_key = identity().public_key(), .timeout = 100ms}};
  EXPECT_EQ(player.end().cause, Cause::transport_error);
  EXPECT_THAT([&] { game.endpoint.listen(game.door.url(), by_identity()); },
              refused_with<std::runtime_error>("cannot listen"));
}

// Otherwise this shutdown would wait for its whole deadline.
TEST(QuicHandshake, ACloseWaitsForNoHandshakeThatHasFailed) {
  const Server game;
  const ScratchFolder folder;
  Player player{Config::parse("network.async = false"),
                game.door.url(),
                {.ca_file = folder.write("ca.pem", "no certificate"), .timeout = 1h}};
  player.server.send(bytes_of("login"));
  player.server.close();
  EXPECT_EQ(player.runtime.shutdown(1h).connections_left, 0U);
}

// Wine cannot choose a datagram's source, and a client takes answers only from the address that it has
// called.
TEST(QuicHandshake, OneListenerTakesIpv4AndIpv6AndAnswersFromTheAddressThatWasCalled) {
  Server game{{}, by_identity(), "quic://[::]:0"};
  Player{{}, game.door.url()}.log_in(game);
  EXPECT_THAT(game.players.back().info().address, testing::StartsWith("127.0.0.1:"));
#ifndef _WIN32
  Player{{}, url_at("127.0.0.9", game.door.port())}.log_in(game);
  Player{{}, url_at("127.0.0.9", game.endpoint.listen("quic://0.0.0.0:0", by_identity()).port())}.log_in(
      game);
#endif
  try {
    game.endpoint.listen("quic://[::1]:0", by_identity());
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << "this machine has no IPv6: " << error.what();
  }
  Player{{}, url_at("[::1]", game.door.port())}.log_in(game);
  EXPECT_THAT(game.players.back().info().address, testing::StartsWith("[::1]:"));
}

TEST(QuicHandshake, OnlyATokenLetsInOnceAndItIsNeverInTheClear) {
  const ScratchFolder folder;
  const std::string secret = folder.write("secret", std::string(40, 's'));
  Server game{{}, {.identity = identity(), .token_key_file = secret, .audience = "eu1"}};
  const auto showing = [](const std::string& token) {
    ConnectOptions options = by_key();
    options.token = token;
    return options;
  };
  const TokenKey key = TokenKey::load(secret);
  const std::string token = key.issue({.subject = "player-7", .audience = "eu1", .lifetime = 1h});
  std::atomic<bool> leaked{false};
  const Relay tap{game.door.port(), [&](std::string_view datagram) {
                    if (datagram.find(token.substr(token.size() - 16)) != std::string_view::npos)
                      leaked = true;
                    return Relay::Delays{{}};
                  }};
  const Player holder{{}, url_at("127.0.0.1", tap.port()), showing(token)};
  holder.log_in(game);
  EXPECT_EQ(game.players[0].claims().subject, "player-7");
  EXPECT_FALSE(leaked);

  const std::string foreign = key.issue({.subject = "player-7", .audience = "us1"});
  for (const auto& [shown, why] : {std::pair{token, "used"}, {foreign, "audience"}, {"", "token"}}) {
    const Player refused{{}, game.door.url(), showing(shown)};
    refused.server.send(bytes_of("login"));
    EXPECT_THAT(refused.end(game), ended_as(Cause::bad_token, why));
  }
  EXPECT_TRUE(game.events.empty());
  EXPECT_EQ(game.runtime.snapshot().listeners.at(0).refused, 3U);
}

// There are more than may shake hands before they have proved their address.
TEST(QuicHandshake, ACrowdThatJoinsAtOnceAllGetsInAndThenTakesLittleMemory) {
  Server game;
  const Player crowd{{}, game.door.url()};
  crowd.log_in(game);  // so that what is made only once is not counted
  const std::size_t before = heap_in_use();
  for (int count = 0; count < 150; ++count)
    crowd.endpoint.connect(game.door.url(), by_key()).send(bytes_of("login"));
  EXPECT_TRUE(play_until([&] { return game.events.size() == 300 || !crowd.closes.empty(); }, game, crowd));
  EXPECT_THAT(crowd.closes, testing::IsEmpty());
  constexpr std::size_t ends = 300;
  EXPECT_TRUE(play_until([&] { return heap_in_use() < before + (ends * 48 * Limits::KiB); }, game, crowd));
}

}  // namespace
}  // namespace tickferry::test::quic
