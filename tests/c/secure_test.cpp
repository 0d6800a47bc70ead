// Keys, the secure handshake, and the cipher that it sets up.
#include <array>

#include "c/game.hpp"
#include "cli/process.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class CSecure : public testing::Test {
 protected:
  CSecure() {
    EXPECT_EQ(tickferry_identity_generate(&identity), TICKFERRY_OK);
    EXPECT_EQ(tickferry_identity_public_key(identity, &key), TICKFERRY_OK);
    as_server.identity = identity;
    as_client.server_key = &key;
  }
  ~CSecure() override { tickferry_identity_destroy(identity); }

  static std::string taken(char* text) {
    std::string copy = text != nullptr ? text : "";
    tickferry_text_free(text);
    return copy;
  }
  static std::string digits_of(const tickferry_public_key& given) {
    char* text = nullptr;
    EXPECT_EQ(tickferry_public_key_text(&given, &text), TICKFERRY_OK);
    return taken(text);
  }
  /// It frees the identity.
  static tickferry_public_key key_of(tickferry_identity* other) {
    tickferry_public_key found{};
    EXPECT_EQ(tickferry_identity_public_key(other, &found), TICKFERRY_OK);
    EXPECT_EQ(tickferry_identity_destroy(other), TICKFERRY_OK);
    return found;
  }
  [[nodiscard]] std::string secret() const {
    char* text = nullptr;
    EXPECT_EQ(tickferry_identity_secret_text(identity, &text), TICKFERRY_OK);
    return taken(text);
  }
  [[nodiscard]] tickferry_result try_open(const tickferry_connection_options& options) const {
    tickferry_transport* one = nullptr;
    tickferry_transport* other = nullptr;
    tickferry_connection* connection = nullptr;
    tickferry_transport_create_pair(&one, &other);
    tickferry_transport_destroy(other);
    return tickferry_endpoint_open(game.endpoint, one, &options, &connection);
  }

  // Neither of these suits the native format, which a key must choose by itself.
  OwnedRuntime runtime =
      runtime_from("network.threads = 1\ncodec = {compression = 'snappy', cipher = 'bedrock-cfb8'}");
  Game game{runtime};
  tickferry_identity* identity = nullptr;
  tickferry_public_key key{};
  tickferry_connection_options as_server = sized<tickferry_connection_options>();
  tickferry_connection_options as_client = sized<tickferry_connection_options>();
};

TEST_F(CSecure, KeysComeBackFromTheirTextsAndFiles) {
  const std::string digits = digits_of(key);
  EXPECT_EQ(digits.size(), 64U);
  tickferry_public_key parsed{};
  EXPECT_EQ(tickferry_public_key_parse(digits.c_str(), &parsed), TICKFERRY_OK);
  EXPECT_THAT(parsed.bytes, testing::ElementsAreArray(key.bytes));

  const ScratchFolder folder;
  tickferry_identity* again = nullptr;
  EXPECT_EQ(tickferry_identity_parse(secret().c_str(), &again), TICKFERRY_OK);
  EXPECT_EQ(digits_of(key_of(again)), digits);
  EXPECT_EQ(tickferry_identity_load(folder.write("Zoë 世界.key", secret()).c_str(), &again), TICKFERRY_OK);
  EXPECT_EQ(digits_of(key_of(again)), digits);
}

TEST_F(CSecure, AKeyOfTheWrongKindIsRefusedByName) {
  const ScratchFolder folder;
  tickferry_identity* made = identity;
  EXPECT_TRUE(
      fails(tickferry_identity_parse(digits_of(key).c_str(), &made), TICKFERRY_BAD_CONFIG, "public key"));
  EXPECT_EQ(made, nullptr);
  EXPECT_TRUE(
      fails(tickferry_identity_load(folder.path("absent").c_str(), &made), TICKFERRY_BAD_CONFIG, "absent"));
  EXPECT_TRUE(fails(tickferry_public_key_parse(secret().c_str(), &key), TICKFERRY_INVALID_ARGUMENT,
                    "must stay secret"));
}

TEST_F(CSecure, OneOptionAtEachEndIsEnoughAndTheCloseCarriesItsCodeAndText) {
  const auto [server, client] = game.pair(&as_server, &as_client);
  EXPECT_EQ(tickferry_identity_destroy(identity), TICKFERRY_OK);
  say(client, "hello");
  say(server, std::string(5000, 'x'));
  EXPECT_THAT(game.hear(server), ElementsAre("hello"));
  EXPECT_THAT(game.hear(client), ElementsAre(std::string(5000, 'x')));
  EXPECT_TRUE(fails(tickferry_connection_enable_encryption(client, TICKFERRY_BOTH, key.bytes),
                    TICKFERRY_INVALID_STATE, "the secure handshake"));

  EXPECT_EQ(info_of(server).close_code, 0U);
  EXPECT_EQ(tickferry_connection_close_with_code(server, 4'000'000'000, "the match is over", 0),
            TICKFERRY_OK);
  EXPECT_THAT(game.hear(server), ElementsAre("local_close 4000000000: the match is over"));
  EXPECT_THAT(game.hear(client), ElementsAre("remote_close 4000000000: the match is over"));
}

TEST_F(CSecure, AClientWithAnotherServersKeyGetsNothingThrough) {
  tickferry_identity* other = nullptr;
  tickferry_identity_generate(&other);
  key = key_of(other);
  const auto [server, client] = game.pair(&as_server, &as_client);
  say(client, "my password");
  EXPECT_THAT(game.hear(server), ElementsAre(StartsWith("wrong_server_key")));
  EXPECT_THAT(game.hear(client), ElementsAre(StartsWith("wrong_server_key")));
}

TEST_F(CSecure, AKeyMustSuitTheSideAndAFormatThatIsNamed) {
  as_client.format = "bedrock";
  EXPECT_TRUE(fails(try_open(as_client), TICKFERRY_INVALID_ARGUMENT, "only the native format"));
  as_server.is_client = 1;
  EXPECT_TRUE(fails(try_open(as_server), TICKFERRY_INVALID_ARGUMENT, "for the server's end"));
  tickferry_identity_destroy(identity);
  EXPECT_TRUE(fails(try_open(as_server), TICKFERRY_STALE_HANDLE, "identity"));
}

TEST_F(CSecure, TheDatagramCipherAlsoTakesTheHostsOwnKey) {
  as_server = sized<tickferry_connection_options>();
  as_server.format = "native";
  as_server.cipher = "aes-gcm-datagram";
  as_client = as_server;
  as_client.is_client = 1;
  const auto [server, client] = game.pair(&as_server, &as_client);
  const std::array<std::uint8_t, 32> shared{7};
  for (tickferry_connection* end : {server, client}) {
    EXPECT_EQ(tickferry_connection_enable_encryption(end, TICKFERRY_BOTH, shared.data()), TICKFERRY_OK);
    tickferry_connection_activate(end);
  }
  say(client, "hello");
  tickferry_connection_close_with_code(client, 9, "bye", 0);
  EXPECT_THAT(game.hear(server, 2), ElementsAre("hello", "remote_close 9: bye"));
}

}  // namespace
}  // namespace tickferry::test
