#include "field.hpp"

#include <thread>

namespace tickferry::bench {
namespace {

std::unique_ptr<Design> make_design(const std::string& name, const Shape& shape) {
  if (shape.spliced) return make_host_server(shape, name);
  if (name == "floor") return make_floor(shape);
  if (name == "asio") return make_asio(shape, AsioKind::post_per_connection);
  if (name == "asio_per_loop") return make_asio(shape, AsioKind::post_per_loop);
  if (name == "asio_deflate6") return make_asio(shape, AsioKind::deflate6);
  if (name == "asio_same_codec") return make_asio(shape, AsioKind::same_codec);
  if (name == "inline") return make_library(shape, LibraryKind::without_threads);
  if (name == "tickferry_c") return make_through_c(shape);
  if (name == "tickferry_rust") return make_through_rust(shape);
  if (name == "tickferry_filtered") return make_library(shape, LibraryKind::filtered_hook);
  return make_library(shape, name == "tickferry" ? LibraryKind::offloaded : LibraryKind::owned_hook);
}

}  // namespace

std::string compressor_of(const std::string& design) {
  if (design == "floor" || design == "mutex") return {};
  if (design == "unspliced_endstone" || design == "asio_deflate6") return "libdeflate 6";
  if (design == "host_codec" || design.starts_with("unspliced")) return "zlib 6";
  const bool is_ours = design != "asio" && design != "asio_per_loop";
  return is_ours && detail::has_isal() ? "ISA-L, libdeflate 1 and 7" : "libdeflate 1";
}

std::vector<std::string> chosen_designs(const Workload& workload, std::vector<std::string> all) {
  const auto& wanted = workload.designs;
  std::erase_if(all, [&](const std::string& name) {
    return !wanted.empty() && std::find(wanted.begin(), wanted.end(), name) == wanted.end();
  });
  if (all.empty()) throw std::runtime_error{"this suite has none of those designs"};
  return all;
}

Entrant::Entrant(std::string design_name, const Shape& shape, detail::Workspace& workspace)
    : name{std::move(design_name)}, design{make_design(name, shape)} {
  for (std::size_t index = 0; index < shape.connections; ++index) clients.emplace_back(index, workspace);
  come_to_rest();
}

void Entrant::come_to_rest() const {
  design->settle();
  // Until the workers sleep, so that their CPU clocks are exact.
  std::this_thread::sleep_for(std::chrono::microseconds{500});
}

void Entrant::measure(bool counted, const std::function<void()>& before, const std::function<void()>& game,
                      const std::function<void()>& after) {
  const double others = other_threads_cpu_us();
  before();
  const double wall = wall_us();
  const double cpu = thread_cpu_us();
  game();
  const double game_cpu = thread_cpu_us() - cpu;
  const double game_wall = wall_us() - wall;
  if (after) after();
  come_to_rest();
  if (!counted) return;
  game_cpu_.add(game_cpu);
  game_wall_.add(game_wall);
  all_cpu_.add(game_cpu + other_threads_cpu_us() - others);
}

void Entrant::verify_sent(const Tick& tick) {
  if (name == "floor") return;
  for (std::size_t index = 0; index < clients.size(); ++index)
    clients[index].verify(design->wires[index], tick.packets[index]);
}

std::size_t Entrant::take_wire_bytes() const {
  std::size_t bytes = 0;
  for (Wire& wire : design->wires) bytes += std::exchange(wire.bytes, 0);
  return bytes;
}

std::map<std::string, double> Entrant::figures(std::size_t packets) const {
  std::map<std::string, double> result{
      {"game_us_per_tick", game_cpu_.median()},
      {"game_mean_us", game_cpu_.mean()},
      {"game_p99_us", game_cpu_.percentile(0.99)},
      {"game_wall_us_per_tick", game_wall_.median()},
      {"game_wall_p99_us", game_wall_.percentile(0.99)},
      {"cpu_us_per_tick", all_cpu_.mean()},
      {"game_ns_per_packet", game_cpu_.sum() * 1e3 / static_cast<double>(packets)},
      {"cpu_ns_per_packet", all_cpu_.sum() * 1e3 / static_cast<double>(packets)}};
  if (const std::size_t bytes = take_wire_bytes(); bytes != 0)
    result["wire_bytes"] = static_cast<double>(bytes);
  return result;
}

Field::Field(const Workload& workload, std::initializer_list<const char*> names, Shape shape)
    : workload_{workload} {
  shape.connections = workload.connections;
  shape.loops = workload.loops;
  for (const std::string& name : chosen_designs(workload, {names.begin(), names.end()}))
    entrants.emplace_back(name, shape, workspace_);
}

Results Field::play(Sharing sharing, const Turn& turn) {
  Traffic traffic{workload_.recording, workload_.connections, sharing};
  for (Entrant& entrant : entrants) {
    if (entrant.name != "floor") continue;
    // Its buffers meet the largest tick of the trace before anything counts.
    Traffic rehearsal{workload_.recording, workload_.connections, sharing};
    for (std::size_t number = 0; number < workload_.recording.size(); ++number) {
      entrant.design->send(rehearsal.next().sends);
      entrant.design->flush();
    }
  }
  const double began = wall_us();
  const auto play_ticks = [&](std::size_t ticks, double share_of_time, bool counted) {
    std::size_t packets = 0;
    for (std::size_t number = 0; number < ticks; ++number) {
      if (number != 0 && wall_us() - began >= workload_.max_seconds * 1e6 * share_of_time) break;
      const Tick& tick = traffic.next();
      for (std::size_t place = 0; place < entrants.size(); ++place)
        turn(entrants[(number + place) % entrants.size()], tick, counted);
      packets += tick.packet_count();
    }
    return packets;
  };
  play_ticks(workload_.ticks / 10 + 2, 0.2, false);
  for (const Entrant& entrant : entrants) entrant.take_wire_bytes();
  const std::size_t packets = play_ticks(workload_.ticks, 1, true);

  Results results;
  for (const Entrant& entrant : entrants) results[entrant.name] = entrant.figures(packets);
  return results;
}

}  // namespace tickferry::bench
