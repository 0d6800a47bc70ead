// The suites that play traffic. Designs take turns tick by tick, so that drift in the machine hits all alike.
#include <malloc.h>

#include <deque>
#include <functional>
#include <thread>

#include "design.hpp"
#include "suites.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::bench {
namespace {

using namespace std::chrono_literals;
using Factory = std::unique_ptr<Design> (*)(Shape);

constexpr auto tick_length = 50ms;

/// A design, its clients, and what was measured of it.
class Entrant {
 public:
  Entrant(Factory make, Shape shape, detail::Workspace& workspace) : design{make(shape)} {
    for (std::size_t index = 0; index < shape.connections; ++index) clients_.emplace_back(index, workspace);
    come_to_rest();
  }

  void come_to_rest() const {
    design->settle();
    std::this_thread::sleep_for(500us);  // until the workers sleep, so that their CPU clocks are exact
  }

  /// `before` is other threads' work that precedes the game's.
  void measure(bool counted, const std::function<void()>& before, const std::function<void()>& game) {
    const double others = other_threads_cpu_us();
    if (before) before();
    const double wall = wall_us();
    const double cpu = thread_cpu_us();
    game();
    const double game_cpu = thread_cpu_us() - cpu;
    const double game_wall = wall_us() - wall;
    come_to_rest();
    if (!counted) return;
    game_cpu_.add(game_cpu);
    game_wall_.add(game_wall);
    all_cpu_.add(game_cpu + other_threads_cpu_us() - others);
  }

  void verify_sent(Packets packets) {
    if (!design->encodes()) return;
    for (std::size_t index = 0; index < clients_.size(); ++index)
      clients_[index].verify(design->wires[index], packets);
  }

  /// From an I/O thread.
  void feed(const std::vector<ByteView>& frames) const {
    std::thread{[&] {
      for (std::size_t index = 0; index < frames.size(); ++index) design->feed(index, frames[index]);
    }}.join();
  }

  std::vector<ByteView> encode(Packets packets) {
    std::vector<ByteView> frames;
    frames.reserve(clients_.size());
    for (Client& client : clients_) frames.push_back(client.encode(packets));
    return frames;
  }

  std::size_t take_wire_bytes() const {
    std::size_t bytes = 0;
    for (Wire& wire : design->wires) bytes += std::exchange(wire.bytes, 0);
    return bytes;
  }

  [[nodiscard]] std::map<std::string, double> figures(std::size_t packets) const {
    std::map<std::string, double> result{{"game_us_per_tick", game_cpu_.median()},
                                         {"game_wall_us_per_tick", game_wall_.median()},
                                         {"game_wall_p99_us", game_wall_.percentile(0.99)},
                                         {"cpu_us_per_tick", all_cpu_.mean()}};
    if (packets != 0) {
      result["game_ns_per_packet"] = game_cpu_.sum() * 1e3 / static_cast<double>(packets);
      result["cpu_ns_per_packet"] = all_cpu_.sum() * 1e3 / static_cast<double>(packets);
    }
    return result;
  }

  const std::unique_ptr<Design> design;
  Samples latency;
  double ticks_added = 0;

 private:
  std::deque<Client> clients_;
  Samples game_cpu_;
  Samples game_wall_;
  Samples all_cpu_;
};

class Field {
 public:
  Field(const Workload& workload, std::initializer_list<const char*> names) : workload_{workload} {
    const std::map<std::string, Factory> factories{{"floor", make_floor},
                                                   {"inline", make_inline},
                                                   {"asio", make_asio},
                                                   {"asio_zlib", make_asio_zlib},
                                                   {"tickferry", make_tickferry}};
    const auto& wanted = workload.designs;
    for (const char* name : names) {
      if (!wanted.empty() && std::find(wanted.begin(), wanted.end(), name) == wanted.end()) continue;
      entrants.emplace_back(factories.at(name), Shape{workload.connections, workload.loops}, workspace_);
    }
    if (entrants.empty()) throw std::runtime_error{"this suite has none of those designs"};
  }

  /// Plays a tenth as many ticks again first, uncounted, so that buffers have grown.
  void play(const std::function<void(Entrant&, Packets, bool counted)>& tick) {
    const double began = wall_us();
    const auto in_time = [&](std::size_t number, double share) {
      return number == 0 || wall_us() - began < workload_.max_seconds * 1e6 * share;
    };
    for (std::size_t number = 0; number < workload_.ticks / 10 + 2 && in_time(number, 0.2); ++number)
      play_tick(number, false, tick);
    for (const Entrant& entrant : entrants) entrant.take_wire_bytes();
    for (std::size_t number = 0; number < workload_.ticks && in_time(number, 1); ++number)
      packets_ += play_tick(number, true, tick);
  }

  Results results() {
    Results results;
    for (const Entrant& entrant : entrants) {
      auto& figures = results[entrant.design->name] = entrant.figures(packets_);
      if (const std::size_t bytes = entrant.take_wire_bytes(); bytes != 0)
        figures["wire_bytes"] = static_cast<double>(bytes);
    }
    return results;
  }

 private:
  std::size_t play_tick(std::size_t number, bool counted,
                        const std::function<void(Entrant&, Packets, bool)>& tick) {
    const Packets packets = workload_.traffic[number % workload_.traffic.size()];
    for (std::size_t turn = 0; turn < entrants.size(); ++turn)
      tick(entrants[(number + turn) % entrants.size()], packets, counted);
    return packets.size() * workload_.connections;
  }

  const Workload& workload_;
  detail::Workspace workspace_;
  std::size_t packets_ = 0;

 public:
  std::deque<Entrant> entrants;
};

Results run_outbound(Field& field, void (Design::*queue)(Packets)) {
  field.play([&](Entrant& entrant, Packets packets, bool counted) {
    Design& design = *entrant.design;
    entrant.measure(counted, {}, [&] {
      design.drain();
      (design.*queue)(packets);
      design.flush();
    });
    entrant.verify_sent(packets);
  });
  return field.results();
}

/// Ticks are played back to back, which with heavy traffic would pass the default inbound rates.
void respect_rate_limits(Packets packets, double began_us) {
  const Limits limits;
  double bytes = 0;
  for (const ByteView packet : packets) bytes += static_cast<double>(detail::framed_size(packet));
  const double seconds =
      std::max(static_cast<double>(packets.size()) / static_cast<double>(limits.packet_rate),
               bytes / static_cast<double>(limits.byte_rate));
  std::this_thread::sleep_for(
      std::chrono::duration<double, std::micro>{began_us + seconds * 1e6 - wall_us()});
}

/// Feeds every connection the packets, and checks what the game was given: in full unless `counted`.
void receive_tick(Entrant& entrant, Packets packets, bool counted) {
  const double began = wall_us();
  Design& design = *entrant.design;
  const std::vector<ByteView> frames = entrant.encode(packets);
  std::vector<std::vector<Bytes>> log(counted ? 0 : frames.size());
  design.consumer = {.log = counted ? nullptr : &log};
  const auto arrive = [&] {
    entrant.feed(frames);
    entrant.come_to_rest();
  };
  Consumer expected;
  for (const ByteView packet : packets) expected.take(0, packet);
  entrant.measure(counted, arrive, [&] {
    // A worker that the system has put off may still hold the last batches.
    for (const double give_up = began + 60e6;;) {
      design.drain();
      if (design.consumer.packets >= packets.size() * frames.size() || wall_us() > give_up) break;
    }
  });

  const auto same = [&](const std::vector<Bytes>& got) {
    return std::equal(got.begin(), got.end(), packets.begin(), packets.end(),
                      [](ByteView left, ByteView right) { return text_of(left) == text_of(right); });
  };
  if (design.consumer.digest != expected.digest * frames.size() ||
      !std::all_of(log.begin(), log.end(), same)) {
    throw std::runtime_error{design.name + " delivered the wrong packets"};
  }
  design.consumer = {};
  respect_rate_limits(packets, began);
}

std::size_t heap_in_use() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

Results run_send(const Workload& workload) {
  Field field{workload, {"floor", "inline", "asio", "asio_zlib", "tickferry"}};
  return run_outbound(field, &Design::send);
}

Results run_broadcast(const Workload& workload) {
  Field field{workload, {"inline", "asio", "tickferry"}};
  return run_outbound(field, &Design::broadcast);
}

Results run_receive(const Workload& workload) {
  Field field{workload, {"inline", "asio", "tickferry"}};
  field.play(receive_tick);
  return field.results();
}

Results run_latency(const Workload& workload) {
  Field field{workload, {"inline", "asio", "tickferry"}};
  const Bytes input(100, 1);
  const std::vector<ByteView> one_packet{input};
  field.play([&](Entrant& entrant, Packets packets, bool counted) {
    const auto began = std::chrono::steady_clock::now();
    Design& design = *entrant.design;
    for (Wire& wire : design.wires) wire.stamps = true;
    design.consumer = {};
    entrant.feed(entrant.encode(one_packet));
    std::this_thread::sleep_for(5ms);

    double flushed_at = 0;
    entrant.measure(counted, {}, [&] {
      design.drain();
      design.send(packets);
      flushed_at = wall_us();
      design.flush();
    });
    double added = 0;
    for (; design.consumer.packets < design.wires.size(); design.drain()) {
      if (++added > 100) throw std::runtime_error{design.name + " lost a packet"};
      std::this_thread::sleep_for(tick_length);
    }
    if (counted) {
      entrant.ticks_added = std::max(entrant.ticks_added, added);
      for (const Wire& wire : design.wires) entrant.latency.add(wire.sent_at_us - flushed_at);
    }
    entrant.verify_sent(packets);
    std::this_thread::sleep_until(began + tick_length);
  });

  Results results = field.results();
  for (const Entrant& entrant : field.entrants) {
    auto& figures = results[entrant.design->name];
    figures["flush_to_wire_p50_us"] = entrant.latency.median();
    figures["flush_to_wire_p99_us"] = entrant.latency.percentile(0.99);
    figures["ticks_added"] = entrant.ticks_added;
  }
  return results;
}

Results run_idle(const Workload& workload) {
  struct Idler {
    std::string name;
    std::size_t connections;
    std::unique_ptr<Design> design{};
    Samples game{};
  };
  std::vector<Idler> idlers;
  idlers.push_back({"tickferry_100", 100});
  idlers.push_back({"tickferry", workload.connections});

  // Each connection has carried a packet each way, so nothing that is allocated on first use is missed.
  Results results;
  const Bytes greeting(100, 1);
  const std::vector<ByteView> one_packet{greeting};
  detail::Workspace workspace;
  for (Idler& idler : idlers) {
    const std::size_t before = heap_in_use();
    Design& design = *(idler.design = make_tickferry({idler.connections, workload.loops}));
    design.send(one_packet);
    design.flush();
    design.settle();
    for (std::size_t index = 0; index < idler.connections; ++index) {
      Client client{index, workspace};
      client.verify(design.wires[index], one_packet);
      design.feed(index, client.encode(one_packet));
    }
    while (design.consumer.packets < idler.connections) design.settle(), design.drain();
    results[idler.name]["bytes_per_connection"] =
        static_cast<double>(heap_in_use() - before) / static_cast<double>(idler.connections);
  }

  std::this_thread::sleep_for(tick_length);
  const double wall = wall_us();
  const double cpu = process_cpu_us();
  for (std::size_t tick = 0; tick < workload.ticks; ++tick) {
    for (Idler& idler : idlers) {
      std::this_thread::sleep_for(tick_length / idlers.size());
      const double began = thread_cpu_us();
      idler.design->drain();
      idler.design->flush();
      idler.game.add(thread_cpu_us() - began);
    }
  }
  // The whole process, both runtimes included, is charged to the large one.
  results["tickferry"]["cpu_percent"] = (process_cpu_us() - cpu) / (wall_us() - wall) * 100;
  for (const Idler& idler : idlers) results[idler.name]["game_us_per_tick"] = idler.game.median();
  return results;
}

}  // namespace tickferry::bench
