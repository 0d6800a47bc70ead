// The suites that play traffic over in-memory wires.
#include <thread>

#include "field.hpp"
#include "support/system.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::bench {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_length = 50ms;

void send_tick(Entrant& entrant, const Tick& tick, bool counted) {
  Design& design = *entrant.design;
  entrant.measure(
      counted, [&] { tick.touch(); },
      [&] {
        design.drain();
        design.send(tick.sends);
        design.flush();
      });
  entrant.verify_sent(tick);
}

void check_hook(Entrant& entrant, const Tick& tick) {
  ChatCounter expected;
  for (const Send& send : tick.sends) expected.see(send.packet());
  if (std::exchange(entrant.design->plugin.seen, 0) != expected.seen)
    throw std::runtime_error{entrant.name + " hid a packet from its hook"};
}

/// From an I/O thread.
void feed(Design& design, const std::vector<ByteView>& frames) {
  std::thread{[&] {
    for (std::size_t index = 0; index < frames.size(); ++index)
      design.wires[index].inlet->feed(frames[index]);
  }}.join();
}

/// Ticks are played back to back, which with heavy traffic would pass the default inbound rates.
void respect_rate_limits(const Tick& tick, double began_us) {
  const Limits limits;
  double seconds = 0;
  for (const Packets packets : tick.packets) {
    double bytes = 0;
    for (const ByteView packet : packets) bytes += static_cast<double>(detail::framed_size(packet));
    seconds =
        std::max({seconds, static_cast<double>(packets.size()) / static_cast<double>(limits.packet_rate),
                  bytes / static_cast<double>(limits.byte_rate)});
  }
  std::this_thread::sleep_for(
      std::chrono::duration<double, std::micro>{began_us + seconds * 1e6 - wall_us()});
}

/// Feeds each connection its packets, and checks what the game was given: in full unless `counted`.
void receive_tick(Entrant& entrant, const Tick& tick, bool counted) {
  const double began = wall_us();
  Design& design = *entrant.design;
  std::vector<ByteView> frames;
  frames.reserve(tick.packets.size());
  for (const Packets packets : tick.packets) frames.push_back(entrant.clients[frames.size()].encode(packets));
  std::vector<std::vector<Bytes>> log(counted ? 0 : frames.size());
  design.consumer = {.log = counted ? nullptr : &log};
  const auto arrive = [&] {
    feed(design, frames);
    entrant.come_to_rest();
  };
  Consumer expected;
  for (const Send& send : tick.sends) expected.take(0, send.packet());
  entrant.measure(counted, arrive, [&] {
    // A worker that the system has put off may still hold the last batches.
    for (const double give_up = began + 60e6;;) {
      design.drain();
      if (design.consumer.packets >= expected.packets || wall_us() > give_up) break;
    }
  });

  const auto same = [](const std::vector<Bytes>& got, Packets packets) {
    return std::equal(got.begin(), got.end(), packets.begin(), packets.end(),
                      [](ByteView left, ByteView right) { return text_of(left) == text_of(right); });
  };
  if (design.consumer.digest != expected.digest ||
      !std::equal(log.begin(), log.end(), tick.packets.begin(), same)) {
    throw std::runtime_error{entrant.name + " delivered the wrong packets"};
  }
  design.consumer = {};
  respect_rate_limits(tick, began);
}

using test::heap_in_use;

}  // namespace

Results run_send(const Workload& workload) {
  Field field{workload,
              {"floor", "inline", "asio", "asio_per_loop", "asio_deflate6", "asio_same_codec", "tickferry"}};
  return field.play(Sharing::nothing, send_tick);
}

Results run_send_runs(const Workload& workload) {
  Field field{workload, {"floor", "asio", "tickferry"}};
  return field.play(Sharing::nothing_in_runs, send_tick);
}

Results run_bindings(const Workload& workload) {
  const Shape shape{.rust_design = workload.rust_design};
  if (shape.rust_design.empty())
    return Field{workload, {"tickferry", "tickferry_c"}}.play(Sharing::nothing, send_tick);
  return Field{workload, {"tickferry", "tickferry_c", "tickferry_rust"}, shape}.play(Sharing::nothing,
                                                                                     send_tick);
}

Results run_hooked(const Workload& workload) {
  Field field{workload,
              {"asio", "asio_per_loop", "tickferry", "tickferry_filtered", "tickferry_owned"},
              {.hooked = true}};
  return field.play(Sharing::nothing, [](Entrant& entrant, const Tick& tick, bool counted) {
    send_tick(entrant, tick, counted);
    check_hook(entrant, tick);
  });
}

// Each client also sends a packet in each tick, which the game must get in that tick.
Results run_splice(const Workload& workload) {
  Field field{workload,
              {"unspliced", "unspliced_worker", "unspliced_endstone", "host_codec", "tickferry",
               "tickferry_under", "tickferry_endstone", "tickferry_around", "tickferry_detour"},
              {.spliced = true}};
  const Bytes input(100, 1);
  const std::vector<ByteView> one_packet{input};
  return field.play(Sharing::nothing, [&](Entrant& entrant, const Tick& tick, bool counted) {
    Design& design = *entrant.design;
    for (std::size_t index = 0; index < design.wires.size(); ++index)
      design.wires[index].unread = entrant.clients[index].encode(one_packet);
    send_tick(entrant, tick, counted);
    check_hook(entrant, tick);
    if (std::exchange(design.consumer, {}).packets != design.wires.size())
      throw std::runtime_error{entrant.name + " did not deliver each packet in its tick"};
  });
}

Results run_crowd(const Workload& workload) {
  Field field{workload, {"floor", "asio", "asio_per_loop", "tickferry"}, {.grouped = true}};
  return field.play(Sharing::crowd, send_tick);
}

Results run_chunks(const Workload& workload) {
  Field field{workload, {"floor", "asio", "asio_deflate6", "tickferry"}};
  return field.play(Sharing::chunks, send_tick);
}

Results run_broadcast(const Workload& workload) {
  Field field{workload, {"inline", "asio", "asio_same_codec", "tickferry"}};
  return field.play(Sharing::everything, send_tick);
}

Results run_receive(const Workload& workload) {
  Field field{workload, {"inline", "asio", "tickferry"}};
  return field.play(Sharing::nothing, receive_tick);
}

Results run_latency(const Workload& workload) {
  Field field{workload, {"inline", "asio", "tickferry"}};
  const Bytes input(100, 1);
  const std::vector<ByteView> one_packet{input};
  Results results = field.play(Sharing::nothing, [&](Entrant& entrant, const Tick& tick, bool counted) {
    const auto began = std::chrono::steady_clock::now();
    Design& design = *entrant.design;
    for (Wire& wire : design.wires) wire.stamps = true;
    design.consumer = {};
    std::vector<ByteView> frames;
    frames.reserve(entrant.clients.size());
    for (Client& client : entrant.clients) frames.push_back(client.encode(one_packet));
    feed(design, frames);
    std::this_thread::sleep_for(5ms);

    double flushed_at = 0;
    entrant.measure(
        counted, [&] { tick.touch(); },
        [&] {
          design.drain();
          design.send(tick.sends);
          flushed_at = wall_us();
          design.flush();
        });
    double added = 0;
    for (; design.consumer.packets < design.wires.size(); design.drain()) {
      if (++added > 100) throw std::runtime_error{entrant.name + " lost a packet"};
      std::this_thread::sleep_for(tick_length);
    }
    if (counted) {
      entrant.ticks_added = std::max(entrant.ticks_added, added);
      for (const Wire& wire : design.wires) entrant.latency.add(wire.sent_at_us - flushed_at);
    }
    entrant.verify_sent(tick);
    std::this_thread::sleep_until(began + tick_length);
  });

  for (const Entrant& entrant : field.entrants) {
    auto& figures = results[entrant.name];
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

  // Each connection has carried a tick of play, so nothing that is allocated on first use is missed.
  Results results;
  const Bytes input(100, 1);
  const std::vector<ByteView> one_packet{input};
  const Packets greeting = workload.recording.front();
  detail::Workspace workspace;
  for (Idler& idler : idlers) {
    const std::size_t before = heap_in_use();
    Design& design =
        *(idler.design = make_library({idler.connections, workload.loops}, LibraryKind::offloaded));
    for (std::uint32_t index = 0; index < idler.connections; ++index) {
      for (const ByteView packet : greeting)
        design.send({{{packet.data(), static_cast<std::uint32_t>(packet.size()), index}}});
      if (index % 100 == 99) design.flush(), design.settle();
    }
    design.flush();
    design.settle();
    for (std::size_t index = 0; index < idler.connections; ++index) {
      Client client{index, workspace};
      client.verify(design.wires[index], greeting);
      design.wires[index].frames = {};
      design.wires[index].inlet->feed(client.encode(one_packet));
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
