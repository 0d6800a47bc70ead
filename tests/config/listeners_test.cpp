#include "config/refusal.hpp"
#include "tickferry/detail/url.hpp"

namespace tickferry::test {
namespace {

TEST(Urls, ComeBackInOneSpelling) {
  for (const auto& [given, spelt] : std::vector<std::pair<std::string, std::string>>{
           {"ENet://localhost:0/", "enet://localhost:0"},
           {"quic://[::]:7777", "quic://[::]:7777"},
           {"wss://[::1]", "wss://[::1]:443"},
           {"ws://127.0.0.1/a/b?c=d:e@f", "ws://127.0.0.1:80/a/b?c=d:e@f"},
           {"ws://localhost:81?a", "ws://localhost:81/?a"}}) {
    EXPECT_EQ(detail::Url::parse(given).text(), spelt);
  }
}

TEST(Urls, ABadOneGetsItsRemedy) {
  for (const auto& [given, words] : std::vector<std::pair<std::string, std::string>>{
           {"7777", "SCHEME://HOST:PORT"},
           {"udp://localhost:1", "\"udp\" is unknown"},
           {"enet://localhost", "has no port"},
           {"enet://:1", "is not HOST:PORT"},
           {"enet://localhost:65536", "is not HOST:PORT"},
           {"enet://1.2.3:1", "is not HOST:PORT"},
           {"quic://::1:7777", "[an IPv6 address]"},
           {"enet://[::]:1", "has no IPv6"},
           {"enet://localhost:1/a", "nothing after its port"},
           {"ws://user:secret@localhost", "no user or password"},
           {"ws://localhost/a\r\nHost: b", "no space, control character"}}) {
    EXPECT_THAT([text = given] { detail::Url::parse(text); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words)))
        << given;
  }
}

TEST(Addresses, OneMachineHasOneCountHoweverItIsWritten) {
  using detail::machine_of;
  EXPECT_EQ(machine_of("[::ffff:192.0.2.7]:1"), machine_of("192.0.2.7:2"));
  EXPECT_NE(machine_of("[::ffff:192.0.2.7]:1"), machine_of("[::ffff:192.0.2.8]:1"));
  EXPECT_EQ(machine_of("[2001:db8:0:1::7]:1"), machine_of("[2001:DB8:0:1:ffff::8]:2"));
  EXPECT_NE(machine_of("[2001:db8:0:1::7]:1"), machine_of("[2001:db8:0:2::7]:1"));
  EXPECT_EQ(machine_of("steam 17"), "steam 17");
}

TEST(ConfigListeners, EachProblemIsBlamedOnItsKey) {
  const std::string enet = "[listeners.a]\nurl = 'enet://0.0.0.0:7777'\n";
  const std::string raw = enet + "format = 'raw'\n";
  expect_refusals({
      {"[listeners.a]", 1, "listeners.a.url", "missing"},
      {"[listeners.a]\nurl = 'enet://[::]:1'", 2, "listeners.a.url", "has no IPv6"},
      {enet, 2, "listeners.a.url", "would be in the clear; give it an identity"},
      {"codec.format = 'bedrock'\n" + enet, 3, "listeners.a.url", "would be in the clear"},
      {enet + "format = 'nethernet'", 2, "listeners.a.url", "would be in the clear"},
      {enet + "format = 'rwa'", 3, "listeners.a.format", "did you mean \"raw\""},
      {enet + "format = 'custom'", 3, "listeners.a.format", "open()"},
      {raw + "identity_file = 'k'", 3, "listeners.a.format", "only \"native\""},
      {raw + "cipher = 'aes-gcm'", 4, "listeners.a.cipher", "has no \"aes-gcm\""},
      {enet + "identity_file = 'k'\ncipher = 'none'", 4, "listeners.a.cipher", "the handshake selects it"},
      {enet + "identity_file = 'tickferry-identity-1:00'", 3, "listeners.a.identity_file", "name its file"},
      {raw + "site = 'mian'", 4, "listeners.a.site", "did you mean \"main\""},
      {raw + "[sites.x]\n[sites.y]", 1, "listeners.a.site", "unknown site \"main\""},
      {raw + "pool = 'bulk'", 4, "listeners.a.pool", "add a [pools.bulk] table"},
      {raw + "key_file = 'k'", 4, "listeners.a.key_file", "has no TLS"},
      {"[listeners.a]\nurl = 'wss://localhost'", 1, "listeners.a.certificate_file", "missing"},
      {"[listeners.a]\nurl = 'raknet://localhost:1'\nformat = 'native'", 3, "listeners.a.format",
       "carries \"bedrock\""},
      {raw + "[listeners.b]\nurl = 'raknet://localhost:7777'", 5, "listeners.b.url",
       "listeners.a.url already takes"},
      {"inspector.listen = 80\n[listeners.a]\nurl = 'ws://localhost'\nformat = 'raw'", 3, "listeners.a.url",
       "inspector.listen already takes"},
  });
}

TEST(ConfigListeners, TakeTheSharedIdentityAndTheOnlySiteAndLoadAgainOncePrinted) {
  const Config config = Config::parse(R"(
    inspector.listen = 7777
    handshake.identity_file = "server.key"
    sites.lobby = {}
    listeners.players.url = "enet://0.0.0.0:7777"
    listeners.old = {url = "ws://[::]:7778/play", format = "raw", timeout = "1 min"})");
  EXPECT_EQ(config.effective().listeners.at("players").site, "lobby");
  EXPECT_EQ(Config::parse(config.to_toml()), config.effective());
}

}  // namespace
}  // namespace tickferry::test
