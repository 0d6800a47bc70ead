// The configuration, in code and as a file, as released in 0.1.
#include <tickferry/config.hpp>

#include "check_0_1.hpp"

using namespace std::chrono_literals;
using namespace tickferry;

int main() {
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
  expected.validate();
  CHECK(Config::load("config_0_1.toml") == expected &&
        Config::parse(expected.to_toml()) == expected.effective());
  CHECK(Config::parse("[net.network]\nthreads = 2", "net").network.threads == 2);
  CHECK(Limits{}.on_send_overflow == SendOverflow::close &&
        Limits{}.on_receive_overflow == ReceiveOverflow::close);
  CHECK(LogLevel::debug < LogLevel::info && LogLevel::warning < LogLevel::off);

  ConfigProblem problem;
  try {
    Config::parse("[network]\nthreads = true");
  } catch (const ConfigError& error) {
    problem = error.problems().at(0);
  }
  CHECK(problem.line == 2 && problem.key == "network.threads" && !problem.message.empty());
  CHECK(ConfigError{"server.toml", {problem}}.problems().size() == 1);
  CHECK(compat::throws<ConfigError>([] { Config::load("config_0_1.toml", "network"); }));
}
