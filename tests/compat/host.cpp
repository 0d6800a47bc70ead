// A host that follows the manual, with nothing but the public headers.
#include <stdexcept>
#include <string>

#include "support/eventually.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/group.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

using namespace tickferry;
using namespace std::chrono_literals;

void check(bool holds, const char* text, int line) {
  if (!holds) throw std::runtime_error{"line " + std::to_string(line) + ": " + text};
}

template <class Exception, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

void groups_and_hooks() {
  const Config config = Config::parse("network = { async = false, compression_cache = '1 MiB' }");
  CHECK(config.network.compression_cache == Limits::MiB);
  Runtime runtime{config};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  const Connection server = game.open(std::move(near));
  const Connection client = game.open(std::move(far), {.side = Side::client});
  for (const Connection& end : {server, client}) end.enable_compression();

  std::string hooked;
  const Hook note = [&](const Connection& /*other*/, PacketEvent& event) {
    hooked += text_of(event.bytes());
  };
  const Owner plugin{game.site()};
  const std::vector<PacketType> types{'b'};
  game.add_send_hook_for({'a'}, note);
  game.add_receive_hook_for(types, note, &plugin);
  std::size_t received = 0;
  game.on_packet([&](const Connection& /*from*/, Packet /*packet*/) { ++received; });

  Group zone;
  zone = game.make_group();
  CHECK(zone.add(server) && zone.size() == 1);
  const std::string chunk(5000, 'c');
  CHECK(zone.send(bytes_of("a")) == 1 && zone.send(bytes_of("b"), {.compressible = false}) == 1);
  CHECK(zone.send(bytes_of(chunk)) == 1 && zone.send(bytes_of(chunk)) == 1);
  CHECK(zone.remove(server));
  game.flush();
  CHECK(test::eventually([&] { return game.drain(), received == 4; }));
  CHECK(hooked == "ab");

  const CacheSnapshot cache = runtime.snapshot().sites.at(0).compression_cache;
  CHECK(cache.hits == 1 && cache.misses == 1 && cache.hit_rate == 0.5 && cache.bytes != 0);
  CHECK(LoopSnapshot{}.compression_cache.hits == 0);
}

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
  CHECK(test::eventually([&] {
    if (auto transport = listener.accept()) game.open(std::move(transport), {.identity = identity});
    game.flush(), game.drain(), east.drain();
    return client.close_reason().has_value();
  }));
  CHECK(client.close_reason() == CloseReason{Cause::remote_close, "no room", 3});
}

void check_figures(const Snapshot& snapshot, ConnectionId slow_one) {
  const SlowDrainSnapshot& slow = snapshot.slow_drains.at(0);
  CHECK(slow.site == "main" && slow.seconds == 0.5 && slow.age_seconds == 0 && slow.unix_seconds > 0 &&
        slow.drained == 1);
  const DrainCause& cause = slow.causes.at(0);
  CHECK(cause.handler == "packets" && cause.type == 'c' && cause.type_name == "craft" && cause.runs == 1);
  CHECK(cause.connection == slow_one && cause.connection_name == "Steve" && cause.seconds == 0.5);

  const PacketTypeSnapshot& type = snapshot.packet_types.at(0);
  CHECK(type.type == 'c' && type.name == "craft" && type.handler_seconds == 0.5);
  CHECK(type.out_packets == 2 && type.out_bytes == 7 && type.in_packets == 2 && type.in_bytes == 7);
  CHECK(type.out_bytes_per_second > 0 && type.in_bytes_per_second > 0);
  for (const TrafficSnapshot& traffic : {snapshot.out, snapshot.in})
    CHECK(traffic.packets == 2 && traffic.packet_bytes == 7 && traffic.wire_bytes == 11);
  const BucketCount& last = snapshot.sites.at(0).drain_times.back();
  CHECK(last.up_to_seconds >= 1 && last.count == snapshot.sites[0].busy_drains && last.count == 2);
}

void finding_lag() {
  ManualClock clock;
  Config config{.network = {.async = false}};
  Runtime runtime{config, {.clock = &clock}};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  const Connection server = game.open(std::move(near));
  const Connection client = game.open(std::move(far), {.side = Side::client});
  server.set_name("Steve");
  game.on_packet([&](const Connection& /*from*/, Packet packet) {
    clock.advance(packet.bytes().size() == 2 ? 500ms : 0ms);
  });

  CHECK(throws<ConfigError>([&] { runtime.reload(Config{}); }));
  config.packet_types['c'] = "craft";
  runtime.reload(config);
  CHECK(runtime.config().packet_types.size() == 1);

  for (const char* packet : {"craft", "c!"}) {
    client.send(bytes_of(packet));
    game.flush();
    game.drain(forever);
    if (packet[1] == 'r') clock.advance(100ms);
  }
  check_figures(runtime.snapshot(), server.id());
}

}  // namespace

int main() {
  groups_and_hooks();
  own_transport();
  over_enet();
  finding_lag();
}
