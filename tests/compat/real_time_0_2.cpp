// What 0.2.0 adds for real-time games: the secure handshake, channels, the peer's link, and moves.
#include "check_0_1.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/runtime.hpp"

namespace {

using namespace tickferry;

struct OwnTransport final : Transport {
  explicit OwnTransport(int& last) : last_channel{last} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  [[nodiscard]] std::string describe_address() const override { return "203.0.113.7:5000"; }
  void start(const std::shared_ptr<Inlet>& inlet) override { inlet->set_quality(0.5, 0.25); }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return true; }
  bool send_on(std::uint8_t channel, ByteView /*frame*/, Reliability /*reliability*/) override {
    last_channel = channel;
    return true;
  }

  int& last_channel;
};

void own_transport() {
  int channel = 0;
  Runtime runtime{Config::parse(R"(
    network.async = false
    codec = { format = "native", cipher = "aes-gcm-datagram" }
    handshake = { identity_file = "", server_key = "" }
    inspector.show_addresses = true
    [limits]
    channels = 32
    cut_unreliable_bytes = 1000
    unreliable_lifetime = "50 ms"
    max_connections_per_address = 1)")};
  CHECK(runtime.config().codec.cipher == Cipher::aes_gcm_datagram &&
        runtime.config().limits.channels == max_channels);
  const Connection connection = runtime.endpoint().open(std::make_unique<OwnTransport>(channel));
  connection.enable_encryption({1});
  connection.activate();
  connection.send(bytes_of("a"), {.reliability = Reliability::unreliable, .channel = 31});
  connection.flush();
  CHECK(channel == 31);

  const ConnectionInfo info = connection.info();
  CHECK(info.address == "203.0.113.7:5000" && info.rtt == std::chrono::milliseconds{500} &&
        info.loss == 0.25 && info.stale_packets == 0);
  const Snapshot snapshot = runtime.snapshot();
  const ConnectionSnapshot& seen = snapshot.connections.at(0);
  CHECK(seen.address == info.address && seen.rtt_seconds > 0 && seen.loss == 0.25 &&
        seen.out.dropped + snapshot.stale_packets == 0);
}

void over_enet() {
  const Identity identity = Identity::parse(Identity::generate().to_secret_text());
  const PublicKey key = PublicKey::parse(identity.public_key().to_string());
  EnetHost listener = EnetHost::listen(
      "127.0.0.1", 0, {.channels = 2, .admit = [](std::string_view /*address*/) { return true; }});
  EnetHost dialler = EnetHost::client("127.0.0.1");
  Runtime runtime{Config::parse("[sites.main]\n[sites.east]")};
  Endpoint& game = runtime.endpoint();
  Endpoint& east = runtime.endpoint("east");

  const Connection client = game.open(dialler.connect("127.0.0.1", listener.port()), {.server_key = key});
  client.set_rate_limits({.packet_rate = 0, .byte_rate = 0});
  client.send(bytes_of("portal"), {.channel = 1});
  game.on_packet([&](const Connection& from, Packet /*packet*/) {
    CHECK(from.move_to(east,
                       [](const Connection& arrived) { arrived.close({.detail = "no room", .code = 3}); }));
  });
  CHECK(compat::until([&] {
    if (auto transport = listener.accept()) game.open(std::move(transport), {.identity = identity});
    game.flush(), game.drain(), east.drain();
    return client.close_reason().has_value();
  }));
  CHECK(client.close_reason() == CloseReason{Cause::remote_close, "no room", 3});
}

}  // namespace

int main() {
  own_transport();
  over_enet();
  for (const Cause cause : {Cause::bad_handshake, Cause::wrong_server_key, Cause::replayed_handshake})
    CHECK(CloseReason{cause}.is_fault());
}
