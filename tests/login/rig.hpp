#pragma once
// A server with a Login, and clients that reach its listeners through memory.
#include <gmock/gmock.h>

#include <list>

#include "login/keys.hpp"
#include "net/bedrock/offer_gate.hpp"
#include "support/eventually.hpp"
#include "tickferry/bedrock_login.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::test {

/// Stands in for the real drivers, and leaves each listener's queue to the test.
struct StandInDriver final : detail::TransportDriver {
  static std::unique_ptr<TransportDriver> make(const Logger& /*log*/) {
    return std::make_unique<StandInDriver>();
  }

  detail::Bound listen(const detail::ListenRequest& request) override {
    last_queue = request.queue;
    return {request.url.address.port};
  }
  std::unique_ptr<Transport> connect(const detail::ConnectRequest& /*request*/) override { return nullptr; }
  void stop() override {}

  static inline std::shared_ptr<detail::AcceptQueue> last_queue;
};
inline const detail::Component stand_in_for_webrtc{"webrtc", StandInDriver::make};
inline const detail::Component stand_in_for_raknet{"raknet", StandInDriver::make};

/// A memory transport that has come by an offer.
class OfferedTransport final : public Transport {
 public:
  OfferedTransport(std::unique_ptr<Transport> inner, std::shared_ptr<const detail::OfferIdentity> offer)
      : inner_{std::move(inner)}, offer_{std::move(offer)} {}

  [[nodiscard]] TransportTraits traits() const override { return inner_->traits(); }
  void start(const std::shared_ptr<Inlet>& inlet) override { inner_->start(inlet); }
  bool send(ByteView frame, Reliability reliability) override { return inner_->send(frame, reliability); }
  void flush() override { inner_->flush(); }
  void resume() override { inner_->resume(); }
  void close() override { inner_->close(); }
  [[nodiscard]] std::shared_ptr<const detail::OfferIdentity> offer_identity() const override {
    return offer_;
  }

 private:
  std::unique_ptr<Transport> inner_;
  std::shared_ptr<const detail::OfferIdentity> offer_;
};

inline const Bytes login_success{2, 0, 0, 0, 0};

/// The parameter is `network.async`.
class LoginRig : public testing::TestWithParam<bool> {
 protected:
  struct Client {
    KeyPair key = KeyPair::generate();
    Connection connection;

    [[nodiscard]] Bytes login(std::uint32_t protocol = 2169) const {
      return login_packet(with_token(Draft{key}.text()), es384(key, "{}"), protocol);
    }
  };

  LoginRig() {
    config.network.async = GetParam();
    config.network.threads = 1;
    config.log.level = LogLevel::off;
    config.bedrock.key_set_url = "https://localhost:1/";  // for a test that takes the callback away
    options.key_set = keys.callback();
  }
  ~LoginRig() override { keys.hold(false); }

  void start_without_login() {
    const auto log = [this](LogLevel /*level*/, std::string_view text) {
      const std::lock_guard lock{log_mutex};
      logged.emplace_back(text);
    };
    game = &runtime.emplace(config, RuntimeOptions{.clock = &clock, .log_sink = log}).endpoint();
    game->on_open([this](const Connection& from) { opened.push_back(from); });
    game->on_packet([this](const Connection&, Packet packet) { heard.push_back(string_of(packet.bytes())); });
    game->on_close([this](const Connection&, const CloseReason& reason) { closes.push_back(reason); });
    nethernet = listen("nethernet://127.0.0.1:1");
    raknet = listen("raknet://127.0.0.1:2");
  }
  void make_login() {
    login.emplace(*game, options);
    login->on_player([this](const Connection& from, bedrock::Player player) {
      EXPECT_TRUE(game->site().on_game_thread() && game->site().is_draining());
      joined.push_back(from);
      players.push_back(std::move(player));
    });
    login->on_failure([this](const Connection&, const CloseReason& reason) { failures.push_back(reason); });
  }
  void start() {
    start_without_login();
    make_login();
  }
  std::shared_ptr<detail::AcceptQueue> listen(const char* url, const ListenOptions& listening = {}) {
    game->listen(url, listening);
    return std::exchange(StandInDriver::last_queue, nullptr);
  }

  /// Returns the server's end.
  std::unique_ptr<Transport> plug_in(Client& client, Format format) {
    auto [ours, theirs] = make_memory_pair();
    client.connection = their_runtime.endpoint().open(std::move(theirs),
                                                      {.side = Side::client, .codec = {{.format = format}}});
    return std::move(ours);
  }
  Client& over_raknet() {
    raknet->offer(plug_in(clients.emplace_back(), Format::bedrock));
    return clients.back();
  }
  Client& over_nethernet(bool offline = false) {
    Client& client = clients.emplace_back();
    nethernet->offer(std::make_unique<OfferedTransport>(
        plug_in(client, Format::nethernet),
        std::make_shared<detail::OfferIdentity>(detail::OfferIdentity{client.key.public_key(), offline})));
    return client;
  }

  template <class Condition>
  bool run_until(const Condition& condition) {
    return eventually([&] {
      their_runtime.endpoint().flush();
      game->drain(forever);
      game->flush();
      their_runtime.endpoint().drain(forever);
      return condition();
    });
  }
  /// Empty once the connection has ended.
  Bytes next_packet(const Client& client) {
    Received received;
    EXPECT_TRUE(
        run_until([&] { return (received = client.connection.receive()).status != ReceiveStatus::no_data; }));
    return {received.packet.bytes().begin(), received.packet.bytes().end()};
  }
  /// Returns the NetworkSettings.
  Bytes agree_on_settings(const Client& client, std::uint32_t protocol = 2169) {
    client.connection.send(with_protocol({0xc1, 1}, protocol));
    Bytes settings = next_packet(client);
    client.connection.enable_compression({.id_byte = protocol >= 649});
    return settings;
  }
  /// Returns the answer to it.
  Bytes send_login(const Client& client, const Bytes& packet) {
    agree_on_settings(client);
    client.connection.send(packet);
    return next_packet(client);
  }
  /// Its Login then waits for `keys`.
  const Client& begin_held_check() {
    keys.hold(true);
    const Client& client = over_nethernet();
    agree_on_settings(client);
    client.connection.send(client.login());
    EXPECT_TRUE(run_until([&] { return keys.calls() == 1; }));
    return client;
  }
  static void start_cipher(const Client& client, const Bytes& handshake) {
    ASSERT_EQ(handshake.at(0), 3);
    const std::string token = string_of(handshake).substr(3);
    const std::string theirs = decoded(json::parse(part_of(token, 0)).at("x5u"));
    EXPECT_TRUE(KeyPair::verify(bytes_of(theirs), bytes_of(token.substr(0, token.rfind('.'))),
                                bytes_of(part_of(token, 2))));
    const std::string salt = decoded(json::parse(part_of(token, 1)).at("salt"));
    client.connection.enable_encryption(client.key.agree(bytes_of(theirs), bytes_of(salt)));
  }
  /// For a client that has read its refusal: it leaves, and this is what the host was told.
  std::string failure_of(const Client& client) {
    const std::size_t before = failures.size();
    EXPECT_TRUE(client.connection.is_open()) << "there was no linger";
    client.connection.close();
    EXPECT_TRUE(run_until([&] { return failures.size() > before; }));
    EXPECT_EQ(failures.back().cause, Cause::local_close);
    return failures.back().detail;
  }
  void expect_that_the_game_saw_nothing() const {
    EXPECT_TRUE(opened.empty() && joined.empty() && heard.empty() && closes.empty());
  }

  KeyCallback keys;
  ManualClock clock;
  Config config;
  bedrock::LoginOptions options{.protocols = {594, 2169, 776}};
  std::vector<Connection> opened;
  std::vector<Connection> joined;
  std::vector<bedrock::Player> players;
  std::vector<std::string> heard;
  std::vector<CloseReason> closes;
  std::vector<CloseReason> failures;
  std::mutex log_mutex;
  std::vector<std::string> logged;
  Runtime their_runtime{Config::parse("network.async = false\nlog.level = 'off'"), {.clock = &still_clock}};
  std::list<Client> clients;
  std::optional<Runtime> runtime;
  Endpoint* game = nullptr;
  std::shared_ptr<detail::AcceptQueue> nethernet;
  std::shared_ptr<detail::AcceptQueue> raknet;
  std::optional<bedrock::Login> login;

 private:
  static inline const ManualClock still_clock{};
};

}  // namespace tickferry::test
