// ENet carries Bedrock's format here, so that no test needs RakNet's or WebRTC's sockets.
#include <future>

#include "c/game.hpp"
#include "login/issuer.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class CLogin : public testing::Test {
 protected:
  struct Vault : Counted {
    std::string text = issuer().key_set();
  };

  CLogin() {
    options.protocols = &protocol;
    options.protocol_count = 1;
    options.context = static_cast<Counted*>(&vault);
    options.free_context = Counted::free;
    options.key_set = [](void* context, const char** json) {
      *json = static_cast<Vault*>(static_cast<Counted*>(context))->text.c_str();
      return Counted::job(context, nullptr);
    };
  }

  void start() {
    ASSERT_EQ(tickferry_login_create(game.endpoint, &options, &login), TICKFERRY_OK)
        << tickferry_error_message();
    const auto on_player = [](void* context, tickferry_connection* connection,
                              const tickferry_player* player) {
      auto& self = *static_cast<CLogin*>(context);
      self.joined = connection;
      self.told = {player->name,
                   player->xuid,
                   player->uuid,
                   player->client_data,
                   std::to_string(player->protocol),
                   std::to_string(player->signed_in)};
      return self.admits ? TICKFERRY_OK : tickferry_fail("the world is full");
    };
    const auto on_failure = [](void* context, tickferry_connection* gone, const char* cause,
                               const char* detail) {
      auto& self = *static_cast<CLogin*>(context);
      self.failed = gone;
      self.told = {cause, detail, info_of(gone).address};
    };
    tickferry_login_on_player(login, on_player, this, nullptr);
    tickferry_login_on_failure(login, on_failure, this, nullptr);
  }
  void dial() {
    auto listening = sized<tickferry_listen_options>();
    auto dialling = sized<tickferry_connect_options>();
    listening.format = dialling.format = "bedrock";
    tickferry_listener* door = nullptr;
    tickferry_endpoint_listen(game.endpoint, "enet://127.0.0.1:0", &listening, &door);
    const std::string url = "enet://127.0.0.1:" + std::to_string(tickferry_listener_port(door));
    tickferry_listener_release(door);
    EXPECT_EQ(tickferry_endpoint_connect(game.endpoint, url.c_str(), &dialling, &client), TICKFERRY_OK);
  }
  /// Returns the server's end.
  tickferry_connection* plug_in(const tickferry_offer_key* offer_key) {
    auto nethernet = sized<tickferry_connection_options>();
    nethernet.format = "nethernet";
    const auto ends = game.pair(&nethernet, &nethernet);
    client = ends.second;
    EXPECT_EQ(tickferry_login_begin(login, ends.first, offer_key), TICKFERRY_OK) << tickferry_error_message();
    return ends.first;
  }
  std::string ask(const Bytes& packet) {
    EXPECT_EQ(say(client, string_of(packet)), TICKFERRY_SEND_QUEUED);
    return game.hear(client).at(0);
  }
  /// Returns the answer to the Login.
  std::string send_login() {
    ask(with_protocol({0xc1, 1}, 2169));
    tickferry_connection_enable_compression(client, TICKFERRY_BOTH, nullptr);
    return ask(login_packet(with_token(Draft{key}.text()), es384(key, R"({"SkinId":"a"})")));
  }
  std::string answer_handshake(const std::string& handshake) {
    const std::string token = handshake.substr(3);
    const Key shared = key.agree(bytes_of(decoded(json::parse(part_of(token, 0)).at("x5u"))),
                                 bytes_of(decoded(json::parse(part_of(token, 1)).at("salt"))));
    tickferry_connection_enable_encryption(client, TICKFERRY_BOTH, shared.data());
    return ask({4});
  }
  void leave_and_fail() {
    tickferry_connection_close(client, nullptr, 0);
    EXPECT_TRUE(game.tick_until([&] { return failed != nullptr; }));
  }

  const std::int32_t protocol = 2169;
  const std::string success{"\2\0\0\0\0", 5};
  const KeyPair key = KeyPair::generate();
  Vault vault;
  tickferry_login_options options = sized<tickferry_login_options>();
  bool admits = true;
  Texts told;
  tickferry_connection* joined = nullptr;
  tickferry_connection* failed = nullptr;
  OwnedRuntime runtime = runtime_from("network.threads = 1\nbedrock.key_set_file = 'never read'");
  Game game{runtime};
  tickferry_login* login = nullptr;
  tickferry_connection* client = nullptr;
};

TEST_F(CLogin, AListenersPlayerLogsInPlaysAndIsKicked) {
  start();
  dial();
  EXPECT_EQ(answer_handshake(send_login()), success);
  EXPECT_THAT(told, ElementsAre("Ada", adas_xuid, adas_uuid, R"({"SkinId":"a"})", "2169", "1"));
  EXPECT_EQ(say(client, "\tchat"), TICKFERRY_SEND_QUEUED);
  EXPECT_THAT(game.hear(joined), ElementsAre("\tchat"));

  EXPECT_EQ(tickferry_login_destroy(login), TICKFERRY_OK);
  EXPECT_EQ(vault.freed, 1);
  EXPECT_EQ(tickferry_bedrock_kick(joined, protocol, "bedtime"), TICKFERRY_OK);
  EXPECT_THAT(game.hear(client), ElementsAre(HasSubstr("bedtime")));
  tickferry_connection_close(client, nullptr, 0);
  EXPECT_THAT(game.hear(joined), ElementsAre("local_close 0: bedtime"));
}

TEST_F(CLogin, ARefusedConnectionHasAHandleOnlyForItsFailure) {
  vault.text = second_issuer().key_set();
  start();
  dial();
  EXPECT_THAT(send_login(), HasSubstr("login refused: "));
  leave_and_fail();
  EXPECT_THAT(told, ElementsAre("local_close", StartsWith("login refused: "), StartsWith("127.0.0.1:")));
  EXPECT_EQ(tickferry_connection_is_open(failed), TICKFERRY_STALE_HANDLE);
  EXPECT_THAT(game.heard[failed], IsEmpty());
}

TEST_F(CLogin, AnOpenedConnectionKeepsItsHandleAndNeedsItsOffersKey) {
  start();
  tickferry_offer_key offer_key{};
  EXPECT_TRUE(fails(tickferry_login_begin(login, game.pair().first, &offer_key), TICKFERRY_INVALID_ARGUMENT,
                    "P-384"));
  std::copy(key.public_key().begin(), key.public_key().end(), offer_key.bytes);
  tickferry_connection* server = plug_in(&offer_key);
  EXPECT_EQ(tickferry_bedrock_offer_key(server, &offer_key), 0);
  EXPECT_EQ(send_login(), success);
  EXPECT_EQ(joined, server);

  server = plug_in(nullptr);
  EXPECT_THAT(send_login(), HasSubstr("the key of an offer"));
  leave_and_fail();
  EXPECT_EQ(failed, server);
  EXPECT_THAT(game.hear(server), ElementsAre(StartsWith("local_close 0: login refused: ")));
}

TEST_F(CLogin, AnOfflinePlayerHasNoXuidAndAFailingHandlerClosesIt) {
  options.offline = 1;
  admits = false;
  start();
  tickferry_connection* const server = plug_in(nullptr);
  send_login();
  EXPECT_THAT(told, ElementsAre("Ada", "", testing::Ne(adas_uuid), testing::_, "2169", "0"));
  EXPECT_THAT(game.hear(server),
              ElementsAre(testing::AllOf(StartsWith("handler_error"), HasSubstr("the world is full"))));
}

TEST_F(CLogin, AKeySetThatFailsRefusesEveryone) {
  vault.body = [](tickferry_call*) { return tickferry_fail("the vault is shut"); };
  start();
  dial();
  EXPECT_THAT(send_login(), HasSubstr("try again later"));
  EXPECT_EQ(vault.runs, 1);
}

TEST_F(CLogin, MistakesAreNamedAndEachContextIsFreedOnce) {
  options.protocol_count = 0;
  EXPECT_TRUE(fails(tickferry_login_create(game.endpoint, &options, &login), TICKFERRY_INVALID_ARGUMENT,
                    "protocols"));
  options.protocol_count = 1;
  options.chain_root = "nonsense";
  EXPECT_TRUE(fails(tickferry_login_create(game.endpoint, &options, &login), TICKFERRY_INVALID_ARGUMENT,
                    "chain_root"));
  options.chain_root = nullptr;
  options.max_client_data = SIZE_MAX;
  EXPECT_TRUE(fails(tickferry_login_create(game.endpoint, &options, &login), TICKFERRY_INVALID_ARGUMENT,
                    "max_client_data"));
  options.max_client_data = 0;
  start();
  tickferry_login* another = nullptr;
  EXPECT_TRUE(
      fails(tickferry_login_create(game.endpoint, &options, &another), TICKFERRY_INVALID_STATE, "already"));
  EXPECT_EQ(std::async(std::launch::async, tickferry_login_destroy, login).get(), TICKFERRY_WRONG_THREAD);
  auto listening = sized<tickferry_listen_options>();
  listening.key_set = options.key_set;
  listening.key_set_context = options.context;
  listening.free_key_set_context = Counted::free;
  EXPECT_EQ(tickferry_endpoint_listen(game.endpoint, "nonsense", &listening, nullptr),
            TICKFERRY_INVALID_ARGUMENT);
  EXPECT_EQ(vault.freed, 5);

  tickferry_endpoint_release(game.endpoint);
  EXPECT_EQ(vault.freed, 6);
  EXPECT_EQ(tickferry_login_destroy(login), TICKFERRY_STALE_HANDLE);
}

}  // namespace
}  // namespace tickferry::test
