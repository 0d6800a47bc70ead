// Key files, and the tokens that TokenKey issues with them.
#include <openssl/pem.h>

#include <jwt/algorithm.hpp>
#include <nlohmann/json.hpp>

#include "support/scratch_folder.hpp"
#include "support/utf16.hpp"
#include "tickferry/token.hpp"
#include "token/rig.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;

const TokenOptions for_ada{.subject = "ada", .audience = "eu1"};

class KeyPair {
 public:
  explicit KeyPair(const char* curve = "P-256")
      : key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", curve), EVP_PKEY_free} {}

  [[nodiscard]] std::string public_pem() const {
    return written([&](BIO* sink) { PEM_write_bio_PUBKEY(sink, key_.get()); });
  }
  [[nodiscard]] std::string private_pem(std::string password = {}) const {
    return written([&](BIO* sink) {
      PEM_write_bio_PrivateKey(sink, key_.get(), password.empty() ? nullptr : EVP_aes_256_cbc(), nullptr, 0,
                               nullptr, password.data());
    });
  }
  /// As `openssl ecparam -genkey` writes it.
  [[nodiscard]] std::string older_pem() const {
    return written([&](BIO* sink) {
      PEM_write_bio_Parameters(sink, key_.get());
      PEM_write_bio_PrivateKey_traditional(sink, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }

 private:
  static std::string written(const std::function<void(BIO*)>& write) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> sink{BIO_new(BIO_s_mem()), BIO_free};
    write(sink.get());
    std::string text(BIO_ctrl_pending(sink.get()), '\0');
    BIO_read(sink.get(), text.data(), static_cast<int>(text.size()));
    return text;
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_;
};

std::string with_crlf(const std::string& text) {
  std::string saved;
  for (const char each : text) saved += each == '\n' ? "\r\n" : std::string{each};
  return saved;
}

TEST(TokenKeys, AFileMayBeSavedAsEditorsDo) {
  const ScratchFolder folder;
  const KeyPair pair;
  for (const std::string& key : {token_secret, pair.private_pem(), pair.older_pem()}) {
    for (const std::string& saved : {key, with_crlf(key + '\n'), "\xEF\xBB\xBF" + key,
                                     "\n \t" + key + " \n\n", saved_as_utf16(with_crlf(key + '\n'))}) {
      const std::string token = TokenKey::load(folder.write("key", saved)).issue(for_ada);
      EXPECT_EQ(checker_of(key).check(token, system_clock::now()).refusal, "");
    }
  }
}

TEST(TokenKeys, ThePublicHalfChecksAndCannotSign) {
  const KeyPair pair;
  const std::string token = TokenKey::parse(pair.private_pem()).issue(for_ada);
  EXPECT_EQ(checker_of("Of the matchmaker:\n" + pair.public_pem()).check(token, system_clock::now()).refusal,
            "");
  EXPECT_THAT([&] { TokenKey::parse(pair.public_pem()); },
              ThrowsMessage<std::runtime_error>(HasSubstr("cannot sign")));
}

TEST(TokenKeys, ARefusalNamesTheFileAndTheRemedyAndQuotesNothing) {
  const ScratchFolder folder;
  const std::string pem = KeyPair{}.public_pem();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "openssl rand -hex 32"},
      {std::string(31, 'q') + "\r\n", "at least 32 bytes, and this has 31"},
      {std::string(20'000, 'q'), "16 KiB"},
      {std::string(40, 'q') + '\xff', "a key is text"},
      {std::string(40, 'q') + '\0' + 'q', "a key is text"},
      {"tickferry-identity-2:" + std::string(64, 'q'), "identity"},
      {KeyPair{"P-384"}.private_pem(), "P-256, and this is another"},
      {KeyPair{"secp256k1"}.private_pem(), "P-256, and this is another"},
      {KeyPair{}.private_pem("for-this-test"), "has a password"},
      {pem.substr(0, 80), "no key that can be read"},
      // Each of these is public, and so must not pass for a secret.
      {pem.substr(1), "not PEM"},
      {pem.substr(pem.find('\n'), 65), "not PEM"},
      {"ecdsa-sha2-nistp256 " + std::string(64, 'q'), "not PEM"},
      {R"({"kty": "EC", "crv": "P-256", "x": "qqqqqqqq"})", "not PEM"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { TokenKey::load(folder.write("my.key", each.first)); },
                ThrowsMessage<std::runtime_error>(
                    AllOf(HasSubstr("my.key: "), HasSubstr(each.second), Not(HasSubstr("qqqqqqqq")))));
  }
  EXPECT_NO_THROW(TokenKey::parse(std::string(32, 'q')));
  EXPECT_THAT([&] { TokenKey::load(folder.path("absent")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("absent: cannot open")));
  EXPECT_THAT([&] { TokenKey::load(pem); }, ThrowsMessage<std::runtime_error>(Not(HasSubstr("MFkw"))));
}

TEST(TokenIssuing, EachTokenIsNewAndLastsForItsLifetime) {
  const TokenKey key = TokenKey::parse(token_secret);
  const TokenOptions options{
      .subject = "Zoë", .audience = "eu1", .lifetime = 1h, .claims = R"({"team": [1, 2]})"};
  const auto before = system_clock::now();
  const std::string token = key.issue(options);
  Checker gate = checker_of();
  EXPECT_THAT(gate.check(token, system_clock::now() + 1h + 1s).refusal, HasSubstr("expired"));
  const auto claims = gate.check(token, before + 1h - 1ms).claims;
  ASSERT_NE(claims, nullptr);
  EXPECT_EQ(claims->subject, "Zoë");
  EXPECT_EQ(nlohmann::json::parse(claims->json).at("team").dump(), "[1,2]");
  EXPECT_EQ(token, signed_token(claims->json));
  EXPECT_EQ(gate.check(key.issue(options), before).refusal, "");
}

TEST(TokenIssuing, OptionsThatCannotWorkAreRefused) {
  const std::vector<std::pair<TokenOptions, std::string>> cases{
      {{.audience = "eu1"}, "subject must be set"},
      {{.subject = "ada"}, "audience must be set"},
      {{.subject = "\xff", .audience = "eu1"}, "UTF-8"},
      {{.subject = "ada", .audience = "eu1", .lifetime = 0s}, "lifetime"},
      {{.subject = "ada", .audience = "eu1", .lifetime = forever}, "lifetime"},
      {{.subject = "ada", .audience = "eu1", .claims = "[]"}, "JSON object"},
      {{.subject = "ada", .audience = "eu1", .claims = R"({"exp": 1})"}, "`exp`"},
      {{.subject = "ada", .audience = "eu1", .claims = R"({"nbf": "now"})"}, "`nbf`"},
      {{.subject = std::string(7000, 'a'), .audience = "eu1"}, "8 KiB"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { static_cast<void>(TokenKey::parse(token_secret).issue(each.first)); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(each.second)));
  }
}

TEST(TokenIssuing, AHostsOwnCppJwtLinksBesideOursAndAgrees) {
  const KeyPair pair;
  const std::string token = TokenKey::parse(pair.private_pem()).issue(for_ada);
  const std::size_t dot = token.rfind('.');
  EXPECT_TRUE(
      jwt::PEMSign<jwt::algo::ES256>::verify(pair.public_pem(), token.substr(0, dot), token.substr(dot + 1))
          .first);
}

}  // namespace
}  // namespace tickferry::test
