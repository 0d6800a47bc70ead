// What users have stored with a release keeps its meaning.
#include <gmock/gmock.h>

#include "support/eventually.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"
#include "support/shared_files.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;

std::string stored(const std::string& name) { return source_path("tests/compat/" + name); }

const std::string server_key = "358072d6365880d1aeea329adf9121383851ed21a28e3b75e965d0d2cd166254";
const std::string hello =
    "02a079a631eede1bf9c98f12032cdeadd0e7a079398fc786b8"
    "8cc846ec89af85a51ad1e2b806b943e36cbec220d7bd1e4792";

struct StoredClient final : Transport {
  explicit StoredClient(Bytes& first_frame) : answer{first_frame} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  void start(const std::shared_ptr<Inlet>& inlet) override {
    Bytes frame;
    for (std::size_t at = 0; at < hello.size(); at += 2)
      frame.push_back(static_cast<std::uint8_t>(std::stoi(hello.substr(at, 2), nullptr, 16)));
    inlet->feed(frame);
  }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    if (answer.empty()) answer.assign(frame.begin(), frame.end());
    return true;
  }

  Bytes& answer;
};

TEST(Stored, AConfigurationOf01MeansTheSame) {
  constexpr std::size_t KiB = Limits::KiB;
  constexpr std::size_t MiB = Limits::MiB;
  const Config expected{
      .network = NetworkConfig{.async = false, .threads = 3},
      .codec = {.format = Format::native,
                .compression = Compression::none,
                .threshold = 100,
                .level = 2,
                .cipher = Cipher::none},
      .limits = {.max_connections = 10,
                 .max_batch = 8 * MiB,
                 .max_packets = 11,
                 .handshake_max_batch = MiB,
                 .handshake_receive_bytes = 3 * MiB,
                 .handshake_receive_frames = 12,
                 .handshake_timeout = 13s,
                 .cut_batch_bytes = 64 * KiB,
                 .cut_batch_packets = 14,
                 .broadcast_threshold = 15,
                 .low_watermark = 16 * KiB,
                 .high_watermark = 17 * KiB,
                 .send_bytes = 18 * MiB,
                 .send_batches = 19,
                 .total_send_bytes = 20 * MiB,
                 .total_send_batches = 21,
                 .on_send_overflow = SendOverflow::refuse,
                 .close_timeout = 22ms,
                 .receive_bytes = 23 * MiB,
                 .receive_frames = 24,
                 .total_receive_bytes = 25 * MiB,
                 .total_receive_frames = 26,
                 .on_receive_overflow = ReceiveOverflow::pause,
                 .decoded_bytes = 27 * KiB,
                 .decoded_batches = 28,
                 .total_decoded_bytes = 29 * MiB,
                 .total_decoded_batches = 30,
                 .packet_rate = 31,
                 .byte_rate = 32 * KiB,
                 .rate_burst = 33s},
      .pools = {{"bulk", PoolConfig{.threads = 2}}},
      .sites = {{"lobby", SiteConfig{.pool = "bulk",
                                     .options = {.capacity = 34,
                                                 .capacity_bytes = 35 * KiB,
                                                 .budget = 36ms,
                                                 .max_keys = 37,
                                                 .key_lifetime = 38min}}}},
      .inspector =
          InspectorConfig{
              .listen = "127.0.0.1:9470", .token_file = "token.txt", .token_env = "", .watchdog = 2s},
      .operations = OperationsConfig{.listen = "127.0.0.1:9471",
                                     .token_file = "",
                                     .token_env = "TOKEN",
                                     .threads = 4,
                                     .max_body = 39 * KiB,
                                     .max_depth = 40,
                                     .timeout = 41s,
                                     .max_timeout = 42s},
      .remote = RemoteConfig{.listen = "127.0.0.1:9472",
                             .ca_file = "ca.pem",
                             .certificate_file = "node.pem",
                             .key_file = "node.key"},
      .log = LogConfig{.level = LogLevel::error}};
  EXPECT_EQ(Config::load(stored("config_0_1.toml")), expected);
}

TEST(Stored, AConfigurationOf02MeansTheSame) {
  const Config expected{
      .network = {.compression_cache = 3 * Limits::MiB},
      .codec = {.format = Format::native, .cipher = Cipher::aes_gcm_datagram, .piece_size = 1000},
      .limits = {.max_connections_per_address = 5,
                 .cut_unreliable_bytes = 1100,
                 .channels = 8,
                 .unreliable_lifetime = 70ms},
      .inspector = {.show_addresses = true, .slow_drain = 20ms, .timeline = 5s, .metric_types = 16},
      .handshake = HandshakeConfig{.identity_file = "identity_0_2.key", .server_key = server_key},
      .recording = RecordingConfig{.directory = "traces", .max_size = 2 * Limits::MiB, .tick = 20ms},
      .packet_types = {{1, "move"}, {144, "input"}}};
  EXPECT_EQ(Config::load(stored("config_0_2.toml")), expected);
}

TEST(Stored, AConfigurationOf03MeansTheSame) {
  constexpr std::size_t KiB = Limits::KiB;
  Config expected;
  expected.limits.max_strangers_per_address = 7;
  expected.offload = {.threads = 2, .capacity = 8, .capacity_bytes = 9 * KiB};
  expected.sites["lobby"].options.max_deferred = 10;
  expected.sites["lobby"].options.max_key_bytes = 11 * Limits::MiB;
  expected.pools["bulk"].threads = 1;
  expected.listeners["native"] = {.url = "quic://[::]:7777",
                                  .site = "lobby",
                                  .pool = "bulk",
                                  .identity_file = "identity_0_3.key",
                                  .timeout = 12s,
                                  .token_key_file = "token_0_3.key",
                                  .audience = "eu1",
                                  .simulate = {.loss = 0.25, .seed = 13}};
  expected.listeners["pages"] = {.url = "wss://[::]:443/arena",
                                 .format = Format::raw,
                                 .certificate_file = "chain.pem",
                                 .key_file = "key.pem",
                                 .origins = "https://example.com",
                                 .text = true};
  expected.listeners["bedrock"] = {
      .url = "nethernet://0.0.0.0:19132", .advertise = "203.0.113.7", .offline = true};
  expected.listeners["old"] = {.url = "enet://0.0.0.0:7778", .cipher = Cipher::none};
  expected.simulate = {.loss = 0.5,
                       .delay = 14ms,
                       .jitter = 15ms,
                       .reorder = true,
                       .rate = 16 * KiB,
                       .queue = 17 * KiB,
                       .policer = true,
                       .new_address_every = 18s,
                       .seed = 19};
  expected.bedrock = {.issuer = "https://localhost/",
                      .audience = "game",
                      .key_set_url = "https://localhost/keys",
                      .key_set_file = "keys.json",
                      .ca_file = "ca.pem",
                      .check_offers = false};
  expected.inspector = {.listen = "127.0.0.1:9470",
                        .certificate_file = "inspector.pem",
                        .key_file = "inspector.key",
                        .slow_tick = 20ms};
  expected.operations = {.listen = "127.0.0.1:9471",
                         .token_env = "TOKEN",
                         .certificate_file = "operations.pem",
                         .key_file = "operations.key"};
  expected.recording.max_total_size = 2048 * Limits::MiB;
  EXPECT_EQ(Config::load(stored("config_0_3.toml")), expected);
}

TEST(Stored, AnIdentityOf02AnswersTheHelloOfAClientOf02) {
  EXPECT_EQ(Identity::load(stored("identity_0_2.key")).public_key(), PublicKey::parse(server_key));

  Config config = Config::load(stored("config_0_2.toml"));
  config.network.async = false;
  config.handshake.identity_file = stored(config.handshake.identity_file);
  Bytes answer;
  Runtime runtime{config};
  runtime.endpoint().open(std::make_unique<StoredClient>(answer));
  ASSERT_TRUE(eventually([&] { return runtime.endpoint().drain(), !answer.empty(); }));
  ASSERT_EQ(answer.size(), 50U);
  EXPECT_EQ(answer[0], 0x02);
  EXPECT_EQ(answer[1], 0xc0);
}

// The seed is that of RFC 8032's first test. The public key is that test's, mapped to Curve25519 by RFC
// 7748's u = (1 + y) / (1 - y), in Python.
TEST(Stored, AnIdentityOf03HasThePublicKeyOfItsSeed) {
  const Identity identity = Identity::load(stored("identity_0_3.key"));
  EXPECT_EQ(identity.public_key().to_string(),
            "d85e07ec22b0ad881537c2f44d662d1a143cf830c57aca4305d85c7a90f6b62e");
  EXPECT_EQ(identity.to_secret_text(), read_file(stored("identity_0_3.key")));
}

TEST(Stored, ARecordingIsWrittenAsIn02) {
  const ScratchFolder folder;
  ManualClock clock;
  Runtime runtime{{.network = {.async = false}, .recording = {.directory = folder.path("traces")}},
                  {.clock = &clock}};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  const Connection server = game.open(std::move(near));
  const Connection client = game.open(std::move(far), {.side = Side::client});
  game.on_packet([](const Connection& /*from*/, Packet /*packet*/) {});

  ASSERT_EQ(runtime.start_recording(server.id()).state, "recording");
  for (const char* packet : {"craft", "c!"}) {
    client.send(bytes_of(packet));
    game.flush();
    game.drain(forever);
    clock.advance(100ms);
  }
  runtime.stop_recording(server.id());
  ASSERT_TRUE(eventually([&] { return runtime.snapshot().recordings.at(0).state == "stopped"; }));
  EXPECT_EQ(read_file(runtime.snapshot().recordings[0].in_file), read_file(stored("recorded_0_2.trace")));
}

}  // namespace
}  // namespace tickferry::test
