// Reading a key set, and keeping it fresh.
#include <gmock/gmock.h>

#include "login/keys.hpp"
#include "support/eventually.hpp"
#include "support/scratch_folder.hpp"
#include "support/utf16.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<std::runtime_error>(HasSubstr(words));
}

TEST(KeySetText, KeysThatDoNotSuitArePassedOver) {
  json list = json::array({issuer().jwk(), Issuer{"short", 1024}.jwk(), jwk_of(KeyPair::generate()), 7});
  for (const json& change : {json{{"kid", "cipher"}, {"use", "enc"}}, json{{"kid", "pss"}, {"alg", "PS256"}},
                             json{{"kid", "one"}, {"e", "AQ"}}, json{{"kid", ""}},
                             json{{"kid", "huge"}, {"n", base64url(std::string(1025, '\xff'))}}}) {
    list.push_back(issuer().jwk());
    list.back().update(change);
  }
  EXPECT_THAT(authority::parse_key_set(json{{"keys", list}}.dump()), ElementsAre(testing::Key("first")));
  list.erase(0);
  EXPECT_THAT(
      [&] {
        authority::parse_key_set(json{{"keys", list}}.dump());
      },
      fails_with("no RSA key for RS256"));
}

TEST(KeySetText, ItsFormAndSizeAreChecked) {
  for (const std::string& text : {std::string{}, std::string{"<html>"}, issuer().jwk().dump()})
    EXPECT_THAT([&] { authority::parse_key_set(text); }, fails_with("this is not a key set"));
  const auto with_keys = [](std::size_t count) { return json{{"keys", json(count, issuer().jwk())}}.dump(); };
  EXPECT_EQ(authority::parse_key_set(with_keys(64)).size(), 1U);
  EXPECT_THAT([&] { authority::parse_key_set(with_keys(65)); }, fails_with("over 64 keys"));
  EXPECT_THAT([&] { authority::parse_key_set(with_keys(1) + std::string(256 << 10, ' ')); },
              fails_with("256 KiB"));
}

TEST(KeySetFile, ItIsReadAsPeopleSaveIt) {
  const ScratchFolder folder;
  const std::string text = "{\r\n\t\"keys\": [" + issuer().jwk().dump() + "]\r\n}\r\n";
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, saved_as_utf16(text)}) {
    const auto source = authority::KeySource::of({.key_set_file = folder.write("keys.json", saved)}, {});
    EXPECT_THAT(authority::parse_key_set(source.read({})), ElementsAre(testing::Key("first")));
    EXPECT_FALSE(source.is_default);
  }
}

TEST(KeySetFile, ABadOneFailsAtOnceByItsName) {
  const ScratchFolder folder;
  for (const std::string& file : {folder.path("absent"), folder.write("page", "<html>")}) {
    EXPECT_THAT([&] { authority::KeySource::of({.key_set_file = file}, {}); },
                fails_with("bedrock.key_set_file: " + file + ": "));
  }
}

struct Refreshing : testing::Test {
  std::string refusal_of(const char* id) {
    return refusal_once_keys_are_in([&] { key_set.find(id); });
  }
  /// Until the refresh that then comes by itself has ended.
  void pass(Duration time) {
    const int before = fetches;
    clock.advance(time);
    ASSERT_TRUE(eventually([&] { return fetches > before; }));
  }
  void begin() {
    ASSERT_EQ(refusal_of("first"), "");
    ASSERT_TRUE(eventually([&] { return fetches == 1; }));
  }

  KeyCallback keys;
  ManualClock clock;
  std::atomic<int> fetches{0};
  std::vector<LogLevel> logged;
  authority::KeySet key_set{
      authority::KeySource::of({.key_set_file = "the callback comes first"}, keys.callback()), &clock,
      [this](LogLevel level, std::string_view) { logged.push_back(level); }, [this] { ++fetches; }};
};

TEST_F(Refreshing, AnUnknownKeyIsLookedForOnceAMinute) {
  EXPECT_EQ(keys.calls(), 0);
  begin();
  keys.give(second_issuer().key_set());
  clock.advance(59s);
  EXPECT_THAT(refusal_of("second"), HasSubstr("not in the issuer's key set"));
  EXPECT_EQ(keys.calls(), 1);
  clock.advance(1s);
  EXPECT_EQ(refusal_of("second"), "");
  EXPECT_THAT(refusal_of("third"), HasSubstr("not in the issuer's key set"));
  EXPECT_EQ(keys.calls(), 2);
}

TEST_F(Refreshing, AWithdrawnKeyEndsUnasked) {
  begin();
  keys.give(second_issuer().key_set());
  clock.advance(29min);
  EXPECT_EQ(refusal_of("first"), "");
  pass(1min);
  EXPECT_THAT(refusal_of("first"), HasSubstr("not in the issuer's key set"));
}

TEST_F(Refreshing, OldKeysOutlastFailuresByADay) {
  begin();
  keys.give("");
  pass(1h);
  pass(23h - 1s);
  EXPECT_EQ(refusal_of("first"), "");
  clock.advance(1s);
  EXPECT_EQ(refusal_of("first"), "the server cannot get the issuer's keys");
  EXPECT_THAT(logged, ElementsAre(LogLevel::warning));

  keys.give(issuer().key_set());
  clock.advance(1min);
  EXPECT_EQ(refusal_of("first"), "");
  EXPECT_THAT(logged, ElementsAre(LogLevel::warning, LogLevel::info));
}

}  // namespace
}  // namespace tickferry::test
