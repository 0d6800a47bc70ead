// Tokens, receipts, redirects and simulated links, over real QUIC.
#include <fstream>

#include "c/game.hpp"
#include "support/system.hpp"

namespace tickferry::test {
namespace {

class CQuic : public testing::Test {
 protected:
  CQuic() {
    std::ofstream{key_file} << secret << '\n';
    EXPECT_EQ(tickferry_token_key_load(key_file.c_str(), &signer), TICKFERRY_OK) << tickferry_error_message();
    tickferry_identity_generate(&listening.identity);
    tickferry_identity_public_key(listening.identity, &server_key);
    listening.token_key_file = key_file.c_str();
    dialling.server_key = &server_key;
    const auto on_open = [](void* context, tickferry_connection* connection) {
      return static_cast<CQuic*>(context)->opened = connection, 0;
    };
    tickferry_endpoint_on_open(game.endpoint, on_open, this, nullptr);
  }
  ~CQuic() override {
    tickferry_token_key_destroy(signer);
    tickferry_identity_destroy(listening.identity);
    remove_folder(folder);
  }

  /// Returns its URL.
  std::string listen(const char* audience) {
    listening.audience = audience;
    tickferry_listener* door = nullptr;
    EXPECT_EQ(tickferry_endpoint_listen(game.endpoint, "quic://127.0.0.1:0", &listening, &door), TICKFERRY_OK)
        << tickferry_error_message();
    const tickferry_result port = tickferry_listener_port(door);
    tickferry_listener_release(door);
    return "quic://127.0.0.1:" + std::to_string(port);
  }
  std::string token_for(const char* audience) {
    auto options = sized<tickferry_token_options>();
    options.subject = "ada";
    options.audience = audience;
    options.lifetime = 10 * minute;
    options.claims = R"({"team": "red"})";
    char* text = nullptr;
    EXPECT_EQ(tickferry_token_key_issue(signer, &options, &text), TICKFERRY_OK) << tickferry_error_message();
    const std::string token = text != nullptr ? text : "";
    tickferry_text_free(text);
    return token;
  }
  tickferry_connection* dial(const std::string& url, const std::string& token) {
    dialling.token = token.c_str();
    tickferry_connection* connection = nullptr;
    EXPECT_EQ(tickferry_endpoint_connect(game.endpoint, url.c_str(), &dialling, &connection), TICKFERRY_OK)
        << tickferry_error_message();
    return connection;
  }
  tickferry_connection* newcomer() {
    EXPECT_TRUE(game.tick_until([&] { return opened != nullptr; }));
    return std::exchange(opened, nullptr);
  }

  const std::string secret = std::string(40, 's');
  const std::string folder = make_temporary_folder();
  const std::string key_file = folder + "/secret";
  OwnedRuntime runtime =
      runtime_from("network.threads = 1\nlimits.unreliable_lifetime = '1min'\nlimits.close_timeout = '1min'");
  Game game{runtime};
  tickferry_token_key* signer = nullptr;
  tickferry_public_key server_key{};
  tickferry_listen_options listening = sized<tickferry_listen_options>();
  tickferry_connect_options dialling = sized<tickferry_connect_options>();
  tickferry_connection* opened = nullptr;
};

TEST_F(CQuic, OnlyATicketHolderGetsInAndTheGameReadsItsClaims) {
  const std::string url = listen("eu1");
  EXPECT_THAT(game.hear(dial(url, token_for("us1"))).at(0), testing::StartsWith("bad_token"));
  EXPECT_EQ(opened, nullptr);

  tickferry_token_key_destroy(signer);
  ASSERT_EQ(tickferry_token_key_parse(secret.data(), secret.size(), &signer), TICKFERRY_OK);
  dial(url, token_for("eu1"));
  auto claims = sized<tickferry_claims>();
  ASSERT_EQ(tickferry_connection_get_claims(newcomer(), &claims), 1);
  EXPECT_EQ((std::string{claims.subject, claims.subject_size}), "ada");
  EXPECT_STRNE(claims.id, "");
  EXPECT_THAT(claims.json, testing::HasSubstr("red"));
  EXPECT_THAT(claims.json, testing::HasSubstr(std::to_string(claims.expires)));
}

TEST_F(CQuic, ABadKeyOrOptionMakesNoToken) {
  tickferry_token_key* weak = nullptr;
  EXPECT_TRUE(fails(tickferry_token_key_parse("short", 5, &weak), TICKFERRY_BAD_CONFIG, ""));
  EXPECT_TRUE(
      fails(tickferry_token_key_load((folder + "/gone").c_str(), &weak), TICKFERRY_BAD_CONFIG, "gone"));
  char* text = nullptr;
  EXPECT_TRUE(
      fails(tickferry_token_key_issue(signer, nullptr, &text), TICKFERRY_INVALID_ARGUMENT, "subject"));
}

TEST_F(CQuic, AReceiptComesOverASimulatedLinkThatTheInfoDescribes) {
  constexpr std::int64_t millisecond = 1'000'000;
  auto link = sized<tickferry_link_simulation>();
  link.delay = 10 * millisecond;
  listening.simulate = dialling.simulate = &link;
  tickferry_connection* const client = dial(listen("eu1"), token_for("eu1"));
  tickferry_connection* const player = newcomer();
  const auto reliably = sized<tickferry_send_options>();
  EXPECT_EQ(tickferry_connection_send_tracked(player, 9, "map", 3, &reliably), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(game.hear(client), Texts{"map"});
  EXPECT_EQ(game.hear(player), Texts{"arrived 9"});
  const tickferry_connection_info info = info_of(player);
  EXPECT_GE(info.rtt, 30 * millisecond);  // of 40, which both ends' links add up to
  EXPECT_GT(info.send_rate, 0U);
  EXPECT_GT(info.sent_bytes, 0U);
  EXPECT_LT(info.since_heard, minute);
}

TEST_F(CQuic, ARedirectedClientKeepsItsHandleAndAKickedOneLearnsWhy) {
  tickferry_connection* const client = dial(listen("eu1"), token_for("eu1"));
  tickferry_connection* const before = newcomer();
  EXPECT_EQ(tickferry_connection_redirect(before, listen("eu2").c_str(), token_for("eu2").c_str()), 1);
  tickferry_connection* const after = newcomer();
  EXPECT_THAT(game.hear(before).at(0), testing::StartsWith("remote_close"));
  say(client, "hello");
  EXPECT_EQ(game.hear(after), Texts{"hello"});

  auto kick = sized<tickferry_close_options>();
  kick.detail = "cheating";
  kick.code = 7;
  kick.discard_backlog = 1;
  tickferry_connection_close_with(after, &kick);
  EXPECT_EQ(game.hear(client), Texts{"remote_close 7: cheating"});
}

}  // namespace
}  // namespace tickferry::test
