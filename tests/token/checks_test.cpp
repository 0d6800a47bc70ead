// Each refused token here fails one check alone.
#include <openssl/err.h>

#include <nlohmann/json.hpp>

#include "support/paths.hpp"
#include "support/shared_files.hpp"
#include "token/rig.hpp"
#include "token/vectors.hpp"

namespace tickferry::test {
namespace {

using nlohmann::json;

std::chrono::system_clock::time_point at(std::int64_t seconds) {
  return std::chrono::system_clock::time_point{std::chrono::seconds{seconds}};
}

/// Good claims, with those of `changes` in their place. A null removes one.
std::string claims_with(const std::string& changes = "{}") {
  json claims = json::parse(R"({"sub": "ada", "aud": "eu1", "exp": 2000, "jti": "1"})");
  claims.merge_patch(json::parse(changes));
  return claims.dump();
}

std::string token_with(const std::string& changes = "{}") { return signed_token(claims_with(changes)); }

/// Empty if a new gate lets it in.
std::string refusal_of(const std::string& token, const std::string& key = token_secret,
                       std::int64_t now = 1000) {
  const auto verdict = checker_of(key).check(token, at(now));
  EXPECT_NE(verdict.claims == nullptr, verdict.refusal.empty());
  EXPECT_LE(verdict.refusal.size(), 112U) << "it must fit in a WebSocket's close frame";
  return verdict.refusal;
}

TEST(TokenChecks, AGoodTokenGivesAllOfItsClaims) {
  const std::string claims = claims_with(R"({"sub": "Zoë", "party": {"size": 3}})");
  const auto verdict = checker_of().check(signed_token(claims), at(1000));
  ASSERT_NE(verdict.claims, nullptr) << verdict.refusal;
  EXPECT_EQ(verdict.claims->subject, "Zoë");
  EXPECT_EQ(verdict.claims->id, "1");
  EXPECT_EQ(verdict.claims->expires, 2000);
  EXPECT_EQ(json::parse(verdict.claims->json), json::parse(claims));
}

TEST(TokenChecks, TokensFromPythonGetIn) {
  EXPECT_EQ(refusal_of(hs256_token), "");
  EXPECT_EQ(refusal_of(es256_token, es256_public_key), "");
}

TEST(TokenChecks, OneThatRelease03IssuedGetsIn) {
  const std::string stored = read_file(source_path("tests/compat/token_0_3.jwt"));
  const auto verdict = checker_of(read_file(source_path("tests/compat/token_0_3.key")))
                           .check(stored.substr(0, stored.find_first_of("\r\n")), at(1798872566));
  ASSERT_NE(verdict.claims, nullptr) << verdict.refusal;
  EXPECT_EQ(verdict.claims->subject, "ada");
  EXPECT_EQ(json::parse(verdict.claims->json).at("team"), "red");
}

TEST(TokenChecks, AnEmptyOneIsMissing) { EXPECT_THAT(refusal_of(""), HasSubstr("missing")); }

TEST(TokenChecks, WhatIsNoJwtIsMalformed) {
  const std::string good = token_with();
  const std::string rest = good.substr(good.find('.'));
  for (const std::string& token : std::vector<std::string>{
           "a", ".", "..", "a.b.c", good + '.', good + '=', good + '\0', ' ' + good, good + "\xff",
           "\x80" + rest, good.substr(0, good.rfind('.')), signed_token("[]"), signed_token("{"),
           signed_token(""), signed_token("{\"sub\": \"\xff\"}"), signed_token(claims_with(), "7"),
           signed_token(claims_with(), R"({"alg": "HS256", "crit": ["b64"]})")}) {
    EXPECT_THAT(refusal_of(token), HasSubstr("malformed")) << token;
  }
  EXPECT_THAT(refusal_of(es256_token + std::string{"\xff"}, es256_public_key), HasSubstr("malformed"));
}

TEST(TokenChecks, SizeAndDepthAreBounded) {
  const auto padded = [](std::size_t size) {
    return token_with(R"({"x": ")" + std::string(size, 'x') + "\"}");
  };
  ASSERT_EQ(padded(6030).size(), 8192U);
  EXPECT_EQ(refusal_of(padded(6030)), "");
  EXPECT_THAT(refusal_of(padded(6031)), HasSubstr("8 KiB"));

  const auto nested = [](const std::string& object, std::size_t depth) {
    return R"({"x":)" + std::string(depth, '[') + std::string(depth, ']') + ',' + object.substr(1);
  };
  EXPECT_EQ(refusal_of(signed_token(nested(claims_with(), 32))), "");
  EXPECT_THAT(refusal_of(signed_token(nested(claims_with(), 33))), HasSubstr("too deep"));
  EXPECT_THAT(refusal_of(signed_token(claims_with(), nested(hs256_header, 2900))), HasSubstr("too deep"));
}

TEST(TokenChecks, EachOfFourClaimsIsNeededAndHasItsType) {
  for (const char* change :
       {R"({"sub": null})", R"({"sub": 7})", R"({"sub": ""})", R"({"jti": null})", R"({"jti": 7})",
        R"({"aud": null})", R"({"aud": 7})", R"({"exp": null})", R"({"exp": "2000"})", R"({"exp": 1e300})",
        R"({"exp": 1800000000000})", R"({"nbf": "0"})"}) {
    EXPECT_THAT(refusal_of(token_with(change)),
                AllOf(HasSubstr("malformed"), HasSubstr('`' + std::string{change}.substr(2, 3) + '`')))
        << change;
  }
}

TEST(TokenChecks, TheSignatureMustBeTheKeys) {
  const auto wrong = HasSubstr("signature");
  EXPECT_THAT(refusal_of(signed_token(claims_with(), hs256_header, token_secret + '!')), wrong);
  EXPECT_THAT(refusal_of(es256_token_of_another_key, es256_public_key), wrong);
  for (const auto& [good, key] :
       {std::pair<std::string, std::string>{hs256_token, token_secret}, {es256_token, es256_public_key}}) {
    const std::size_t dot = good.rfind('.');
    const std::string header = good.substr(0, good.find('.') + 1);
    EXPECT_THAT(refusal_of(header + base64url(claims_with(R"({"sub": "eve"})")) + good.substr(dot), key),
                wrong);
    EXPECT_THAT(refusal_of(good + 'A', key), wrong);
    for (std::size_t index = dot + 1; index < good.size(); ++index) {
      std::string changed = good;
      changed[index] = changed[index] == 'B' ? 'C' : 'B';
      EXPECT_THAT(refusal_of(changed, key), wrong) << index;
      EXPECT_THAT(refusal_of(good.substr(0, index), key), wrong) << index;
    }
  }
}

TEST(TokenChecks, OnlyTheKeyDecidesTheAlgorithm) {
  for (const char* header :
       {R"({"alg": "none"})", R"({"alg": "HS512"})", R"({"alg": "hs256"})", R"({"alg": 7})", "{}"})
    EXPECT_THAT(refusal_of(signed_token(claims_with(), header)), HasSubstr("algorithm is not HS256"))
        << header;
  EXPECT_THAT(refusal_of(es256_token), HasSubstr("algorithm is not HS256"));
  const std::string not_signed = base64url(R"({"alg": "none"})") + '.' + base64url(claims_with()) + '.';
  EXPECT_THAT(refusal_of(not_signed), HasSubstr("algorithm"));
  EXPECT_THAT(refusal_of(not_signed, es256_public_key), HasSubstr("algorithm"));
  // Anyone can sign with the public key as a secret.
  EXPECT_THAT(refusal_of(signed_token(claims_with(), hs256_header, es256_public_key), es256_public_key),
              HasSubstr("algorithm is not ES256"));
}

TEST(TokenChecks, TheAudienceMustBeNamedExactly) {
  EXPECT_EQ(refusal_of(token_with(R"({"aud": ["us1", "eu1"]})")), "");
  for (const char* change : {R"({"aud": "eu"})", R"({"aud": "EU1"})", R"({"aud": "eu1\u0000"})",
                             R"({"aud": []})", R"({"aud": ["us1", ["eu1"]]})"})
    EXPECT_EQ(refusal_of(token_with(change)), "the token is for another audience") << change;
}

TEST(TokenChecks, ItIsValidFromNbfUntilJustBeforeExp) {
  const std::string token = token_with(R"({"nbf": 1500})");
  EXPECT_THAT(refusal_of(token, token_secret, 1499), HasSubstr("not yet valid"));
  EXPECT_EQ(refusal_of(token, token_secret, 1500), "");
  EXPECT_EQ(refusal_of(token, token_secret, 1999), "");
  EXPECT_THAT(refusal_of(token, token_secret, 2000), HasSubstr("expired"));
  EXPECT_EQ(refusal_of(token_with(R"({"exp": 1000.5})")), "");
  EXPECT_THAT(refusal_of(token_with(R"({"exp": -1})")), HasSubstr("expired"));
}

TEST(TokenChecks, AnIdIsUsedOnceAmongTheListenersThatShareAKey) {
  const auto used = std::make_shared<UsedTokens>();
  const std::string token = token_with(R"({"aud": ["eu1", "us1"]})");
  Checker europe = checker_of(token_secret, "eu1", used);
  EXPECT_EQ(europe.check(token, at(1000)).refusal, "");
  EXPECT_THAT(europe.check(token, at(1999)).refusal, HasSubstr("used before"));
  EXPECT_THAT(europe.check(token_with(), at(1000)).refusal, HasSubstr("used before"));
  EXPECT_THAT(checker_of(token_secret, "us1", used).check(token, at(1000)).refusal, HasSubstr("used before"));
  EXPECT_EQ(europe.check(token_with(R"({"jti": "2"})"), at(1000)).refusal, "");
  EXPECT_EQ(checker_of(es256_public_key, "eu1", used).check(es256_token, at(1000)).refusal, "");
}

TEST(TokenChecks, ARefusedTokenUsesNothingUp) {
  Checker gate = checker_of(token_secret, "eu1", std::make_shared<UsedTokens>(1));
  for (const std::string& token :
       {token_with() + 'A', token_with(R"({"aud": "us1"})"), token_with(R"({"nbf": 1500})"),
        token_with(R"({"sub": null})"), token_with(R"({"exp": 999})")})
    EXPECT_EQ(gate.check(token, at(1000)).claims, nullptr);
  EXPECT_EQ(gate.check(token_with(), at(1000)).refusal, "");
  EXPECT_THAT(gate.check(token_with(R"({"jti": "2"})"), at(1000)).refusal, HasSubstr("too many used tokens"));
}

TEST(TokenChecks, ABadSignatureLeavesNoErrorForTheThreadsTls) {
  const std::string good = es256_token;
  ERR_clear_error();
  EXPECT_THAT(refusal_of(good.substr(0, good.rfind('.') + 1) + std::string(86, 'A'), es256_public_key),
              HasSubstr("signature"));
  EXPECT_EQ(ERR_peek_error(), 0U);
}

}  // namespace
}  // namespace tickferry::test
