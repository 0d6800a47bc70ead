// The checks of a Login, with no connection.
#include "bedrock/verify.hpp"

#include <gmock/gmock.h>

#include "login/flaws.hpp"
#include "login/keys.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;

struct LoginChecks : testing::Test {
  /// Empty if it passes, and `player` is then set.
  std::string refusal_of(const std::string& identity) {
    return refusal_once_keys_are_in([&] {
      const auto verified = detail::login::verify({identity, client_data}, circumstances, rules, key_set,
                                                  authority::Date{std::chrono::seconds{now}});
      EXPECT_EQ(verified.key, key.public_key());
      player = verified.player;
    });
  }
  [[nodiscard]] std::string signed_in() const { return with_token(Draft{key, now}.text()); }
  [[nodiscard]] std::string self_signed(const json& more = json::object()) const {
    json claims{{"cpk", der_of(key)}, {"xname", "Ada"}, {"xid", adas_xuid}, {"leguuid", adas_uuid}};
    claims.update(more);
    return with_token(es384(key, claims.dump()), 2);
  }

  static constexpr std::int64_t now = 1'800'000'000;
  const KeyPair key = KeyPair::generate();
  const KeyPair root = KeyPair::generate();
  std::string client_data = es384(key, R"({"LanguageCode":"cy_GB"})");
  detail::login::Circumstances circumstances{.offer_key = key.public_key()};
  detail::login::Rules rules{.has_own_keys = true, .chain_root = root.public_key()};
  KeyCallback keys;
  ManualClock clock;
  authority::KeySet key_set{authority::KeySource::of({}, keys.callback()), &clock,
                            [](LogLevel, std::string_view) {}, [] {}};
  bedrock::Player player;
};

TEST_F(LoginChecks, AGoodTokenGivesThePlayer) {
  for (const auto& change : oddities(key)) {
    Draft token{key, now};
    change(token);
    player = {};
    EXPECT_EQ(refusal_of(with_token(token.text())), "") << token.claims;
    EXPECT_THAT(player,
                testing::FieldsAre("Ada", adas_xuid, adas_uuid, 0, true, R"({"LanguageCode":"cy_GB"})"));
  }
}

TEST_F(LoginChecks, EachFlawOfTheTokenIsRefusedAlone) {
  circumstances = {.has_cipher = true};
  for (const bool offline : {false, true}) {
    circumstances.offline = offline;
    for (const Flaw& flaw : flaws()) {
      Draft token{key, now};
      flaw.spoil(token);
      EXPECT_THAT(refusal_of(with_token(token.text())), HasSubstr(flaw.refusal));
    }
  }
}

TEST_F(LoginChecks, TheAuthenticationTypeMustSaySignedIn) {
  const std::string token = Draft{key, now}.text();
  EXPECT_EQ(refusal_of(with_token(token, 1)), "the AuthenticationType is a guest's");
  EXPECT_EQ(refusal_of(with_token(token, 2)), "only players who are signed in may join");
  EXPECT_EQ(refusal_of(with_token(token, 3)), "the AuthenticationType is unknown");
  EXPECT_EQ(refusal_of(json{{"Token", token}}.dump()), "the AuthenticationType is missing");
  EXPECT_EQ(refusal_of(with_token(es384(key, Draft{key, now}.claims.dump()))),
            "the token's algorithm is not RS256");
}

TEST_F(LoginChecks, TheClientDataMustBeAnObjectThatTheTokensKeyHasSigned) {
  client_data = es384(KeyPair::generate(), "{}");
  EXPECT_EQ(refusal_of(signed_in()), "the client data's signature is wrong");
  client_data = base64url(R"({"alg":"none"})") + '.' + base64url("{}") + '.';
  EXPECT_EQ(refusal_of(signed_in()), "the client data's algorithm is not ES384");
  const std::string deep = R"({"a":)" + std::string(100'000, '[') + std::string(100'000, ']') + '}';
  for (const std::string& text :
       {std::string{"[]"}, std::string{"{}\0x", 4}, std::string{"{\"\xff\":1}"}, deep}) {
    client_data = es384(key, text);
    EXPECT_EQ(refusal_of(signed_in()), "the client data's claims are not a JSON object, or nest too deep");
  }
}

TEST_F(LoginChecks, TheKeyMustBeTheOffers) {
  circumstances.offer_key = KeyPair::generate().public_key();
  EXPECT_EQ(refusal_of(signed_in()), "the Login's key is not the offer's");
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(self_signed()), "the Login's key is not the offer's");
}

TEST_F(LoginChecks, WithNoProofOfTheKeyNobodyIsSignedIn) {
  circumstances.offer_key.clear();
  EXPECT_EQ(refusal_of(signed_in()), "the connection has neither a cipher nor the key of an offer");
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(signed_in()), "");
  EXPECT_FALSE(player.signed_in || !player.xuid.empty() || player.uuid == adas_uuid);
}

TEST_F(LoginChecks, TheNameMustBeFitToShow) {
  for (const std::string& name :
       {std::string{}, std::string{" "}, std::string(65, 'a'), std::string{"Ada\nAdmin"},
        std::string{"\x1b[2J"}, json::parse(R"("\u202eadA")").get<std::string>()}) {
    Draft token{key, now};
    token.claims["xname"] = name;
    EXPECT_EQ(refusal_of(with_token(token.text())), "the name is not 1 to 64 bytes of printable text");
  }
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(self_signed({{"xname", "Zo\xc3\xab 7"}})), "");
  EXPECT_EQ(player.name, "Zo\xc3\xab 7");
}

TEST_F(LoginChecks, AnOfflinePlayerCannotClaimAnAccount) {
  EXPECT_EQ(refusal_of(self_signed()), "only players who are signed in may join");
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(self_signed()), "");
  EXPECT_THAT(player,
              testing::FieldsAre("Ada", "", "ef8f2115-2d95-8e6d-bd5e-c0cfdbd8c3cc", 0, false, testing::_));
  EXPECT_EQ(keys.calls(), 0);
}

TEST_F(LoginChecks, AnOfflinePlayersTokenMustBeItsOwn) {
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(self_signed({{"cpk", der_of(root)}})), "the token's signature is wrong");
  EXPECT_EQ(refusal_of(self_signed({{"exp", now - 60}})), "the token has expired");
}

TEST_F(LoginChecks, AnOfflineServerUsesOnlyKeysThatItsHostHasNamed) {
  circumstances.offline = true;
  rules.has_own_keys = false;
  EXPECT_EQ(refusal_of(signed_in()), "");
  EXPECT_FALSE(player.signed_in || !player.xuid.empty());
  EXPECT_EQ(keys.calls(), 0);
  rules.has_own_keys = true;
  EXPECT_EQ(refusal_of(signed_in()), "");
  EXPECT_EQ(player.xuid, adas_xuid);
}

TEST_F(LoginChecks, AMalformedIdentityIsRefused) {
  circumstances.takes_chain = true;
  EXPECT_THAT(refusal_of(""), HasSubstr("identity is not a JSON object"));
  for (const char* identity : {"{}", R"({"chain":[]})", R"({"chain":["",""]})", R"({"Certificate":"{}"})"})
    EXPECT_EQ(refusal_of(identity), "the Login has no token, and no chain of one token or three");
  EXPECT_THAT(refusal_of(R"({"chain":[1,2,3]})"), HasSubstr("first token is not three parts"));
}

struct ChainChecks : LoginChecks {
  ChainChecks() { circumstances = {.takes_chain = true, .has_cipher = true}; }

  struct Link {
    const KeyPair* signer;
    json claims;
  };
  [[nodiscard]] std::vector<Link> good_chain() const {
    const auto naming = [](const KeyPair& next) {
      return json{{"iss", "Mojang"}, {"nbf", now}, {"exp", now + 3600}, {"identityPublicKey", der_of(next)}};
    };
    std::vector<Link> links{
        {&key, {{"identityPublicKey", der_of(root)}}}, {&root, naming(middle)}, {&middle, naming(key)}};
    links[2].claims["extraData"] = {{"displayName", "Ada"}, {"XUID", adas_xuid}};
    return links;
  }
  static std::string identity_of(const std::vector<Link>& links) {
    json chain = json::array();
    for (const Link& link : links) chain.push_back(es384(*link.signer, link.claims.dump()));
    return json{{"chain", chain}}.dump();
  }
  std::string refusal_with(std::size_t link, const char* claim, const json& value) {
    std::vector<Link> links = good_chain();
    links[link].claims.merge_patch({{claim, value}});  // in which null removes
    return refusal_of(identity_of(links));
  }

  const KeyPair middle = KeyPair::generate();
};

TEST_F(ChainChecks, OneThatLeadsToTheRootGivesThePlayer) {
  const std::string bare = identity_of(good_chain());
  for (const std::string& identity :
       {bare, json{{"AuthenticationType", 0}, {"Certificate", bare}, {"Token", ""}}.dump()}) {
    player = {};
    EXPECT_EQ(refusal_of(identity), "");
    EXPECT_THAT(player, testing::FieldsAre("Ada", adas_xuid, adas_uuid, 0, true, testing::_));
  }
  EXPECT_EQ(refusal_with(0, "extraData", {{"displayName", "Admin"}, {"XUID", "1"}}), "");
  EXPECT_EQ(player.xuid, adas_xuid);
  EXPECT_EQ(keys.calls(), 0);
}

TEST_F(ChainChecks, EachFlawIsRefusedAlone) {
  for (const std::size_t link : {1U, 2U}) {
    const std::string name = link == 1 ? "the chain's second token" : "the chain's third token";
    EXPECT_EQ(refusal_with(link, "exp", now - 60), name + " has expired");
    EXPECT_EQ(refusal_with(link, "exp", nullptr), name + " has no `exp`");
    EXPECT_EQ(refusal_with(link, "nbf", now + 61), name + " is not yet valid");
    EXPECT_EQ(refusal_with(link, "iss", "self"), name + " is from another issuer");
    std::vector<Link> links = good_chain();
    links[link].signer = &key;
    EXPECT_EQ(refusal_of(identity_of(links)), name + "'s signature is wrong");
  }
  json forged = json::parse(identity_of(good_chain()));
  const std::string first = forged["chain"][0];
  const std::string other = es384(middle, "{}");
  forged["chain"][0] = first.substr(0, first.rfind('.')) + other.substr(other.rfind('.'));
  EXPECT_EQ(refusal_of(forged.dump()), "the chain's first token's signature is wrong");
  EXPECT_EQ(refusal_with(0, "exp", now - 60), "the chain's first token has expired");
  EXPECT_EQ(refusal_with(2, "extraData", {{"XUID", ""}}), "the chain's third token has no XUID");
  EXPECT_EQ(refusal_with(2, "identityPublicKey", der_of(middle)), "the client data's signature is wrong");
  EXPECT_EQ(refusal_with(2, "identityPublicKey", nullptr), "the client data's signer has no P-384 key");
  rules.chain_root = middle.public_key();
  EXPECT_EQ(refusal_of(identity_of(good_chain())), "the chain does not lead to the root key");
}

TEST_F(ChainChecks, AnOfflineServerWithNoKeysOfItsOwnKnowsNoAccount) {
  circumstances.offline = true;
  rules.has_own_keys = false;
  EXPECT_EQ(refusal_of(identity_of(good_chain())), "");
  EXPECT_FALSE(player.signed_in);
}

TEST_F(ChainChecks, OneTokenIsAnOfflinePlayers) {
  const std::string identity = identity_of({{&key, good_chain()[2].claims}});
  EXPECT_EQ(refusal_of(identity), "only players who are signed in may join");
  circumstances.offline = true;
  EXPECT_EQ(refusal_of(identity), "");
  EXPECT_FALSE(player.signed_in || !player.xuid.empty() || player.uuid == adas_uuid);
}

}  // namespace
}  // namespace tickferry::test
