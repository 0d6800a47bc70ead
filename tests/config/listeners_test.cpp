#include "config/refusal.hpp"
#include "tickferry/detail/reloading.hpp"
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

TEST(ConfigListeners, WebRtcsSettingsAreRefusedWhereTheyWouldDoNothing) {
  const std::string webrtc = "[listeners.a]\nurl = 'webrtc://[::]:7777'\n";
  const std::string nethernet = "[listeners.a]\nurl = 'nethernet://[::]:7777'\n";
  expect_refusals({
      {webrtc + "offline = true", 3, "listeners.a.offline", "for nethernet://"},
      {webrtc + "identity_file = 'k'", 3, "listeners.a.identity_file", "cannot check an identity"},
      {webrtc + "cipher = 'aes-gcm'", 3, "listeners.a.cipher", "twice"},
      {webrtc + "format = 'bedrock'", 3, "listeners.a.format", "carries \"native\""},
      {webrtc + "origins = 'https://*.example.com'", 3, "listeners.a.origins", "as a browser names it"},
      {webrtc + "advertise = 'example.com'", 3, "listeners.a.advertise", "write numbers"},
      {webrtc + "advertise = '0.0.0.0'", 3, "listeners.a.advertise", "write numbers"},
      {webrtc + "advertise = '7777'", 3, "listeners.a.advertise", "write numbers"},
      {webrtc + "advertise = '192.0.2.1, 192.0.2.2'", 3, "listeners.a.advertise", "write numbers"},
      {webrtc + "advertise = ['192.0.2.1']", 3, "listeners.a.advertise", "one pair of quotes"},
      {"[listeners.a]\nurl = 'webrtc://[::]:1/a'", 2, "listeners.a.url", "nothing after its port"},
      {nethernet + "token_key_file = 'k'\naudience = 'a'", 3, "listeners.a.token_key_file", "[bedrock]"},
      {nethernet + "origins = '*'", 3, "listeners.a.origins", "no browser"},
      {"[listeners.a]\nurl = 'ws://localhost'\nformat = 'raw'\nadvertise = '192.0.2.1'", 4,
       "listeners.a.advertise", "no address"},
      {nethernet + "[listeners.b]\nurl = 'raknet://0.0.0.0:7777'", 4, "listeners.b.url", "already takes"},
  });
  EXPECT_EQ(Config::parse("handshake.identity_file = 'k'\n" + nethernet).handshake.identity_file, "k");
  EXPECT_TRUE(
      Config::parse(nethernet +
                    "identity_file = 'k'\noffline = true\nadvertise = ' 192.0.2.1:9\t[2001:DB8::1] ::1'")
          .listeners.at("a")
          .offline);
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

TEST(ConfigListeners, QuicProvesItsOwnIdentityAndHasNoSecondCipher) {
  const std::string quic = "[listeners.a]\nurl = 'quic://[::]:7777'\n";
  const std::string known = quic + "identity_file = 'k'\n";
  expect_refusals({
      {quic, 2, "listeners.a.url", "give it an identity"},
      {quic + "format = 'raw'", 2, "listeners.a.url", "give it an identity"},
      {quic + "key_file = 'k'", 1, "listeners.a.certificate_file", "missing"},
      {known + "format = 'bedrock'", 4, "listeners.a.format", R"(carries "native" or "raw")"},
      {known + "cipher = 'aes-gcm'", 4, "listeners.a.cipher", "nothing is encrypted twice"},
      {quic + "identity_file = 'tickferry-identity-2:00'", 3, "listeners.a.identity_file", "name its file"},
  });
  const std::string certificate = "certificate_file = 'c'\nkey_file = 'k'\n";
  for (const std::string& toml : {known, known + "format = 'raw'", known + certificate, quic + certificate,
                                  "handshake.identity_file = 'k'\n" + quic + "format = 'raw'",
                                  "codec = {format = 'native', cipher = 'aes-gcm'}\n" + known}) {
    const Config config = Config::parse(toml);
    const ListenerConfig& listener = config.listeners.at("a");
    const CodecOptions codec =
        detail::protection_of(listener).codec(*detail::Url::parse(listener.url).scheme, config);
    EXPECT_EQ(codec.effective_cipher(), Cipher::none) << toml;
  }
}

TEST(ConfigListeners, ATokenKeyNeedsAnAudienceAndAnEncryptedScheme) {
  const std::string quic = "[listeners.a]\nurl = 'quic://[::]:7777'\nidentity_file = 'k'\n";
  const std::string both = "token_key_file = 'k'\naudience = 'eu1'";
  expect_refusals({
      {quic + "token_key_file = 'k'", 1, "listeners.a.audience", "together"},
      {quic + "audience = 'eu1'", 1, "listeners.a.token_key_file", "together"},
      {quic + "token_key_file = '-----BEGIN PRIVATE KEY-----'\naudience = 'a'", 4,
       "listeners.a.token_key_file", "name its file"},
      {"[listeners.a]\nurl = 'ws://localhost'\nformat = 'raw'\n" + both, 4, "listeners.a.token_key_file",
       "in the clear"},
      {"[listeners.a]\nurl = 'enet://localhost:1'\nidentity_file = 'k'\n" + both, 4,
       "listeners.a.token_key_file", "in the clear"},
  });
  EXPECT_EQ(Config::parse(quic + both).listeners.at("a").audience, "eu1");
}

TEST(ConfigSimulation, IsReadWithUnitsAndLoadsAgainOncePrinted) {
  const Config config = Config::parse(R"(
    simulate = {loss = 1, new_address_every = "2 s", seed = 4294967295}
    [listeners.a]
    url = "quic://[::]:7777"
    identity_file = "k"
    [listeners.a.simulate]
    loss = 0.025
    delay = "50 ms"
    jitter = "500us"
    reorder = true
    rate = "250 kB"
    queue = "16 KiB"
    policer = true
    seed = 0)");
  EXPECT_EQ(config.simulate,
            (LinkSimulation{.loss = 1, .new_address_every = std::chrono::seconds{2}, .seed = UINT32_MAX}));
  EXPECT_EQ(config.listeners.at("a").simulate, (LinkSimulation{.loss = 0.025,
                                                               .delay = std::chrono::milliseconds{50},
                                                               .jitter = std::chrono::microseconds{500},
                                                               .reorder = true,
                                                               .rate = 250'000,
                                                               .queue = 16'384,
                                                               .policer = true,
                                                               .seed = 0}));
  EXPECT_EQ(Config::parse(config.to_toml()), config.effective());

  Config wanted = config;
  wanted.simulate.loss = wanted.listeners.at("a").simulate.loss = 0.5;
  const ConfigError error = error_of([&] { detail::check_reloadable(config, wanted); });
  EXPECT_THAT(error.what(),
              testing::HasSubstr("listeners.a.simulate.loss: changing it needs a restart; it is 0.025"));
  EXPECT_EQ(error.problems().size(), 2U);
}

TEST(ConfigSimulation, EachProblemIsBlamedOnItsKey) {
  const std::string quic = "[listeners.a]\nurl = 'quic://[::]:7777'\nidentity_file = 'k'\n";
  expect_refusals({
      {"simulate.loss = 5", 1, "simulate.loss", "0.05 for 5%"},
      {"simulate.loss = '5%'", 1, "simulate.loss", "0.05 for 5%"},
      {"simulate.loss = -0.1", 1, "simulate.loss", "out of range"},
      {"simulate.loss = nan", 1, "simulate.loss", "out of range"},
      {"simulate.delay = 50", 1, "simulate.delay", "unit"},
      {"simulate.seed = 4294967296", 1, "simulate.seed", "too large"},
      {quic + "simulate.loss = 2", 4, "listeners.a.simulate.loss", "out of range"},
      {quic + "simulate = true", 4, "listeners.a.simulate", "write [listeners.a.simulate]"},
      {quic + "simulat.loss = 1", 4, "listeners.a.simulat", "did you mean simulate"},
      {quic + "loss = 1", 4, "listeners.a.loss", "belongs in [listeners.NAME.simulate]"},
      {quic + "simulate.new_address_every = '1 s'", 4, "listeners.a.simulate.new_address_every",
       "belongs in [simulate]"},
      {"[listeners.a]\nurl = 'ws://localhost'\nformat = 'raw'\nsimulate.loss = 0.1", 4,
       "listeners.a.simulate", "only quic://"},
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
