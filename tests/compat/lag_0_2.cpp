// What 0.2.0 adds for operators: names, packet types, slow drains, reloads and recordings.
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "check_0_1.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

namespace {

using namespace tickferry;
using namespace std::chrono_literals;

std::string contents(const std::string& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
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

}  // namespace

int main() {
  const auto folder =
      std::filesystem::temp_directory_path() / ("tickferry-" + std::to_string(std::random_device{}()));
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

  const RecordingSnapshot refused = runtime.start_recording(server.id());
  CHECK(refused.state == "refused" && !refused.error.empty());
  CHECK(compat::throws<ConfigError>([&] { runtime.reload(Config{}); }));
  config.recording.directory = folder.string();
  config.packet_types['c'] = "craft";
  runtime.reload(config);
  CHECK(runtime.config().packet_types.size() == 1 &&
        runtime.start_recording(server.id()).state == "recording");

  for (const char* packet : {"craft", "c!"}) {
    client.send(bytes_of(packet));
    game.flush();
    game.drain(forever);
    if (packet[1] == 'r') clock.advance(100ms);
  }
  check_figures(runtime.snapshot(), server.id());

  CHECK(runtime.stop_recording(server.id()));
  CHECK(compat::until([&] { return runtime.snapshot().recordings.at(0).state == "stopped"; }));
  const RecordingSnapshot recording = runtime.snapshot().recordings[0];
  CHECK(recording.connection == server.id() && recording.packets == 2 && recording.bytes == 23 &&
        recording.out_file.empty());
  CHECK(contents(recording.in_file) == contents("recorded_0_2.trace"));
  std::filesystem::remove(recording.in_file);
  std::filesystem::remove(folder);
}
