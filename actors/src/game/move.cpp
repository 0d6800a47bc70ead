// The part of Session that moves it between endpoints. A move takes effect at once: the old thread takes the
// session out of its endpoint, and the new one takes it in at its next drain or its first call. The driver
// stays where it is, and knows nothing of it.
#include <stdexcept>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

bool Session::move_to(EndpointState& destination, std::function<void(const Connection&)> arrived) {
  EndpointState& here = endpoint();
  if (&destination.runtime != &here.runtime)
    throw std::invalid_argument{"a connection can only move to an endpoint of its own runtime"};
  if (splice_rates)
    throw std::logic_error{"a spliced connection belongs to its host's thread, and cannot move"};
  if (ushered) throw std::logic_error{"a connection cannot move while it is logging in"};
  if (here.mid_packet())
    throw std::logic_error{
        "move_to() was called inside a hook or a transport; call it from a handler or a job"};
  const auto may_leave = [&] {
    return !closed_here_ && !redirected_ && !receive_queue.dropping() && !here.shared.stopping;
  };
  if (!may_leave()) return false;

  const std::shared_ptr<ConnectionState> alive = connection.shared_from_this();
  while (has_tasks) {  // they are this thread's, and their destructors may do anything to the connection
    end_tasks();
    if (!is_at(here) || reached(Phase::finished) || !may_leave()) return false;
  }
  if (!journey_) {
    const auto let_go = [](Connection* own) { const Connection last = std::move(*own); };
    journey_ = std::make_unique<Journey>(Journey{{}, std::shared_ptr<Connection>{&receiver.handle, let_go}});
  }
  prepare_to_leave();

  // From here on the host is not called, until the session is the destination's.
  here.out.submit();
  journey_->arrived = std::move(arrived);
  receiver.arriving = true;
  here.in.let_go(*this, journey_->handle_lease);
  memberships.leave_all(send_queue);
  here.out.forget(send_queue);
  here.sessions.remove(*this);
  send_queue.leave_endpoint();
  const auto hand_over = [&] {
    connection.report_queue = destination.report_queue.get();
    connection.home.store(&destination, std::memory_order_release);
  };
  Router* const router = connection.router;
  router != nullptr ? router->release(receiver, *destination.report_queue, hand_over) : hand_over();
  destination.report_queue->push_ready(alive);
  return true;
}

// Afterwards it has no open batch, no report for it is at this endpoint, and none will come there.
// A transport on this thread may make further calls meanwhile, hence the loop.
void Session::prepare_to_leave() {
  Router* holding = nullptr;
  do {
    const Sequencer::Turn in_turn{sequencer()};
    send_queue.seal();
    holding = connection.router;
    if (holding != nullptr && !reached(Phase::ended)) holding->hold(receiver);
    endpoint().in.absorb_all();
  } while (send_queue.has_open_batch() || holding != connection.router);
}

// It calls no host code, and so wakes nobody: the old thread has asked for the drain that does the rest.
bool Session::claim(EndpointState& here) {
  if (&connection.endpoint() != &here) return false;
  if (is_at(here)) return true;
  here.sessions.add(*this);
  send_queue.join_endpoint(here);
  receiver.turns = 0;
  if (const Loop* loop = connection.loop) {
    CommandQueue& commands = *here.out.command_queues[loop->number];
    commands.follow_others();
    port.lead_to(commands);
  } else {
    connection.driver.run_on(here.codec_thread);
  }
  return true;
}

bool Session::deliver_arrival() {
  if (!std::exchange(receiver.arriving, false) || !journey_->arrived) return false;
  const auto call = enter(Callback::on_arrival);
  greet(std::exchange(journey_->arrived, nullptr), "the callback of move_to()");
  return true;
}

}  // namespace tickferry::detail
