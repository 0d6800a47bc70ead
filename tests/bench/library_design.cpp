// This library, through its public API, with default settings.
#include <thread>

#include "design.hpp"
#include "runtime/runtime_state.hpp"
#include "tickferry/owner.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::bench {

Config config_for(const Shape& shape, bool async) {
  Config config{.codec = {.format = Format::bedrock}};
  config.network = {.async = async, .threads = shape.loops};
  config.limits.max_connections = std::max(config.limits.max_connections, shape.connections);
  return config;
}

// The one use of internals: a snapshot would tell the same, and cost more than what is being measured.
void await_loops(const Runtime& runtime, const std::vector<Wire>& wires) {
  const double give_up = wall_us() + 60e6;
  const detail::RuntimeState& state = detail::state_of(runtime);
  const detail::Totals& totals = state.shared.totals;
  // What a loop does in its idle time counts too.
  const auto has_chores = [](const auto& loop) { return loop->thread.workspace.cache.waiting() != 0; };
  while (runtime.config().network.async &&
         (totals.send.get().items != 0 || totals.receive.get().items != 0 ||
          std::any_of(state.loops.begin(), state.loops.end(), has_chores))) {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    if (wall_us() > give_up) throw std::runtime_error{"the loops did not finish a tick in a minute"};
  }
  // The totals order nothing, so the frames are acquired here.
  for (const Wire& wire : wires) static_cast<void>(wire.written.load(std::memory_order_acquire));
}

namespace {

class Library final : public Design {
 public:
  Library(const Shape& shape, LibraryKind kind)
      : Design{shape},
        runtime_{config_for(shape, kind != LibraryKind::without_threads)},
        grouped_{shape.grouped} {
    const auto hook = [this](const Connection& /*to*/, PacketEvent& event) { plugin.see(event.bytes()); };
    if (kind == LibraryKind::filtered_hook) {
      game_.add_send_hook_for({ChatCounter::chat}, hook);
    } else if (shape.hooked) {
      game_.add_send_hook(hook, kind == LibraryKind::owned_hook ? &owner_ : nullptr);
    }
    game_.on_packet(
        [this](const Connection& from, Packet packet) { consumer.take(from.id() - 1, packet.bytes()); });
    game_.on_close([this](const Connection& /*connection*/, const CloseReason& reason) { closed_ = reason; });
    for (std::size_t index = 0; index < shape.connections; ++index) {
      const Connection& connection = connections_.emplace_back(game_.open(transport_for(shape, index)));
      connection.enable_compression();
      connection.enable_encryption(key_of(index));
      connection.activate();
      if (shape.grouped) everyone_.add(connection);
    }
  }

  void send(Sends sends) override {
    for (const Send& send : sends) {
      if (send.to != Send::everyone) {
        connections_[send.to].send(send.packet());
      } else if (grouped_) {
        everyone_.send(send.packet());
      } else {
        game_.broadcast(connections_, send.packet());
      }
    }
  }
  void flush() override { game_.flush(); }
  void drain() override {
    while (game_.drain().left != 0) {
    }
  }

  void settle() override {
    await_loops(runtime_, wires);
    if (closed_)
      throw std::runtime_error{"a connection closed: " + std::string{to_string(closed_->cause)} + ": " +
                               closed_->detail};
  }

 private:
  Runtime runtime_;
  Endpoint& game_{runtime_.endpoint()};
  const Owner owner_{game_.site()};
  std::vector<Connection> connections_;
  Group everyone_{game_.make_group()};
  bool grouped_;
  std::optional<CloseReason> closed_;
};

}  // namespace

std::unique_ptr<Design> make_library(const Shape& shape, LibraryKind kind) {
  return std::make_unique<Library>(shape, kind);
}

}  // namespace tickferry::bench
