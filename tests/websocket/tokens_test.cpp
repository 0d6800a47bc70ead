#include <mutex>

#include "tickferry/token.hpp"
#include "token/issuer.hpp"
#include "websocket/rig.hpp"

namespace tickferry::test::websocket {
namespace {

struct Tokens : testing::Test, Pki {
  [[nodiscard]] ListenOptions guarded(std::optional<Identity> identity = {}) const {
    ListenOptions options = listening();
    options.identity = std::move(identity);
    options.token_key_file = folder.write("secret", token_secret + '\n');
    options.audience = "eu1";
    return options;
  }
  /// It sends at once, as a client may.
  Connection knock(const Listener& door, const std::string& token, std::optional<PublicKey> key = {}) {
    ConnectOptions options = connecting();
    options.token = token;
    options.server_key = key;
    const Connection link = client.endpoint.connect(door.url(), options);
    link.send(bytes_of("hello"));
    return link;
  }
  [[nodiscard]] CloseReason end_of(const Connection& link) const {
    EXPECT_TRUE(play_until([&] { return link.close_reason().has_value(); }, game, client));
    return link.close_reason().value_or(CloseReason{});
  }

  const std::string good =
      TokenKey::parse(token_secret).issue({.subject = "ada", .audience = "eu1", .lifetime = 1h});
  Game game{Config{}};
  Game client{Config{}};
};

TEST_F(Tokens, AHolderGetsInOnce) {
  const Listener door = game.endpoint.listen("wss://localhost:0", guarded());
  const Connection first = knock(door, good);
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2; }, game, client));
  EXPECT_THAT(game.events, ElementsAre("open", "hello"));
  EXPECT_EQ(game.players.at(0).claims().subject, "ada");
  EXPECT_EQ(end_of(knock(door, good)), (CloseReason{Cause::bad_token, "the token has been used before"}));
  EXPECT_TRUE(first.is_open());
}

TEST_F(Tokens, ARefusedClientLearnsWhyAndTheGameHearsNothing) {
  const Listener door = game.endpoint.listen("wss://localhost:0", guarded());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "missing"},
      {"abc", "dots between them"},
      {std::string(8192, 'a'), "malformed"},
      {good + 'A', "signature"},
      {signed_token(R"({"sub": "a", "aud": "eu1", "exp": 1, "jti": "1"})"), "expired"}};
  for (const auto& [token, words] : cases) {
    const CloseReason reason = end_of(knock(door, token));
    EXPECT_EQ(reason.cause, Cause::bad_token);
    EXPECT_THAT(reason.detail, HasSubstr(words));
  }
  EXPECT_THAT(game.events, testing::IsEmpty());
  const Snapshot seen = game.runtime.snapshot();
  EXPECT_THAT(seen.recent_closes, testing::IsEmpty());
  EXPECT_EQ(seen.listeners.at(0).refused, cases.size());
}

TEST_F(Tokens, AClientInTheSecureHandshakeLearnsWhyToo) {
  const Identity identity = Identity::generate();
  const Listener door = game.endpoint.listen("wss://localhost:0", guarded(identity));
  EXPECT_EQ(end_of(knock(door, good + 'A', identity.public_key())).cause, Cause::bad_token);
}

TEST_F(Tokens, NoLogHasAnyPartOfOne) {
  std::mutex mutex;
  std::string log;
  const auto sink = [&](LogLevel, std::string_view text) {
    const std::lock_guard lock{mutex};
    log += text;
  };
  {
    const Runtime both{{.network = {.threads = 1}, .log = {.level = LogLevel::debug}}, {.log_sink = sink}};
    const Listener door = both.endpoint().listen("wss://localhost:0", guarded());
    ConnectOptions options = connecting();
    options.token = good;
    const Connection first = both.endpoint().connect(door.url(), options);
    const Connection second = both.endpoint().connect(door.url(), options);
    ASSERT_TRUE(
        eventually([&] { return both.endpoint().drain(), first.close_reason() || second.close_reason(); }));
  }
  const std::lock_guard lock{mutex};
  EXPECT_THAT(log, HasSubstr("refused: the token has been used before"));
  for (std::size_t at = 0; at + 12 <= good.size(); ++at)
    EXPECT_EQ(log.find(good.substr(at, 12)), std::string::npos);
}

TEST_F(Tokens, NoAnswerHasOneAsItsSubprotocol) {
  const RawGame open_to_all;
  const auto answer_to = [&](const std::string& offers) {
    return StockPeer{open_to_all.door.port(), upgrade("/", "Sec-WebSocket-Protocol: " + offers + "\r\n")}
        .head;
  };
  EXPECT_THAT(answer_to("bearer.a.b.c, game"), HasSubstr("Sec-WebSocket-Protocol: game\r\n"));
  EXPECT_THAT(answer_to("bearer.a.b.c"), AllOf(HasSubstr(" 400 "), testing::Not(HasSubstr("a.b.c"))));
}

}  // namespace
}  // namespace tickferry::test::websocket
