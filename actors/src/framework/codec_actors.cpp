// The actors on a loop: one for each connection, and one that passes them an endpoint's commands and their
// input, and gathers their reports. They share a thread, which is why they may also call each other directly.
#include <caf/send.hpp>
#include <unordered_map>

#include "framework/engine.hpp"
#include "framework/pinned_actor.hpp"
#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "handoff/arrivals.hpp"

namespace tickferry::detail {

struct Order {
  const Command* command;
  CommandList* list;
};
struct NewCommands {
  CommandList* list;
};
struct Garbage {
  std::vector<Buffer> buffers;
};
struct Poke {};
struct NewInput {};
struct Gather {};
struct Continue {};
struct Stop {};

}  // namespace tickferry::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Order)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::NewInput)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Poke)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Control)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::NewCommands)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Garbage)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Gather)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Continue)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Stop)

namespace tickferry::detail {
namespace {

using ConnectionHandle =
    caf::typed_actor<caf::reacts_to<Order>, caf::reacts_to<Poke>, caf::reacts_to<Control>>;
using LoopHandle = caf::typed_actor<caf::reacts_to<NewInput>, caf::reacts_to<Continue>,
                                    caf::reacts_to<NewCommands>, caf::reacts_to<Gather>,
                                    caf::reacts_to<Control>, caf::reacts_to<Garbage>, caf::reacts_to<Stop>>;

/// A handler that returns nothing has CAF make a promise of an empty reply.
constexpr caf::delegated<void> no_reply{};

class LoopActor final : public PinnedActor<LoopHandle::base>, public LoopMailbox, public ReportSink {
 public:
  LoopActor(caf::actor_config& config, Engine* actors, std::size_t loop, EndpointState* endpoint,
            caf::actor bridge)
      : PinnedActor{config, actors->workers.queue(loop), *actors->runtime.log},
        in_use_{actors->in_use},
        engine_{*actors},
        thread_{actors->runtime.loops[loop]->thread},
        commands_{*endpoint->command_queues[loop]},
        report_queue_{*endpoint->report_queue},
        bridge_{std::move(bridge)} {}

  behavior_type make_behavior() override {
    return {[this](const NewInput& /*input*/) { poke_slice(); },
            [this](const Continue& /*next_slice*/) { fan_out_slice(); },
            [this](const NewCommands& arrived) {
              lists_.push(arrived.list);
              if (!continuing_) fan_out_slice();
            },
            [this](const Gather& /*gather*/) {
              gathering_ = false;
              pass_on();
            },
            [this](const Control& control) { tell_all(control); },
            [](const Garbage& /*freed_with_the_message*/) {},
            [this](const Stop& /*stop*/) {
              tell_all({.kind = Control::Kind::abort, .reason = {Cause::shutdown}});
              connections_.clear();
              stopped_ = true;
            }};
  }

  void post(CommandList& list) override { accept(NewCommands{&list}); }
  void post(std::vector<Buffer> garbage) override { accept(Garbage{std::move(garbage)}); }
  void post_to_all(const Control& control) override { accept(control); }
  void note_arrival(Arrivals::Arrival arrival) {
    if (arrivals_.add(arrival)) accept(NewInput{});
  }
  void stop() { accept(Stop{}); }
  [[nodiscard]] Arrivals& arrivals() noexcept { return arrivals_; }
  [[nodiscard]] CodecThread& thread() const noexcept { return thread_; }
  [[nodiscard]] CommandQueue& commands() const noexcept { return commands_; }
  [[nodiscard]] Log& log() const noexcept { return *engine_.runtime.log; }

  // Gather queues behind the actors that are runnable now, so their reports travel together.
  void report(const Report& report, ByteView payload) override {
    if (payload.size() > large_batch && std::holds_alternative<DecodedBatch>(report.event)) {
      pass_on();
      gathered_ = {.reports = 1, .is_large_batch = true};
      append_report(gathered_.stream, report, payload);
      return pass_on();
    }
    if (!reading_ && !std::exchange(gathering_, true)) accept(Gather{});
    if (gathered_.empty()) gathered_.stream = report_queue_.spare_stream();
    if (std::holds_alternative<Fenced>(report.event)) {
      ++gathered_.fences;
    } else {
      ++gathered_.reports;
      append_report(gathered_.stream, report, payload);
    }
    if (gathered_.stream.size() >= full_stream) pass_on();
  }

 private:
  void pass_on() {
    if (!gathered_.empty()) deliver_reports(bridge_, std::exchange(gathered_, {}));
  }
  void poke_slice();
  void fan_out_slice();
  /// True if that woke a connection actor.
  bool fan_out_next();
  void tell_all(const Control& control);

  std::shared_ptr<void> in_use_;  // first, so that it is destroyed last
  Engine& engine_;
  CodecThread& thread_;
  CommandQueue& commands_;
  ReportQueue& report_queue_;
  caf::actor bridge_;
  ReportList gathered_;
  Fifo<CommandList*> lists_;
  std::size_t next_command_ = 0;
  bool stopped_ = false;
  bool reading_ = false;  // another slice of input follows, which does the work of a Gather
  bool continuing_ = false;
  bool gathering_ = false;
  std::unordered_map<ConnectionState*, ConnectionHandle> connections_;
  std::optional<Control> standing_order_;
  Arrivals arrivals_;
};

/// It ends when the loop actor drops its handle and its mailbox is empty.
class ConnectionActor final : public PinnedActor<ConnectionHandle::base>, public ConnectionMailbox {
 public:
  ConnectionActor(caf::actor_config& config, LoopActor* loop, ConnectionState* connection)
      : PinnedActor{config, loop->home(), loop->log()},
        loop_handle_{loop->ctrl()},
        loop_{*loop},
        connection_{connection->shared_from_this()} {}

  behavior_type make_behavior() override {
    pipeline().move_to(loop_.thread(), loop_, *this);
    return {[this](const Poke& /*poke*/) {
              take_input();
              return no_reply;
            },
            [this](const Order& order) {
              pipeline().execute(*order.command, *order.list);
              --orders_;
              if (order.command->kind == Command::Kind::control) note_footprint();
              if (--order.list->unfinished == 0) loop_.commands().give_back(*order.list);
              take_turn();
              return no_reply;
            },
            [this](Control& control) { pipeline().apply(control); }};
  }

  void poke(const void* frame) override {
    loop_.note_arrival({this, &connection_->receive_footprint, frame});
  }
  void ask_for_turn() {
    if (!std::exchange(turn_pending_, true)) accept(Poke{});
  }
  /// True if it had no order waiting.
  bool order(const Command& command, CommandList& list) {
    accept(Order{&command, &list});
    return orders_++ == 0;
  }
  void tell(const Control& control) { accept(control); }

 private:
  [[nodiscard]] Pipeline& pipeline() const noexcept { return connection_->pipeline; }

  void note_footprint() {
    Footprint actor;
    actor.add(ctrl(), sizeof(caf::actor_control_block) + sizeof *this);
    actor.add(&bhvr_stack().back(), 1);
    actor.add(bhvr_stack().back().as_behavior_impl().get(), 3 * cache_line_size);
    pipeline().add_send_footprint(connection_->send_footprint = actor);
    pipeline().add_receive_footprint(connection_->receive_footprint = actor);
  }

  void take_input() {
    turn_pending_ = false;
    loop_.arrivals().prefetch(Footprint::Part::actor);
    pipeline().take_transport_events();
    if (!std::exchange(has_received_, true)) note_footprint();
    loop_.arrivals().prefetch(Footprint::Part::pipeline);
    take_turn();
    loop_.arrivals().prefetch(Footprint::Part::chain);
  }

  // One frame for each message, so that a backlog takes turns with the other actors on this loop.
  void take_turn() {
    pipeline().counters.mailbox_messages.add(1);
    if (!pipeline().wants_turn()) return;
    pipeline().decode();
    if (pipeline().wants_turn()) ask_for_turn();
  }

  caf::strong_actor_ptr loop_handle_;  // released last, and with it the loop actor
  LoopActor& loop_;
  std::shared_ptr<ConnectionState> connection_;
  std::size_t orders_ = 0;
  bool turn_pending_ = false;
  bool has_received_ = false;
};

// A slice's actors run while their state is still in the cache, and the two directions take turns.
constexpr std::size_t actors_per_slice = 8;

void LoopActor::poke_slice() {
  constexpr std::size_t reports_per_list = 32;
  // After a stop its actors may be gone.
  const auto slice = stopped_ ? std::span<const Arrivals::Arrival>{} : arrivals_.next_slice(actors_per_slice);
  reading_ = !slice.empty();
  const bool in_burst = slice.size() == actors_per_slice && !continuing_;
  if (!in_burst || gathered_.reports >= reports_per_list) pass_on();
  for (const Arrivals::Arrival& arrival : slice) {
    if (arrival.actor != nullptr) static_cast<ConnectionActor*>(arrival.actor)->ask_for_turn();
  }
  if (reading_) accept(NewInput{});
}

void LoopActor::fan_out_slice() {
  for (std::size_t woken = 0; woken < actors_per_slice && !lists_.empty();) woken += fan_out_next() ? 1U : 0U;
  continuing_ = !lists_.empty();
  if (!continuing_) return;
  accept(Continue{});
}

bool LoopActor::fan_out_next() {
  constexpr std::size_t ahead = 2;
  CommandList& list = *lists_.front();
  const auto& commands = list.commands;
  const std::size_t index = next_command_++;
  if (index == 0) list.unfinished = commands.size();
  if (index + 2 * ahead < commands.size())
    prefetch(&commands[index + 2 * ahead].connection->send_footprint, sizeof(Footprint) + sizeof(void*));
  if (index + ahead < commands.size()) commands[index + ahead].connection->send_footprint.prefetch();
  if (next_command_ == commands.size()) {
    lists_.pop();
    next_command_ = 0;
  }

  const Command& command = commands[index];
  ConnectionState& connection = *command.connection;
  if (command.bytes != nullptr)
    prefetch(command.bytes, std::min<std::size_t>(command.size_or_index, 8 * cache_line_size));
  const bool is_control = command.kind == Command::Kind::control;
  const bool activates = is_control && list.controls[command.size_or_index].kind == Control::Kind::activate;
  if (activates) {
    const auto& handle = connections_[&connection] =
        system().spawn<ConnectionActor, pinned>(this, &connection);
    connection.actor = &actor_behind<ConnectionActor>(handle);
  }
  auto& actor = static_cast<ConnectionActor&>(*connection.actor);
  const bool woken = actor.order(command, list);
  if (activates && standing_order_) actor.tell(*standing_order_);
  if (is_control && list.controls[command.size_or_index].kind == Control::Kind::release) {
    arrivals_.forget(actor);  // its intake is shut, so it will not arrive again
    connections_.erase(&connection);
  }
  return woken;
}

void LoopActor::tell_all(const Control& control) {
  while (!lists_.empty()) fan_out_next();
  standing_order_ = control;
  for (const auto& [connection, handle] : connections_) actor_behind<ConnectionActor>(handle).tell(control);
}

}  // namespace

caf::actor spawn_loop_actor(Engine& engine, std::size_t loop, EndpointState& endpoint,
                            const caf::actor& bridge) {
  const LoopHandle handle = engine.system().spawn<LoopActor, pinned>(&engine, loop, &endpoint, bridge);
  endpoint.command_queues[loop]->mailbox = &actor_behind<LoopActor>(handle);
  return caf::actor_cast<caf::actor>(handle);
}

void stop_loop_actor(const caf::actor& loop_actor) { actor_behind<LoopActor>(loop_actor).stop(); }

}  // namespace tickferry::detail
