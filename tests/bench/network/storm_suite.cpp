// Players that all join at once over QUIC, while one who is already there goes on playing.
#include <thread>

#include "measure.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::bench {
namespace {

/// It pings on a thread of its own, as a client elsewhere would.
class Veteran {
 public:
  Veteran(const std::string& url, const PublicKey& key)
      : thread_{[=, this] {
          Runtime runtime{Config{.network = {.async = false}}};
          Endpoint& game = runtime.endpoint();
          const Connection server = game.connect(url, {.server_key = key});
          double sent_at = 0;
          game.on_packet([&](const Connection&, Packet) {
            if (playing_.exchange(true)) waits_ms_.add((wall_us() - sent_at) / 1e3);
            sent_at = 0;
          });
          while (server.is_open() && (!stopping_ || sent_at != 0)) {
            if (sent_at == 0) sent_at = wall_us(), server.send(bytes_of("ping")), game.flush();
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
            game.drain();
          }
          done_ = true;
        }} {}
  Veteran(const Veteran&) = delete;
  Veteran& operator=(const Veteran&) = delete;
  ~Veteran() { stopping_ = true, thread_.join(); }

  [[nodiscard]] bool is_playing() const { return playing_; }
  /// True once it has, after which the waits may be read.
  bool stop() { return stopping_ = true, done_; }
  [[nodiscard]] const Samples& waits_ms() const { return waits_ms_; }

 private:
  std::atomic<bool> playing_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> done_{false};
  Samples waits_ms_;
  std::thread thread_;
};

}  // namespace

Results run_storm(const Workload& workload) {
  const Config config{.network = {.threads = workload.loops}, .log = {.level = LogLevel::error}};
  const Identity identity = Identity::generate();
  std::size_t answered = 0;
  std::string fault;
  Runtime server{config};
  Runtime crowd{config};
  server.endpoint().on_packet([](const Connection& from, Packet packet) { from.send(packet.bytes()); });
  crowd.endpoint().on_packet([&](const Connection&, Packet) { ++answered; });
  crowd.endpoint().on_close([&](const Connection&, const CloseReason& reason) {
    fault = "a player was turned away: " + reason.detail;
  });
  const auto tick = [&] {
    for (Runtime* each : {&server, &crowd}) each->endpoint().drain(), each->endpoint().flush();
  };
  const auto play_until = [&](const auto& condition) {
    if (!test::eventually([&] { return tick(), condition(); })) fault = "it took over a minute";
  };
  const std::string url = server.endpoint().listen("quic://127.0.0.1:0", {.identity = identity}).url();
  Veteran veteran{url, identity.public_key()};
  play_until([&] { return veteran.is_playing(); });

  const std::size_t heap_before = test::heap_in_use();
  const double began = wall_us();
  for (std::size_t count = 0; count < workload.connections; ++count) {
    crowd.endpoint()
        .connect(url, {.server_key = identity.public_key()})
        .send(bytes_of("player " + std::to_string(count)));
    if (count % 64 == 0) tick();  // the two games share this thread
  }
  play_until([&] { return answered == workload.connections || !fault.empty(); });
  const double took = wall_us() - began;
  play_until([&] { return veteran.stop(); });
  if (!fault.empty()) throw std::runtime_error{fault};

  // Until the last acknowledgements have come, and each has been asked whether it is still there.
  std::this_thread::sleep_for(std::chrono::milliseconds{workload.ticks * 50});
  tick();
  return {{"tickferry",
           {{"all_joined_ms", took / 1e3},
            {"wait_ms_p99", veteran.waits_ms().percentile(0.99)},
            {"wait_ms_max", veteran.waits_ms().percentile(1)},
            {"idle_bytes_both_ends", static_cast<double>(test::heap_in_use() - heap_before) /
                                         static_cast<double>(workload.connections)}}}};
}

}  // namespace tickferry::bench
