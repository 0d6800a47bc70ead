// What Listeners checks and fills in before a driver sees the options.
#include "net/listeners.hpp"

#include "support/scratch_folder.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/token.hpp"
#include "token/rig.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;

/// What the drivers were last asked.
struct Asked {
  ListenOptions listening;
  std::shared_ptr<detail::AcceptQueue> queue;
  std::shared_ptr<detail::TokenGate> gate;
  ConnectOptions connecting;
};
Asked* asked = nullptr;

struct NotingDriver final : detail::TransportDriver {
  static std::unique_ptr<TransportDriver> make(const Logger& /*log*/) {
    return std::make_unique<NotingDriver>();
  }

  detail::Bound listen(const detail::ListenRequest& request) override {
    *asked = {request.options, request.queue, detail::TokenGate::of(request), {}};
    return {request.url.address.port};
  }
  std::unique_ptr<Transport> connect(const detail::ConnectRequest& request) override {
    asked->connecting = request.options;
    return make_memory_pair().first;
  }
  void stop() override {}
};

const detail::Component noting_quic{"quic", NotingDriver::make};
const detail::Component noting_enet{"enet", NotingDriver::make};

constexpr const char* quic_url = "quic://127.0.0.1:1";
constexpr const char* enet_url = "enet://127.0.0.1:1";

struct DriverOptions : testing::Test {
  DriverOptions() { asked = &seen; }

  void listen(const char* url, ListenOptions options, const std::optional<Identity>& shared = {}) {
    listeners.listen(url, std::move(options), config, shared, "main",
                     [](const std::shared_ptr<detail::Acceptor>&) {});
  }
  ConnectionOptions connect(const char* url, ConnectOptions options) {
    return listeners.connect(url, std::move(options), config).options;
  }
  static auto refused_for(const char* words) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(words));
  }

  const Identity identity = Identity::generate();
  Asked seen;
  Config config;
  std::vector<std::string> logged;
  detail::Listeners listeners{[this](LogLevel, std::string_view text) { logged.emplace_back(text); }};
};

TEST_F(DriverOptions, AConfiguredListenerGetsItsKeysAndTheRuntimesUsedTokens) {
  const ScratchFolder folder;
  config = Config::parse(R"(
    network.async = false
    log.level = "off"
    handshake.identity_file = "below"
    listeners.a = {url = "quic://127.0.0.1:1", format = "raw", token_key_file = "below", audience = "eu1", simulate.loss = 0.5})");
  config.handshake.identity_file = folder.write("identity", identity.to_secret_text());
  const std::string key_file = config.listeners.at("a").token_key_file = folder.write("secret", token_secret);
  const Runtime runtime{config};
  ASSERT_TRUE(seen.listening.identity);
  EXPECT_EQ(seen.listening.identity->public_key(), identity.public_key());
  EXPECT_EQ(seen.listening.simulate.loss, 0.5);

  const std::string token =
      TokenKey::parse(token_secret).issue({.subject = "ada", .audience = "eu1", .lifetime = 1h});
  EXPECT_EQ(seen.gate->check(token, std::chrono::system_clock::now()).refusal, "");
  runtime.endpoint().listen("quic://127.0.0.1:2", {.token_key_file = key_file, .audience = "eu1"});
  EXPECT_THAT(seen.gate->check(token, std::chrono::system_clock::now()).refusal, HasSubstr("used before"));
}

TEST_F(DriverOptions, AQuicServerHasNoSecondHandshake) {
  std::optional<detail::Acceptor::Caller> caller;
  listeners.listen(quic_url, {.identity = identity}, config, Identity::generate(), "main",
                   [&](const std::shared_ptr<detail::Acceptor>& acceptor) { caller = acceptor->accept(); });
  EXPECT_EQ(seen.listening.identity.value().public_key(), identity.public_key());
  EXPECT_EQ(seen.gate, nullptr);
  seen.queue->offer(make_memory_pair().first);
  ASSERT_TRUE(caller);
  EXPECT_FALSE(caller->options.identity);
  EXPECT_EQ(caller->options.codec.value().effective_cipher(), Cipher::none);
}

TEST_F(DriverOptions, AQuicClientTakesTheTablesKeyUnlessItTrustsAnother) {
  config.handshake.server_key = identity.public_key().to_string();
  const ConnectionOptions opened = connect(quic_url, {});
  EXPECT_EQ(seen.connecting.server_key, identity.public_key());
  EXPECT_FALSE(opened.server_key);
  EXPECT_EQ(opened.codec.value().effective_cipher(), Cipher::none);
  connect(quic_url, {.server_key = PublicKey{{9}}, .format = Format::raw});
  EXPECT_EQ(seen.connecting.server_key, PublicKey{{9}});
  connect(quic_url, {.ca_file = "ours.pem"});
  EXPECT_FALSE(seen.connecting.server_key);
}

TEST_F(DriverOptions, AnIdentityOfVersion1ServesAllButQuic) {
  const Identity old = Identity::parse("tickferry-identity-1:" + std::string(64, '7'));
  config.handshake.identity_file = "old.key";
  EXPECT_THAT([&] { listen(quic_url, {.identity = old}); }, refused_for("tickferry keygen"));
  EXPECT_THAT([&] { listen(quic_url, {}, old); }, refused_for("public key to the clients"));
  EXPECT_NO_THROW(listen(enet_url, {.identity = old}));
}

TEST_F(DriverOptions, ATokenIsTrimmedCheckedAndNeverSentInTheClear) {
  connect(quic_url, {.token = " a-1.b_2.C\r\n"});
  EXPECT_EQ(seen.connecting.token, "a-1.b_2.C");
  EXPECT_NO_THROW(connect(quic_url, {.token = std::string(8192, 'a')}));
  EXPECT_THAT([&] { connect(quic_url, {.token = std::string(8193, 'a')}); }, refused_for("8 KiB"));
  EXPECT_THAT([&] { connect(quic_url, {.token = "a.b\r\nHost: c"}); }, refused_for("only letters"));
  EXPECT_THAT([&] { connect(enet_url, {.server_key = identity.public_key(), .token = "a.b.c"}); },
              refused_for("in the clear"));
  EXPECT_THAT([&] { listen(enet_url, {.identity = identity, .token_key_file = "k", .audience = "a"}); },
              refused_for("in the clear"));
  EXPECT_THAT([&] { listen(quic_url, {.identity = identity, .audience = "a"}); }, refused_for("together"));
  EXPECT_THAT([&] { listen(quic_url, {.identity = identity, .token_key_file = "absent", .audience = "a"}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("token_key_file: absent: cannot open")));
}

TEST_F(DriverOptions, TheSimulateTableIsForQuicClientsAndWarnsOnce) {
  config.simulate.delay = 50ms;
  connect(enet_url, {.format = Format::raw});
  EXPECT_FALSE(seen.connecting.simulate);
  connect(quic_url, {.simulate = LinkSimulation{}});
  EXPECT_EQ(seen.connecting.simulate, LinkSimulation{});
  listen(quic_url, {.identity = identity});
  EXPECT_THAT(logged, testing::IsEmpty());

  connect(quic_url, {});
  connect(quic_url, {});
  EXPECT_EQ(seen.connecting.simulate, config.simulate);
  listen(quic_url, {.name = "lossy", .identity = identity, .simulate = {.loss = 0.1}});
  EXPECT_THAT(logged, testing::ElementsAre(HasSubstr("outgoing"), HasSubstr("listener lossy simulates")));
}

TEST_F(DriverOptions, ASimulationFromCodeIsChecked) {
  EXPECT_THAT([&] { connect(quic_url, {.simulate = LinkSimulation{.loss = 5}}); },
              refused_for("simulate.loss"));
  EXPECT_THAT([&] { connect(quic_url, {.simulate = LinkSimulation{.delay = -1s}}); },
              refused_for("simulate.delay"));
  EXPECT_THAT([&] { connect(enet_url, {.format = Format::raw, .simulate = LinkSimulation{.loss = 1}}); },
              refused_for("only quic://"));
  EXPECT_THAT([&] { listen(quic_url, {.identity = identity, .simulate = {.new_address_every = 1s}}); },
              refused_for("only a client"));
}

}  // namespace
}  // namespace tickferry::test
