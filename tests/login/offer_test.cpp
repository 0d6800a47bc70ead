// The identities in an offer and in its answer.
#include <gmock/gmock.h>

#include <future>

#include "login/flaws.hpp"
#include "login/keys.hpp"
#include "net/bedrock/gate.hpp"
#include "support/eventually.hpp"
#include "support/paths.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Offers : testing::Test {
  using Verdict = detail::OfferGate::Verdict;

  Offers() { options.key_set = keys.callback(); }
  ~Offers() override { keys.hold(false); }

  authority::Gate& gate() {
    if (made) return *made;
    return made.emplace(
        options, config, detail::Fingerprint{"sha-256", "11:22"},
        [this](LogLevel /*level*/, std::string_view text) { logged.emplace_back(text); },
        authority::Clocks{&clock, [this] { return authority::Date{std::chrono::seconds{now.load()}}; }});
  }
  std::future<Verdict> submit(std::string identity, std::string address = "127.0.0.1:1") {
    const auto promise = std::make_shared<std::promise<Verdict>>();
    gate().check({std::move(identity), fingerprints, std::move(address)},
                 [promise](Verdict verdict) { promise->set_value(std::move(verdict)); });
    return promise->get_future();
  }
  Verdict check(std::string identity) { return submit(std::move(identity)).get(); }
  [[nodiscard]] std::string good_line() const { return identity_line(Draft{key, now}.text(), key); }
  [[nodiscard]] std::string self_signed() const { return es384(key, json{{"cpk", jwk_of(key)}}.dump()); }
  [[nodiscard]] std::string line_with_second_key() const {
    Draft token{key, now};
    token.header["kid"] = "second";
    token.signer = &second_issuer();
    return identity_line(token.text(), key);
  }
  json answer() {
    return json::parse(
        json::parse(decoded(check(good_line()).own_identity)).at("assertion").get<std::string>());
  }
  json answers_claims() { return json::parse(part_of(answer().at("token"), 1)); }

  const KeyPair key = KeyPair::generate();
  std::vector<detail::Fingerprint> fingerprints{{"sha-256", "AA:BB"}};
  KeyCallback keys;
  ListenOptions options{.identity = Identity::generate()};
  BedrockConfig config;
  ManualClock clock;
  std::atomic<std::int64_t> now{1'800'000'000};
  std::vector<std::string> logged;
  std::optional<authority::Gate> made;
};

TEST_F(Offers, AGoodTokenGivesItsKey) {
  for (const auto& change : oddities(key)) {
    Draft token{key, now};
    change(token);
    const Verdict verdict = check(identity_line(token.text(), key));
    ASSERT_TRUE(verdict.identity) << verdict.refusal << token.claims;
    EXPECT_EQ(verdict.identity->key, key.public_key());
    EXPECT_FALSE(verdict.identity->offline);
  }
}

TEST_F(Offers, EachFlawOfTheTokenIsRefusedAlone) {
  for (const Flaw& flaw : flaws()) {
    Draft token{key, now};
    flaw.spoil(token);
    const Verdict verdict = check(identity_line(token.text(), key));
    EXPECT_THAT(verdict.refusal, HasSubstr(flaw.refusal));
    EXPECT_FALSE(verdict.identity || verdict.try_later || !verdict.own_identity.empty()) << flaw.refusal;
  }
}

TEST_F(Offers, TheIssuerAndAudienceAreTheConfigured) {
  config.issuer = "https://localhost/";
  config.audience = "us";
  EXPECT_THAT(check(good_line()).refusal, HasSubstr("another issuer"));
  Draft token{key, now};
  token.claims.update({{"iss", config.issuer}, {"aud", "us"}});
  EXPECT_TRUE(check(identity_line(token.text(), key)).identity);
}

TEST_F(Offers, TheFingerprintsMustBeSignedByTheTokensKeyWhateverTheSettings) {
  for (const auto& [offline, check_offers] : {std::pair{false, true}, {false, false}, {true, true}}) {
    made.reset();
    options.offline = offline;
    config.check_offers = check_offers;
    fingerprints = {{"sha-256", "AA:BB"}};
    EXPECT_EQ(check(identity_line(Draft{key, now}.text(), KeyPair::generate())).refusal,
              "the fingerprint's signature is wrong");
    fingerprints.push_back({"sha-256", "CC:DD"});
    EXPECT_EQ(check(good_line()).refusal, "the fingerprint's signature is wrong");
    const char* const both =
        R"({"fingerprint":[{"algorithm":"sha-256","digest":"AA:BB"},{"algorithm":"sha-256","digest":"CC:DD"}]})";
    EXPECT_TRUE(check(identity_line(Draft{key, now}.text(), key, both)).identity);
    fingerprints.clear();
    EXPECT_EQ(check(identity_line(Draft{key, now}.text(), key, R"({"fingerprint":[]})")).refusal,
              "the offer has no fingerprint");
  }
}

TEST_F(Offers, AMalformedIdentityIsRefusedWithItsFault) {
  const auto line = [](const json& assertion) {
    return base64(json{{"assertion", assertion.dump()}}.dump());
  };
  const std::string token = Draft{key, now}.text();
  EXPECT_THAT(check("not base64!").refusal, HasSubstr("not a JSON object in base64"));
  EXPECT_THAT(check(base64("[]")).refusal, HasSubstr("not a JSON object in base64"));
  EXPECT_THAT(check(base64("{}")).refusal, HasSubstr("no assertion"));
  EXPECT_THAT(check(line({{"token", token}})).refusal, HasSubstr("no assertion"));
  EXPECT_THAT(check(identity_line("a.b", key)).refusal, HasSubstr("the token is not three parts"));
  EXPECT_THAT(check(identity_line("a.b.c", key)).refusal, HasSubstr("the token's header is not a JSON"));
  EXPECT_THAT(check(line({{"token", token}, {"fingerprints", es384(key, fingerprints_text)}})).refusal,
              HasSubstr("a payload of its own"));
  EXPECT_THAT(
      check(line({{"token", token}, {"fingerprints", base64url(R"({"alg":"none"})") + ".."}})).refusal,
      HasSubstr("the fingerprint's algorithm is not ES384"));
  EXPECT_THAT(check(std::string((32 << 10) + 1, 'A')).refusal, HasSubstr("over 32 KiB"));
}

TEST_F(Offers, ByDefaultNobodyComesWhoIsNotSignedIn) {
  EXPECT_THAT(check("").refusal, HasSubstr("the offer has no identity"));
  EXPECT_THAT(check(identity_line(self_signed(), key)).refusal, HasSubstr("the token is self-signed"));
  EXPECT_EQ(keys.calls(), 0);
}

TEST_F(Offers, AnOfflineListenerAdmitsAllAndFetchesNothing) {
  options.offline = true;
  for (const std::string& line : {std::string{}, identity_line(self_signed(), key), good_line()}) {
    const Verdict verdict = check(line);
    ASSERT_TRUE(verdict.identity) << verdict.refusal;
    EXPECT_EQ(verdict.identity->key, line.empty() ? Bytes{} : key.public_key());
    EXPECT_TRUE(verdict.identity->offline);
    EXPECT_NE(verdict.own_identity, "");
  }
  EXPECT_EQ(keys.calls(), 0);
}

TEST_F(Offers, TheTokensChecksCanBeLeftToTheLogin) {
  config.check_offers = false;
  const Verdict verdict = check(line_with_second_key());
  ASSERT_TRUE(verdict.identity);
  EXPECT_EQ(verdict.identity->key, key.public_key());
  EXPECT_FALSE(verdict.identity->offline);
  EXPECT_THAT(check("").refusal, HasSubstr("the offer has no identity"));
  EXPECT_EQ(keys.calls(), 0);
}

TEST_F(Offers, WithoutKeysItIsNotTheClientsFault) {
  keys.give("");
  const Verdict verdict = check(good_line());
  EXPECT_TRUE(verdict.try_later && !verdict.identity);
  EXPECT_EQ(verdict.refusal, "the server cannot get the issuer's keys");
  EXPECT_THAT(logged, ElementsAre(HasSubstr("from the callback key_set: the vault is")));
  EXPECT_THAT(logged.at(0), testing::Not(HasSubstr("\n")));
}

TEST_F(Offers, ASlowFetchHoldsUpOnlyThoseWhoNeedIt) {
  ASSERT_TRUE(check(good_line()).identity);
  keys.give(second_issuer().key_set());
  keys.hold(true);
  clock.advance(1min);
  auto waiting = submit(line_with_second_key());
  EXPECT_TRUE(check(good_line()).identity);
  EXPECT_EQ(waiting.wait_for(0s), std::future_status::timeout);
  keys.hold(false);
  EXPECT_TRUE(waiting.get().identity);
}

TEST_F(Offers, NobodyWaitsForKeysLongerThanThePatience) {
  keys.hold(true);
  auto waiting = submit(good_line());
  ASSERT_TRUE(eventually([&] { return keys.calls() == 1; }));
  clock.advance(authority::KeySet::patience);
  EXPECT_TRUE(waiting.get().try_later);
}

TEST_F(Offers, TheAnswerIsSignedByTheKeyThatItNames) {
  const KeyPair own = authority::lasting_key_of(*options.identity);
  const json assertion = answer();
  const std::string token = assertion.at("token");
  EXPECT_EQ(json::parse(part_of(token, 0)), (json{{"alg", "ES384"}, {"x5u", der_of(own)}}));
  EXPECT_EQ(json::parse(part_of(token, 1)), (json{{"cpk", jwk_of(own)}, {"iat", +now}, {"exp", now + 60}}));
  const auto is_signed = [&](const std::string& message, const std::string& jws) {
    return KeyPair::verify(own.public_key(), bytes_of(message), bytes_of(part_of(jws, 2)));
  };
  EXPECT_TRUE(is_signed(token.substr(0, token.rfind('.')), token));
  const std::string detached = assertion.at("fingerprints");
  const std::string header = base64url(R"({"alg":"ES384"})");
  EXPECT_TRUE(detached.starts_with(header + ".."));
  EXPECT_TRUE(is_signed(
      header + '.' + base64url(R"({"fingerprint":[{"algorithm":"sha-256","digest":"11:22"}]})"), detached));
  EXPECT_THAT(logged, IsEmpty());
}

TEST_F(Offers, TheAnswersTokenIsKeptForTenSeconds) {
  const json first = answer();
  now += 9;
  EXPECT_EQ(answer(), first);
  now += 1;
  EXPECT_EQ(answers_claims().at("iat"), +now);
  EXPECT_EQ(answer().at("fingerprints"), first.at("fingerprints"));
  now -= 1000;  // the system's clock has been set back
  EXPECT_EQ(answers_claims().at("iat"), +now);
}

// Clients remember these keys. The values were made with Node's HKDF and curve.
TEST_F(Offers, AnIdentityAlwaysLeadsToTheSameKey) {
  for (const auto& [file, x] :
       {std::pair{"identity_0_2.key", "XnNK2GRRusMJpb3_uucrhiLK1GRd_UDo5_vsDwW0fiYvERGmo8O2NdEarLAco9JN"},
        {"identity_0_3.key", "AHZ6wKCrVa_lwpMIz-jF3-c4ZaAwEJTehJjOqRCxTR88VhzeknBHEfms25amBCVC"}}) {
    made.reset();
    options.identity = Identity::load(source_path("tests/compat/") + file);
    EXPECT_EQ(answers_claims().at("cpk").at("x"), x);
  }
}

TEST_F(Offers, WithNoIdentityTheKeyIsNewAndTheLogSaysWhatToDo) {
  options.identity.reset();
  const json first = answers_claims().at("cpk");
  EXPECT_THAT(logged, ElementsAre(HasSubstr("tickferry keygen")));
  made.reset();
  options.certificate_file = "over HTTPS, clients remember no key";
  EXPECT_NE(answers_claims().at("cpk"), first);
  EXPECT_EQ(logged.size(), 1U);
}

}  // namespace
}  // namespace tickferry::test
