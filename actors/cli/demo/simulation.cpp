#include <array>
#include <random>
#include <utility>

#include "demo/script.hpp"

namespace tickferry::cli {
namespace {

constexpr std::uint32_t simulated_ticks = 400;

struct Entity {
  std::array<std::uint32_t, 3> position{};
  std::uint32_t heading = 0;
};

void put(Bytes& packet, std::uint32_t value, unsigned size) {
  for (unsigned index = 0; index < size; ++index)
    packet.push_back(static_cast<std::uint8_t>(value >> (8 * index)));
}

/// Seeded, so every run sends the same bytes.
class Simulation {
 public:
  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  Entity spawn() { return {{below(1U << 20U), 64U << 8U, below(1U << 20U)}, below(1U << 16U)}; }

  Bytes step(Kind kind, std::uint32_t id, Entity& entity) {
    entity.position[0] += below(129) - 64;
    entity.position[2] += below(129) - 64;
    entity.heading += below(2049) - 1024;
    Bytes packet{static_cast<std::uint8_t>(kind)};
    put(packet, id, 2);
    for (const std::uint32_t coordinate : entity.position) put(packet, coordinate, 4);
    put(packet, entity.heading, 2);
    put(packet, trace_.ticks.back().number, 4);
    return packet;
  }

  /// Runs of a few kinds of block, which compress about as terrain does.
  Bytes column() {
    Bytes packet{static_cast<std::uint8_t>(Kind::terrain)};
    for (const std::size_t size = 6000 + below(8000); packet.size() < size;) {
      const auto block = static_cast<std::uint8_t>(below(24));
      packet.insert(packet.end(), 1 + below(12), block);
    }
    return packet;
  }

  Bytes text(Kind kind) {
    Bytes packet{static_cast<std::uint8_t>(kind)};
    for (std::uint32_t left = 8 + below(60); left > 0; --left) put(packet, 'a' + below(26), 1);
    return packet;
  }

  void begin_tick(std::uint32_t number) { trace_.ticks.push_back({.number = number}); }
  void add(Bytes packet) {
    ++trace_.packets;
    trace_.bytes += packet.size();
    trace_.ticks.back().packets.push_back(std::move(packet));
  }
  Trace finish() { return std::move(trace_); }

 private:
  std::mt19937 random_{20};
  Trace trace_;
};

}  // namespace

Trace simulate_world() {
  Simulation simulation;
  std::vector<Entity> entities(160);
  for (Entity& entity : entities) entity = simulation.spawn();
  for (std::uint32_t tick = 0; tick < simulated_ticks; ++tick) {
    simulation.begin_tick(tick);
    for (std::uint32_t id = 0; id < entities.size(); ++id) {
      if (id == 0 || simulation.below(10) < 7) simulation.add(simulation.step(Kind::move, id, entities[id]));
    }
    if (simulation.below(20) == 0) simulation.add(simulation.text(Kind::chat));
    for (int column = 0; tick % 80 < 4 && column < 3; ++column) simulation.add(simulation.column());
  }
  return simulation.finish();
}

Trace simulate_input() {
  constexpr std::size_t input_size = 96;
  Simulation simulation;
  Entity player = simulation.spawn();
  for (std::uint32_t tick = 0; tick < simulated_ticks; ++tick) {
    simulation.begin_tick(tick);
    Bytes packet = simulation.step(Kind::input, 0, player);
    while (packet.size() < input_size) put(packet, simulation.below(4), 1);
    simulation.add(std::move(packet));
    if (simulation.below(8) == 0) simulation.add(simulation.text(Kind::action));
  }
  return simulation.finish();
}

}  // namespace tickferry::cli
