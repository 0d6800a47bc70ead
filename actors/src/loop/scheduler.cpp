#include "loop/scheduler.hpp"

#include <algorithm>

#include "support/overloaded.hpp"

namespace tickferry::detail {
namespace {

// A slice's actors run while their state is still in the cache, and the two directions take turns.
constexpr std::size_t actors_per_slice = 8;

}  // namespace

void ConnectionTask::handle(const Message& message) {
  std::visit(Overloaded{[this](Order order) { execute(*order.command, *order.list); },
                        [this](Poke /*poke*/) { take_input(); },
                        [this](Control::Kind end) {
                          Control control{.kind = end, .reason = {Cause::shutdown}};
                          driver_->apply(control);
                          if (may_work()) ask_for_turn();
                        }},
             message);
}

void ConnectionTask::poke(const void* frame) {
  loop_.note_arrival({this, &driver_->receive_footprint, frame});
}

void ConnectionTask::execute(const Command& command, CommandList& list) {
  loop_.prefetch_order(Footprint::Part::driver);
  if (command.kind == Command::Kind::control) {
    Control& control = list.controls[command.size_or_index];
    if (control.kind == Control::Kind::activate) loop_.activate(*driver_, list.queue->site);
    driver_->apply(control);
    note_footprint();
  } else if (command.kind == Command::Kind::shared_batch) {
    driver_->send(*list.shared_batches[command.size_or_index], command.options, list.submitted);
  } else {
    driver_->send(command, list.submitted);
  }
  loop_.prefetch_order(Footprint::Part::codec);
  --orders_;
  if (--list.unfinished == 0) list.queue->give_back(list);
  take_turn();
  loop_.prefetch_order(Footprint::Part::actor);
}

void ConnectionTask::take_input() {
  turn_pending_ = false;
  loop_.prefetch(Footprint::Part::actor);
  driver_->take_input();
  if (!std::exchange(has_received_, true)) note_footprint();
  loop_.prefetch(Footprint::Part::driver);
  take_turn();
  loop_.prefetch(Footprint::Part::codec);
}

void ConnectionTask::take_turn() {
  driver_->counters.mailbox_messages.add(1);
  if (may_work()) driver_->work();
  decode_frame();
  if (may_work()) ask_for_turn();
}

// One frame for each message, so that a backlog takes turns with the other actors on this loop.
void ConnectionTask::decode_frame() {
  if (!driver_->wants_turn()) return;
  if (driver_->shakes_hands() && line_ != Line::granted) [[unlikely]] {
    if (std::exchange(line_, Line::waiting) == Line::out) loop_.line_up(*driver_);
    return;
  }
  driver_->take_turn();
  if (std::exchange(line_, Line::out) != Line::out) note_footprint();
  if (driver_->wants_turn()) ask_for_turn();
}

void ConnectionTask::note_footprint() {
  driver_->send_footprint = driver_->receive_footprint = footprint();
  driver_->add_footprints();
}

void Scheduler::handle(LoopMessage& message) {
  std::visit(Overloaded{[this](Step step) { take_step(step); },
                        [this](CommandList* list) {
                          if (list->follows_others) fan_out_all();
                          grouper_.group(*list);
                          Site& site = sites_[list->queue->site];
                          site.lists.push(list);
                          if (!site.continuing) fan_out_slice(site);
                        },
                        [this](NextSlice next) {
                          --continuing_;
                          fan_out_slice(sites_[next.site]);
                        },
                        [this](StandingOrder order) {
                          fan_out_all();
                          standing_order_ = order.end;
                          for (const auto& [driver, task] : tasks_) apply_standing_order(*driver);
                        },
                        [](const Garbage& /*freed_with_the_message*/) {}},
             message);
}

void Scheduler::take_step(Step step) {
  switch (step) {
    case Step::input: return poke_slice();
    case Step::gather: gathering_ = false; return pass_on();
    case Step::handshake:
      handshakes_.pop()->grant_handshake();
      if (!handshakes_.empty()) actors_.post(Step::handshake);
      return;
    case Step::stop:
      fan_out_all();
      for (const auto& [driver, task] : std::exchange(tasks_, {})) task->post(Control::Kind::abort);
      stopped_ = true;
  }
}

void Scheduler::apply_standing_order(Driver& driver) const {
  if (standing_order_ && !driver.listener().leads_shutdown()) driver.task->post(*standing_order_);
}

void Scheduler::line_up(Driver& driver) {
  if (stopped_) return;
  handshakes_.push(tasks_.at(&driver));
  if (handshakes_.size() == 1) actors_.post(Step::handshake);
}

void Scheduler::poke_slice() {
  constexpr std::size_t reports_per_list = 32;
  // After a stop its actors may be gone.
  const auto slice = stopped_ ? std::span<const Arrivals::Arrival>{} : arrivals_.next_slice(actors_per_slice);
  reading_ = !slice.empty();
  const bool in_burst = slice.size() == actors_per_slice && continuing_ == 0;
  if (!in_burst || gathered_reports_ >= reports_per_list) pass_on();
  for (const Arrivals::Arrival& arrival : slice) {
    if (arrival.actor != nullptr) static_cast<ConnectionTask*>(arrival.actor)->ask_for_turn();
  }
  if (reading_) actors_.post(Step::input);
}

void Scheduler::fan_out_slice(Site& site) {
  // It ends between two connections, so that the last one's frames can share datagrams too.
  const auto goes_on = [&site] {
    const std::vector<Command>& commands = site.lists.front()->commands;
    return site.next_command != 0 &&
           commands[site.next_command].driver == commands[site.next_command - 1].driver;
  };
  for (std::size_t woken = 0; !site.lists.empty() && (woken < actors_per_slice || goes_on());)
    woken += fan_out_next(site) ? 1U : 0U;
  site.continuing = !site.lists.empty();
  if (!site.continuing) return;
  upcoming_ = std::span{site.lists.front()->commands}.subspan(site.next_command);
  ++continuing_;
  actors_.post(NextSlice{site.number});
}

void Scheduler::fan_out_all() {
  for (Site& site : sites_) {
    while (!site.lists.empty()) fan_out_next(site);
  }
}

bool Scheduler::fan_out_next(Site& site) {
  upcoming_ = {};
  CommandList& list = *site.lists.front();
  const auto& commands = list.commands;
  const std::size_t index = site.next_command++;
  if (index == 0) list.unfinished = commands.size();
  if (site.next_command == commands.size()) {
    site.lists.pop();
    site.next_command = 0;
  }

  const Command& command = commands[index];
  if (command.kind == Command::Kind::control) return fan_out_control(command, list);
  return command.driver->task->order(command, list);
}

// A processor drops requests that come all at once, so each part has work before and after it.
void Scheduler::prefetch_order(Footprint::Part part) noexcept {
  constexpr std::size_t ahead = 2;
  if (upcoming_.empty()) return;
  const Command& command = upcoming_.front();
  command.driver->send_footprint.prefetch(part);
  if (part != Footprint::Part::actor) return;
  if (command.bytes != nullptr)
    detail::prefetch(command.bytes, std::min<std::size_t>(command.size_or_index, 8 * cache_line_size));
  if (ahead < upcoming_.size())
    detail::prefetch(&upcoming_[ahead].driver->send_footprint, sizeof(Footprint) + sizeof(void*));
  upcoming_ = upcoming_.subspan(1);
}

bool Scheduler::fan_out_control(const Command& command, CommandList& list) {
  Driver& driver = *command.driver;
  Control& control = list.controls[command.size_or_index];
  if (control.kind == Control::Kind::activate)
    driver.task = (tasks_[&driver] = actors_.spawn(std::move(control.driver))).get();
  const bool woken = driver.task->order(command, list);
  if (control.kind == Control::Kind::activate) apply_standing_order(driver);
  if (control.kind == Control::Kind::release) {
    arrivals_.forget(*driver.task);  // its intake is shut, so it will not arrive again
    tasks_.erase(&driver);
  }
  return woken;
}

void Scheduler::pass_on() {
  gathered_reports_ = 0;
  for (Site* site : gathering_sites_) {
    site->gathering = false;
    site->pass_on();
  }
  gathering_sites_.clear();
}

void Scheduler::Site::pass_on() {
  if (!gathered.empty()) loop.actors_.deliver(number, std::exchange(gathered, {}));
}

// The gather queues behind the actors that are runnable now, so their reports travel together.
void Scheduler::Site::report(const Report& report, ByteView payload) {
  if (is_large_batch(report, payload.size())) {
    pass_on();
    gathered.add(report, payload);
    return pass_on();
  }
  ++loop.gathered_reports_;
  if (!std::exchange(gathering, true)) loop.gathering_sites_.push_back(this);
  if (!loop.reading_ && !std::exchange(loop.gathering_, true)) loop.actors_.post(Step::gather);
  if (gathered.empty()) gathered.stream = queue.spare_stream();
  gathered.add(report, payload);
  if (gathered.stream.size() >= full_stream) pass_on();
}

}  // namespace tickferry::detail
