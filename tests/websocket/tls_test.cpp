// The PEM files of wss://, which the HTTP listeners read in the same way.
#include "net/tcp/tls.hpp"

#include <filesystem>
#include <fstream>
#include <future>
#include <regex>

#include "platform/platform.hpp"
#include "platform/roots.hpp"
#include "support/shared_files.hpp"
#include "support/utf16.hpp"
#include "websocket/rig.hpp"

#ifdef __linux__
#include <sys/stat.h>
#endif

namespace tickferry::test::websocket {
namespace {

struct PemFiles : testing::Test, Pki {
  /// Whether a new client, of a new runtime, gets in.
  static bool gets_in(const Game& server, const Listener& door, const ConnectOptions& options) {
    const Game client{Config{}};
    const std::size_t before = server.players.size();
    const Connection link = client.endpoint.connect(door.url(), options);
    return play_until([&] { return server.players.size() > before || !link.is_open(); }, server, client) &&
           link.is_open();
  }

  void save(const std::string& chain_text, const std::string& key_text) const {
    static_cast<void>(folder.write("server.pem", chain_text));
    static_cast<void>(folder.write("server.key", key_text));
  }
  [[nodiscard]] std::string text_in(const std::string& name) const { return read_file(folder.path(name)); }

  const std::string chain = text_in("server.pem");
  const std::string key = text_in("server.key");
  Game game{Config{}};
};

TEST_F(PemFiles, MayBeSavedAsToolsAndEditorsDo) {
  const Certificate middle{folder.path(""), "middle", &authority, {.signs = true}};
  const Certificate leaf{folder.path(""), "leaf", &middle};
  const auto with_crlf = [](const std::string& pem) {
    return "\xEF\xBB\xBF" + std::regex_replace(pem, std::regex{"\r?\n"}, "\r\n");
  };
  const std::vector<std::pair<std::string, std::string>> pairs{
      {text_in("leaf.pem") + "\n" + text_in("middle.pem"), text_in("leaf.key")},
      {with_crlf(chain), with_crlf(key)},
      {saved_as_utf16(chain), saved_as_utf16(key)},
      {key + chain, key + chain},
      {"Bag Attributes\n  friendlyName: game\n" + chain.substr(0, chain.rfind('-') + 1), key}};
  for (const auto& [chain_text, key_text] : pairs) {
    save(chain_text, key_text);
    EXPECT_TRUE(gets_in(game, game.endpoint.listen("wss://localhost:0", listening()), connecting()))
        << chain_text;
  }
}

TEST_F(PemFiles, AMistakeNamesTheFileAndTheCause) {
  const auto expect_refused = [&](const char* setting, const char* file, const char* cause) {
    EXPECT_THAT([&] { game.endpoint.listen("wss://127.0.0.1:0", listening()); },
                testing::ThrowsMessage<std::runtime_error>(
                    AllOf(HasSubstr(setting), HasSubstr(file), HasSubstr(cause))));
  };
  save(key, chain);
  expect_refused("certificate_file", "server.pem", "holds no PEM certificate");
  save(chain + chain.substr(0, 200), key);
  expect_refused("certificate_file", "server.pem", "bad end line");
  save(chain, text_in("authority.key"));
  expect_refused("key_file", "server.key", "is not the key of the first certificate");
  server.save_key(folder.path("server.key"), "for-this-test");
  expect_refused("key_file", "server.key", "unencrypted");
  const Certificate expired{folder.path(""), "server", &authority, {.seconds = -1}};
  expect_refused("certificate_file", "server.pem", "has expired");
  std::filesystem::remove(folder.path("server.key"));
  expect_refused("key_file", "server.key", "No such file");
}

TEST_F(PemFiles, ARenewalCountsOnlyOnceItIsWholeAndEachFaultIsLoggedOnce) {
  std::vector<std::string> log;
  detail::tls::Certificate served{"table.", folder.path("server.pem"), folder.path("server.key"),
                                  [&](LogLevel, std::string_view line) { log.emplace_back(line); }};
  auto now = std::chrono::steady_clock::now();
  const detail::tls::Context first = served.context(now);
  const Certificate renewed{folder.path(""), "renewed", &authority};
  for (const std::string& chain_text :
       {std::string{}, text_in("renewed.pem").substr(0, 300), text_in("renewed.pem")}) {
    save(chain_text, key);
    EXPECT_EQ(served.context(now += 1s), first);
    EXPECT_EQ(served.context(now += 1s), first);
  }
  save(text_in("renewed.pem"), text_in("renewed.key"));
  EXPECT_EQ(served.context(now += 999ms), first);
  const detail::tls::Context second = served.context(now += 1ms);
  EXPECT_NE(second, first);
  EXPECT_EQ(served.context(now += 1s), second);
  EXPECT_THAT(log,
              ElementsAre(HasSubstr("table.certificate_file"), HasSubstr("the old certificate stays in use"),
                          HasSubstr("table.key_file"), HasSubstr("has been renewed")));
}

TEST_F(PemFiles, AListenerServesARenewalAndKeepsItsPlayers) {
  const Listener door = game.endpoint.listen("wss://localhost:0", listening());
  const Game early{Config{}};
  const Connection link = early.endpoint.connect(door.url(), connecting());
  ASSERT_TRUE(play_until([&] { return !game.players.empty(); }, game, early));
  const Pki next;
  save(read_file(next.folder.path("server.pem")), read_file(next.folder.path("server.key")));
  EXPECT_TRUE(eventually([&] { return gets_in(game, door, next.connecting()); }));
  link.send(bytes_of("still here"));
  EXPECT_TRUE(play_until([&] { return game.events.back() == "still here"; }, game, early));
}

#ifdef __linux__  // a named pipe is a file that takes as long to read as the test likes
TEST_F(PemFiles, ConnectWaitsForNoFile) {
  ListenOptions slow_listening = listening();
  ConnectOptions slow_connecting = connecting();
  ASSERT_EQ(mkfifo((slow_listening.key_file = folder.path("slow.key")).c_str(), 0600), 0);
  ASSERT_EQ(mkfifo((slow_connecting.ca_file = folder.path("slow.pem")).c_str(), 0600), 0);
  const Listener door = game.endpoint.listen("wss://127.0.0.1:0", listening());
  game.tick();
  auto other =
      std::async(std::launch::async, [&] { game.endpoint.listen("wss://127.0.0.1:0", slow_listening); });
  {
    std::ofstream key_pipe{slow_listening.key_file};  // opens once the other thread reads
    game.endpoint.connect(door.url(), slow_connecting);
    key_pipe << key;
  }
  other.get();
  std::ofstream{slow_connecting.ca_file} << text_in("authority.pem");
  EXPECT_TRUE(play_until([&] { return !game.players.empty(); }, game));
}
#endif

TEST_F(PemFiles, WithNoCaFileAClientTrustsTheSystemsAuthorities) {
  if (detail::platform::root_certificates()) GTEST_SKIP() << "a test cannot add to this system's authorities";
  const Listener door = game.endpoint.listen("wss://localhost:0", listening());
  const auto before = detail::platform::environment_variable("SSL_CERT_FILE");
  set_environment("SSL_CERT_FILE", folder.path("authority.pem").c_str());
  EXPECT_TRUE(gets_in(game, door, {.timeout = 1min}));
  set_environment("SSL_CERT_FILE", before ? before->c_str() : nullptr);
}

}  // namespace
}  // namespace tickferry::test::websocket
