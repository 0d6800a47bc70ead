// The actors on a loop: one for each connection, and one that passes them the endpoints' commands and their
// input, and gathers their reports. They share a thread, which is why they may also call each other directly.
#include <caf/send.hpp>
#include <deque>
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
  LoopMailbox* port;
  CommandList* list;
};
struct StandingOrder {
  LoopMailbox* port;
  Control control;
};
struct Garbage {
  std::vector<Buffer> buffers;
};
struct Poke {};
struct NewInput {};
struct Gather {};
struct Continue {
  LoopMailbox* port;
};
struct NextHandshake {};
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
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::StandingOrder)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::NextHandshake)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Stop)

namespace tickferry::detail {
namespace {

using ConnectionHandle =
    caf::typed_actor<caf::reacts_to<Order>, caf::reacts_to<Poke>, caf::reacts_to<Control>>;
using LoopHandle =
    caf::typed_actor<caf::reacts_to<NewInput>, caf::reacts_to<Continue>, caf::reacts_to<NewCommands>,
                     caf::reacts_to<Gather>, caf::reacts_to<StandingOrder>, caf::reacts_to<NextHandshake>,
                     caf::reacts_to<Garbage>, caf::reacts_to<Stop>>;

/// A handler that returns nothing has CAF make a promise of an empty reply.
constexpr caf::delegated<void> no_reply{};

class LoopActor;

/// What a loop actor keeps for one endpoint.
struct LoopPort final : LoopMailbox {
  LoopPort(LoopActor& actor, EndpointState& endpoint, caf::actor bridge_actor)
      : loop{actor}, report_queue{*endpoint.report_queue}, bridge{std::move(bridge_actor)} {}

  void post(CommandList& list) override;
  void post(std::vector<Buffer> garbage) override;
  void post_to_all(const Control& control) override;
  void report(const Report& report, ByteView payload) override;
  void pass_on() {
    if (!gathered.empty()) deliver_reports(bridge, std::exchange(gathered, {}));
  }

  LoopActor& loop;
  ReportQueue& report_queue;
  caf::actor bridge;
  ReportList gathered;
  bool gathering = false;
  Fifo<CommandList*> lists;
  std::size_t next_command = 0;
  bool continuing = false;
  std::optional<Control> standing_order;
};

LoopPort& port_of(LoopMailbox* mailbox) noexcept { return static_cast<LoopPort&>(*mailbox); }

class LoopActor final : public PinnedActor<LoopHandle::base> {
 public:
  LoopActor(caf::actor_config& config, Engine* actors, std::size_t loop)
      : PinnedActor{config, actors->workers.queue(loop), *actors->runtime.log},
        in_use_{actors->in_use},
        engine_{*actors},
        thread_{actors->runtime.loops[loop]->thread} {
    for (const auto& [name, endpoint] : actors->runtime.endpoints)
      endpoint->command_queues[loop]->mailbox =
          &ports_.emplace_back(*this, *endpoint, actors->bridge_actor(name));
  }

  behavior_type make_behavior() override {
    return {[this](const NewInput& /*input*/) { poke_slice(); },
            [this](const Continue& next) {
              --continuing_;
              fan_out_slice(port_of(next.port));
            },
            [this](const NewCommands& arrived) {
              if (arrived.list->follows_others) fan_out_all();
              LoopPort& port = port_of(arrived.port);
              port.lists.push(arrived.list);
              if (!port.continuing) fan_out_slice(port);
            },
            [this](const Gather& /*gather*/) {
              gathering_ = false;
              pass_on();
            },
            [this](const StandingOrder& order) { tell_all(port_of(order.port), order.control); },
            [this](const NextHandshake& /*next*/) { grant_handshake(); },
            [](const Garbage& /*freed_with_the_message*/) {},
            [this](const Stop& /*stop*/) {
              for (LoopPort& port : ports_)
                tell_all(port, {.kind = Control::Kind::abort, .reason = {Cause::shutdown}});
              connections_.clear();
              stopped_ = true;
            }};
  }

  using PinnedActor::accept;
  void note_arrival(Arrivals::Arrival arrival) {
    if (arrivals_.add(arrival)) accept(NewInput{});
  }
  [[nodiscard]] Arrivals& arrivals() noexcept { return arrivals_; }
  [[nodiscard]] CodecThread& thread() const noexcept { return thread_; }
  [[nodiscard]] Log& log() const noexcept { return *engine_.runtime.log; }

  /// A step of a handshake costs as much as a hundred frames, so the others' work comes between any two.
  void line_up_for_handshake(ConnectionHandle actor) {
    handshakes_.push(std::move(actor));
    if (handshakes_.size() == 1) accept(NextHandshake{});
  }

  // Gather queues behind the actors that are runnable now, so their reports travel together.
  void note_report(LoopPort& port) {
    ++gathered_reports_;
    if (!std::exchange(port.gathering, true)) gathering_ports_.push_back(&port);
    if (!reading_ && !std::exchange(gathering_, true)) accept(Gather{});
  }

 private:
  void pass_on() {
    gathered_reports_ = 0;
    for (LoopPort* port : gathering_ports_) {
      port->gathering = false;
      port->pass_on();
    }
    gathering_ports_.clear();
  }
  void poke_slice();
  void grant_handshake();
  void fan_out_slice(LoopPort& port);
  void fan_out_all();
  /// True if that woke a connection actor.
  bool fan_out_next(LoopPort& port);
  bool fan_out_control(LoopPort& port, const Command& command, CommandList& list);
  void tell_all(LoopPort& port, const Control& control);

  std::shared_ptr<void> in_use_;  // first, so that it is destroyed last
  Engine& engine_;
  CodecThread& thread_;
  std::deque<LoopPort> ports_;
  std::vector<LoopPort*> gathering_ports_;
  std::size_t gathered_reports_ = 0;
  std::size_t continuing_ = 0;  // ports
  bool stopped_ = false;
  bool reading_ = false;  // another slice of input follows, which does the work of a Gather
  bool gathering_ = false;
  std::unordered_map<ConnectionState*, ConnectionHandle> connections_;
  Fifo<ConnectionHandle> handshakes_;
  Arrivals arrivals_;
};

/// It ends when the loop actor drops its handle and its mailbox is empty.
class ConnectionActor final : public PinnedActor<ConnectionHandle::base>, public ConnectionMailbox {
 public:
  ConnectionActor(caf::actor_config& config, LoopPort* port, ConnectionState* connection)
      : PinnedActor{config, port->loop.home(), port->loop.log()},
        loop_handle_{port->loop.ctrl()},
        loop_{port->loop},
        first_port_{*port},
        connection_{connection->shared_from_this()} {}

  behavior_type make_behavior() override {
    pipeline().move_to(loop_.thread(), first_port_, *this);
    return {[this](const Poke& /*poke*/) {
              take_input();
              return no_reply;
            },
            [this](const Order& order) {
              pipeline().execute(*order.command, *order.list);
              --orders_;
              if (order.command->kind >= Command::Kind::activate) note_footprint();
              if (--order.list->unfinished == 0) order.list->queue->give_back(*order.list);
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
  void grant_handshake() {
    may_shake_hands_ = true;
    ask_for_turn();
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
    if (pipeline().in_secure_handshake()) [[unlikely]]
      return shake_hands();
    pipeline().decode();
    if (pipeline().wants_turn()) ask_for_turn();
  }

  void shake_hands() {
    if (std::exchange(may_shake_hands_, false)) {
      in_line_ = false;
      pipeline().decode();
      note_footprint();
      if (pipeline().wants_turn()) ask_for_turn();
    } else if (!std::exchange(in_line_, true)) {
      loop_.line_up_for_handshake(caf::actor_cast<ConnectionHandle>(ctrl()));
    }
  }

  caf::strong_actor_ptr loop_handle_;  // released last, and with it the loop actor
  LoopActor& loop_;
  LoopPort& first_port_;
  std::shared_ptr<ConnectionState> connection_;
  std::size_t orders_ = 0;
  bool turn_pending_ = false;
  bool has_received_ = false;
  bool in_line_ = false;
  bool may_shake_hands_ = false;
};

// A slice's actors run while their state is still in the cache, and the two directions take turns.
constexpr std::size_t actors_per_slice = 8;

void LoopActor::poke_slice() {
  constexpr std::size_t reports_per_list = 32;
  // After a stop its actors may be gone.
  const auto slice = stopped_ ? std::span<const Arrivals::Arrival>{} : arrivals_.next_slice(actors_per_slice);
  reading_ = !slice.empty();
  const bool in_burst = slice.size() == actors_per_slice && continuing_ == 0;
  if (!in_burst || gathered_reports_ >= reports_per_list) pass_on();
  for (const Arrivals::Arrival& arrival : slice) {
    if (arrival.actor != nullptr) static_cast<ConnectionActor*>(arrival.actor)->ask_for_turn();
  }
  if (reading_) accept(NewInput{});
}

void LoopActor::grant_handshake() {
  actor_behind<ConnectionActor>(handshakes_.pop()).grant_handshake();
  if (!handshakes_.empty()) accept(NextHandshake{});
}

void LoopActor::fan_out_slice(LoopPort& port) {
  for (std::size_t woken = 0; woken < actors_per_slice && !port.lists.empty();)
    woken += fan_out_next(port) ? 1U : 0U;
  port.continuing = !port.lists.empty();
  if (!port.continuing) return;
  ++continuing_;
  accept(Continue{&port});
}

void LoopActor::fan_out_all() {
  for (LoopPort& port : ports_) {
    while (!port.lists.empty()) fan_out_next(port);
  }
}

bool LoopActor::fan_out_next(LoopPort& port) {
  constexpr std::size_t ahead = 2;
  CommandList& list = *port.lists.front();
  const auto& commands = list.commands;
  const std::size_t index = port.next_command++;
  if (index == 0) list.unfinished = commands.size();
  if (index + 2 * ahead < commands.size())
    prefetch(&commands[index + 2 * ahead].connection->send_footprint, sizeof(Footprint) + sizeof(void*));
  if (index + ahead < commands.size()) commands[index + ahead].connection->send_footprint.prefetch();
  if (port.next_command == commands.size()) {
    port.lists.pop();
    port.next_command = 0;
  }

  const Command& command = commands[index];
  if (command.kind >= Command::Kind::activate) return fan_out_control(port, command, list);
  if (command.bytes != nullptr)
    prefetch(command.bytes, std::min<std::size_t>(command.size_or_index, 8 * cache_line_size));
  return static_cast<ConnectionActor&>(*command.connection->actor).order(command, list);
}

bool LoopActor::fan_out_control(LoopPort& port, const Command& command, CommandList& list) {
  ConnectionState& connection = *command.connection;
  const Control* control =
      command.kind == Command::Kind::control ? &list.controls[command.size_or_index] : nullptr;
  if (control == nullptr) {
    const auto& handle = connections_[&connection] =
        system().spawn<ConnectionActor, pinned>(&port, &connection);
    connection.actor = &actor_behind<ConnectionActor>(handle);
  }
  auto& actor = static_cast<ConnectionActor&>(*connection.actor);
  const bool woken = actor.order(command, list);
  if (control == nullptr || control->kind == Control::Kind::depart) {
    const LoopPort& joined = control == nullptr ? port : port_of(control->mailbox);
    connection.port = &joined;
    if (joined.standing_order) actor.tell(*joined.standing_order);
  } else if (control->kind == Control::Kind::release) {
    arrivals_.forget(actor);  // its intake is shut, so it will not arrive again
    connections_.erase(&connection);
  }
  return woken;
}

void LoopActor::tell_all(LoopPort& port, const Control& control) {
  fan_out_all();
  port.standing_order = control;
  for (const auto& [connection, handle] : connections_) {
    if (connection->port == &port) actor_behind<ConnectionActor>(handle).tell(control);
  }
}

void LoopPort::post(CommandList& list) { loop.accept(NewCommands{this, &list}); }
void LoopPort::post(std::vector<Buffer> garbage) { loop.accept(Garbage{std::move(garbage)}); }
void LoopPort::post_to_all(const Control& control) { loop.accept(StandingOrder{this, control}); }

void LoopPort::report(const Report& report, ByteView payload) {
  if (payload.size() > large_batch && std::holds_alternative<DecodedBatch>(report.event)) {
    pass_on();
    gathered = {.reports = 1, .is_large_batch = true};
    append_report(gathered.stream, report, payload);
    return pass_on();
  }
  loop.note_report(*this);
  if (gathered.empty()) gathered.stream = report_queue.spare_stream();
  if (std::holds_alternative<Fenced>(report.event)) {
    ++gathered.fences;
  } else {
    ++gathered.reports;
    append_report(gathered.stream, report, payload);
  }
  if (gathered.stream.size() >= full_stream) pass_on();
}

}  // namespace

caf::actor spawn_loop_actor(Engine& engine, std::size_t loop) {
  return caf::actor_cast<caf::actor>(engine.system().spawn<LoopActor, pinned>(&engine, loop));
}

void stop_loop_actor(const caf::actor& loop_actor) { actor_behind<LoopActor>(loop_actor).accept(Stop{}); }

}  // namespace tickferry::detail
