// Fetching the key set, from a server on loopback.
#include <gmock/gmock.h>

#include <future>

#include "actors/remote/certificates.hpp"
#include "login/key_server.hpp"
#include "login/keys.hpp"
#include "support/eventually.hpp"
#include "support/scratch_folder.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;

struct Fetching : testing::Test {
  static std::string ok(const std::string& body) {
    return "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  }

  void serve(const std::string& reply, CertificateOptions options = {}, const Certificate* signer = nullptr) {
    const Certificate own{folder.path(""), "server", signer != nullptr ? signer : &trusted, options};
    server.emplace(folder.path("server.pem"), folder.path("server.key"), reply);
    config.key_set_url = "https://localhost:" + std::to_string(server->port()) + "/.well-known/keys";
    complaint.clear();
    key_set.emplace(
        authority::KeySource::of(config, {}), &clock,
        [this](LogLevel /*level*/, std::string_view text) { complaint = text; }, [] {});
  }
  /// What the log says, or nothing if the key has come.
  std::string outcome() {
    const std::string refusal = refusal_once_keys_are_in([&] { key_set->find("first"); });
    EXPECT_EQ(refusal.empty(), complaint.empty());
    return complaint;
  }

  ScratchFolder folder;
  const Certificate trusted{folder.path(""), "trusted"};
  BedrockConfig config{.key_set_url = "", .ca_file = folder.path("trusted.pem")};
  std::optional<KeyServer> server;
  ManualClock clock;
  std::string complaint;
  std::optional<authority::KeySet> key_set;
};

TEST_F(Fetching, TheKeysComeOnceTheyAreNeeded) {
  serve(ok(issuer().key_set()));
  EXPECT_THAT(server->requests(), testing::IsEmpty());
  EXPECT_EQ(outcome(), "");
  EXPECT_EQ(outcome(), "");
  EXPECT_THAT(server->requests(),
              testing::ElementsAre(testing::StartsWith("GET /.well-known/keys HTTP/1.1\r\nHost: localhost:" +
                                                       std::to_string(server->port()) + "\r\n")));
}

TEST_F(Fetching, TheBodyMayComeInChunksOrLastUntilTheEnd) {
  const std::string text = issuer().key_set();
  std::string chunks;
  for (const char each : text) chunks += std::string{"1\r\n"} + each + "\r\n";
  serve("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks + "0\r\n\r\n");
  EXPECT_EQ(outcome(), "");
  serve("HTTP/1.1 200 OK\r\n\r\n" + text);
  EXPECT_EQ(outcome(), "");
}

TEST_F(Fetching, TheCertificateIsChecked) {
  const Certificate stranger{folder.path(""), "stranger"};
  serve(ok(issuer().key_set()), {}, &stranger);
  EXPECT_THAT(outcome(), HasSubstr("bedrock.key_set_url: its certificate is refused"));
  serve(ok(issuer().key_set()), {.hosts = "IP:127.0.0.2"});
  EXPECT_THAT(outcome(), HasSubstr("its certificate is refused: hostname mismatch"));
  config.ca_file.clear();
  serve(ok(issuer().key_set()));
  EXPECT_THAT(outcome(), HasSubstr("its certificate is refused"));
  EXPECT_THAT(server->requests(), testing::IsEmpty());
}

TEST_F(Fetching, ABadAnswerIsNamed) {
  const std::string large = issuer().key_set() + std::string(256 << 10, ' ');
  for (const auto& [reply, words] : std::vector<std::pair<std::string, const char*>>{
           {"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n",
            "a redirect is not followed"},
           {"HTTP/1.1 503 Busy\r\n\r\n" + issuer().key_set(), "the status 503"},
           {ok("<html>"), "this is not a key set"},
           {ok(large), "its answer has over 256 KiB"},
           {"HTTP/1.1 200 OK\r\n\r\n" + large, "its answer has over 256 KiB"},
           {"HTTP/1.1 200 OK\r\nLong: " + large, "its answer cannot be read"},
           {ok(issuer().key_set()).substr(0, 100), "its answer cannot be read"}}) {
    serve(reply);
    EXPECT_THAT(outcome(), HasSubstr(words));
    EXPECT_EQ(server->requests().size(), 1U);
  }
}

TEST_F(Fetching, ASilentServerIsGivenUp) {
  serve("");
  std::atomic<bool> give_up{false};
  auto read = std::async(std::launch::async, [&] {
    return authority::KeySource::of(config, {}).read([&] { return give_up.load(); });
  });
  EXPECT_TRUE(eventually([&] { return server->requests().size() == 1; }));
  give_up = true;
  EXPECT_THAT([&] { read.get(); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("not answered in time")));
}

// The clock stands still, so only the destructor can end that fetch.
TEST_F(Fetching, TheEndDoesNotWaitForASilentServer) {
  serve("");
  EXPECT_THROW(key_set->find("first"), authority::KeysPending);
  ASSERT_TRUE(eventually([&] { return server->requests().size() == 1; }));
  key_set.reset();
  EXPECT_EQ(complaint, "");
}

TEST_F(Fetching, ABadSettingFailsAtOnce) {
  const auto failure_of = [&](const char* url, const std::string& ca_file = "") -> std::string {
    try {
      authority::KeySource::of({.key_set_url = url, .ca_file = ca_file}, {});
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(failure_of("https://localhost"), "");
  EXPECT_THAT(failure_of("http://localhost/keys"),
              HasSubstr("bedrock.key_set_url: it must begin with https://"));
  EXPECT_THAT(failure_of("https://user@localhost/"), HasSubstr("bedrock.key_set_url: a URL has no user"));
  EXPECT_THAT(failure_of("https://localhost/a\r\nb"), HasSubstr("bedrock.key_set_url: a URL's path"));
  EXPECT_THAT(failure_of("https://localhost/", folder.path("absent")), HasSubstr("bedrock.ca_file: "));
}

TEST(KeySource, OnlyTheDefaultUrlCountsAsUnasked) {  // neither is read
  EXPECT_TRUE(authority::KeySource::of({}, {}).is_default);
  EXPECT_FALSE(authority::KeySource::of({.key_set_url = "https://localhost/"}, {}).is_default);
}

}  // namespace
}  // namespace tickferry::test
