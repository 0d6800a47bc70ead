// What users store with 0.2.0: a configuration, an identity, and a client that shakes hands as it does.
#include "check_0_1.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/runtime.hpp"

namespace {

using namespace tickferry;
using namespace std::chrono_literals;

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

}  // namespace

int main() {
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
  Config config = Config::load("config_0_2.toml");
  CHECK(config == expected && Config::parse(config.to_toml()) == expected.effective());
  CHECK(ChainOptions{.cut_unreliable_bytes = 1}.cut_unreliable_bytes == 1 && !RateLimits{}.byte_rate &&
        CloseReason{}.code == 0);

  Identity identity = Identity::generate();
  identity = Identity::load("identity_0_2.key");
  CHECK(identity.public_key() == PublicKey::parse(server_key) && identity.public_key().bytes[0] == 0x35);

  Bytes answer;
  config.network.async = false;
  Runtime runtime{config};
  runtime.endpoint().open(std::make_unique<StoredClient>(answer));
  CHECK(compat::until([&] { return runtime.endpoint().drain(), !answer.empty(); }));
  CHECK(answer.size() == 50 && answer[0] == 0x02 && answer[1] == 0xc0);
}
