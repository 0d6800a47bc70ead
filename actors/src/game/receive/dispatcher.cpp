#include "game/receive/dispatcher.hpp"

#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "game/opening.hpp"

namespace tickferry::detail {
namespace {

// How much is done before the site looks at its budget again.
constexpr Duration time_per_step = std::chrono::microseconds{20};
constexpr std::size_t arrivals_per_step = 32;
constexpr std::size_t deadlines_per_step = 16;

}  // namespace

void Dispatcher::schedule(Session& session) {
  if (std::exchange(session.turn.wanted, true)) return;
  turns_.push(&session, session.turn);
  request_drain();
}

void Dispatcher::let_go(Session& session, std::shared_ptr<const void> lease) {
  if (auto in_hand = session.receive_queue.give_up_packet_in_hand()) kept_.push_back(std::move(in_hand));
  keep_while_delivering(std::move(lease));
  if (in_turn_ == &session) {
    in_turn_ = nullptr;
  } else if (session.turn.wanted && std::erase(next_drain_, &session) == 0) {
    turns_.erase(session.turn);
  }
  session.turn = {};
  publish_delivered();
}

// The wake callback may drain. In a turn that frees no session, and the caller may have one in hand.
void Dispatcher::request_drain() {
  if (in_drain_ || std::exchange(drain_requested_, true)) return;
  const Sequencer::Turn turn{endpoint_.sequencer};
  SiteControl::notify(endpoint_.site);
}

void Dispatcher::publish_delivered() noexcept {
  if (unpublished_.items != 0) endpoint_.shared.totals.decoded.subtract(std::exchange(unpublished_, {}));
}

void Dispatcher::on_bind() noexcept {
  if (endpoint_.gate->game_thread != nullptr) endpoint_.game_thread_mark.set();
}

void Dispatcher::poll(Duration decode_wait) {
  if (endpoint_.sequencer.busy()) return;  // this may be inside a call to one of those transports
  ReportQueue& queue = *endpoint_.report_queue;
  const TimePoint now = endpoint_.shared.now();
  // While earlier fences are unanswered the loops are behind, and more would only pile up.
  const bool waits = decode_wait > Duration::zero();
  const bool fences = waits && queue.fences() == fences_sent_;
  {
    const Sequencer::Turn turn{endpoint_.sequencer};
    const std::vector<Session*>& polled = endpoint_.sessions.polled();
    for (std::size_t index = 0; index < polled.size();
         ++index) {  // NOLINT(modernize-loop-convert): it may grow
      Session& session = *polled[index];
      if (!session.receive_queue.poll(now) || !fences || session.port.here() != nullptr ||
          session.reached(Phase::ended)) {
        continue;
      }
      session.command({.kind = Control::Kind::fence, .waiter = &queue});
      ++fences_sent_;
    }
  }
  if (!waits) return;
  endpoint_.out.submit();
  queue.await_fences(fences_sent_, decode_wait);
}

void Dispatcher::collect() {
  if (!endpoint_.report_queue->filled()) return;
  endpoint_.report_queue->take(taken_, streams_.spent);
  discard_spent_streams();
  streams_.add(taken_.streams, std::exchange(taken_.reports, 0));
  for (auto& connection : taken_.ready) ready_.push(std::move(connection));
  taken_.ready.clear();
  for (auto& acceptor : std::exchange(taken_.acceptors, {})) acceptors_.push(std::move(acceptor));
}

void Dispatcher::discard_spent_streams() {
  for (Buffer& stream : streams_.spent) endpoint_.out.discard(std::move(stream));
  streams_.spent.clear();
}

void Dispatcher::park_current_batch() {
  if (!current_.unread.empty()) current_from_->session->receive_queue.park(std::exchange(current_, {}));
}

void Dispatcher::take_ready() {
  const std::shared_ptr<ConnectionState> connection = ready_.pop();
  if (connection->session.claim(endpoint_)) connection->session.on_ready();
}

void Dispatcher::absorb(const Report& report) {
  Session& session = *receiver_of(report).session;
  session.claim(endpoint_);
  if (!is_large_batch(report, report.size)) return session.absorb(report, report.payload());
  session.receive_queue.park(batch_of(report, report.payload()), streams_.take_last());
}

void Dispatcher::absorb_all() {
  collect();
  while (!ready_.empty()) take_ready();
  if (!stream_has_work()) return;
  park_current_batch();
  while (streams_.reports() != 0) absorb(streams_.next());
  if (!in_drain_ && !endpoint_.sequencer.busy()) streams_.retire(false);  // no handler holds a packet
}

std::size_t Dispatcher::waiting() const noexcept {
  return streams_.reports() + (current_.unread.empty() ? 0 : 1) + ready_.size() + acceptors_.size() +
         turns_.size() + next_drain_.size();
}

std::size_t Dispatcher::begin_drain(TimePoint now, Duration budget) {
  // The game has run since the last drain, so all this is cold. Fetched together, the misses overlap.
  prefetch(this, sizeof *this);
  prefetch(endpoint_.report_queue.get(), sizeof(ReportQueue));
  if (packet_handler) prefetch_line(packet_handler->closure().address());
  prefetch(&endpoint_.shared.totals, sizeof(Totals));
  prefetch(&endpoint_.stopwatch);
  prefetch(&endpoint_.meter.packet_runs, 5 * cache_line_size);

  in_drain_ = true;
  drain_requested_ = false;
  endpoint_.meter.begin_drain();
  jobs_only_ = stopped_ || endpoint_.mid_packet();
  if (jobs_only_) return waiting();
  drain_began_ = now;
  budget_ = budget;
  last_drain_.store(now, std::memory_order_relaxed);
  ++drain_;
  turn_ran_out_ = false;
  if (!kept_.empty()) std::exchange(kept_, {});  // a host's destructor may add to it
  for (Session* session : next_drain_) turns_.push(session, session->turn);
  next_drain_.clear();
  collect();
  const std::size_t arrived = waiting();
  endpoint_.game_thread_mark.set();
  endpoint_.catch_up();
  return arrived;
}

bool Dispatcher::has_work() const {
  return !jobs_only_ &&
         (has_arrivals() || !turns_.empty() || endpoint_.sessions.next_deadline() <= drain_began_);
}

std::size_t Dispatcher::deliver(std::size_t count) {
  delivering_ = true;
  const std::size_t delivered = deliver_next(count);
  delivering_ = false;
  endpoint_.meter.activity.clear();
  retired_.clear();
  return delivered;
}

// Arrivals come first, since a quiet connection's packet may be among them. When drains are behind, arrivals
// may never end, so the turns then get equal time. Deadlines wait, so that what came in time is seen first.
std::size_t Dispatcher::deliver_next(std::size_t count) {
  if (has_arrivals() && (!behind_ || turns_.empty() || arrivals_lead_ <= Duration::zero())) {
    const std::size_t delivered = take_arrivals(count);
    if (behind_) arrivals_lead_ += std::max(step_took_, Duration{1});
    if (delivered != 0 || has_arrivals()) return delivered;
  }
  if (!has_arrivals() && !keeps_others_waiting())
    endpoint_.sessions.pass_deadlines(drain_began_, deadlines_per_step);
  return turns_.empty() ? 0 : serve_turn();
}

inline void Dispatcher::begin_step() noexcept {
  lap_began_ = endpoint_.stopwatch.read();
  step_took_ = {};
}

[[gnu::always_inline]] inline Duration Dispatcher::end_lap() noexcept {
  const std::uint64_t now = endpoint_.stopwatch.read();
  const Duration took = endpoint_.stopwatch.to_time(now - std::exchange(lap_began_, now));
  step_took_ += took;
  return took;
}

bool Dispatcher::pass_hooks(Receiver& from, PacketEvent& event) {
  const std::uint16_t type = type_of(from.typing, event.bytes());
  const std::uint64_t began = endpoint_.stopwatch.read();
  try {
    const Activity::Scope call{endpoint_.meter.activity, {Callback::receive_hooks, from.handle.id(), type}};
    hooks.run(from.handle, from.typing, event);
  } catch (...) {
    from.session->receive_queue.drop();
    from.session->close_for_throw("a receive hook");
  }
  // They also run outside of any lap, so their time is taken out of it.
  const std::uint64_t ticks = endpoint_.stopwatch.read() - began;
  const Duration took = endpoint_.stopwatch.to_time(ticks);
  lap_began_ += ticks;
  step_took_ += took;
  endpoint_.meter.note(GameWork::receive_hooks, from.handle.id(), type, took);
  return !event.cancelled() && !from.session->receive_queue.dropping();
}

// The handler may move the connection, which is then another thread's.
[[gnu::always_inline]] inline void Dispatcher::hand_over(
    const std::function<void(const Connection&, Packet)>& handler, Receiver& from, Batch& batch) {
  const ConnectionId id = from.handle.id();
  Session& session = *from.session;
  PacketEvent event{{}};
  if (!take(from, batch, event)) return;
  const ByteView bytes = event.bytes();
  const PacketType type = type_of_delivered(from.typing, bytes);
  endpoint_.meter.activity.set({Callback::packets, id, type});  // until the next one, or the end of deliver()
  try {
    // Made in place, from plain values: reading back a struct that was just written in parts stalls.
    handler(from.handle, Packet{{bytes.data(), bytes.size()}, batch.arrival, type, batch.channel});
  } catch (...) {
    if (session.is_at(endpoint_)) session.receive_queue.drop();
    session.is_at(endpoint_) ? session.close_for_throw("the packet handler")
                             : session.log_throw("the packet handler");
  }
  endpoint_.meter.note_packet(id, type, end_lap());
}

// A revocation that ends here runs the host's destructors, which may set or clear the handler.
bool Dispatcher::deliver_guarded(Receiver& from, Batch& batch) {
  const auto* const tried = packet_handler.get();
  if (tried == nullptr) return false;
  if (tried->lend_guarded([&](const auto& handler) { hand_over(handler, from, batch); })) return true;
  if (packet_handler.get() == tried) packet_handler.reset();
  return false;
}

[[gnu::always_inline]] inline bool Dispatcher::deliver_packet(Receiver& from, Batch& batch) {
  return packet_handler->lend_directly([&](const auto& handler) { hand_over(handler, from, batch); }) ||
         deliver_guarded(from, batch);
}

// False if the report must go to its session instead.
inline bool Dispatcher::open_batch(const Report& report) noexcept {
  constexpr std::uint32_t direct_turns = 4;
  Receiver& from = receiver_of(report);
  if (behind_ || !std::holds_alternative<DecodedBatch>(report.event) || from.has_parked || from.arriving ||
      from.stranger || is_large_batch(report, report.size) || from.count_turn(drain_) > direct_turns)
      [[unlikely]] {
    return false;
  }
  current_.open(report, report.payload());
  current_from_ = &from;
  return true;
}

// Listeners take turns. The game hears nothing of a peer that is refused, or fails the secure handshake.
bool Dispatcher::accept_one() {
  const std::shared_ptr<Acceptor> acceptor = acceptors_.pop();
  std::optional<Acceptor::Caller> caller = acceptor->accept();
  if (!caller) return false;
  acceptors_.push(acceptor);
  const Connection opened = open_connection(endpoint_, std::move(caller->transport),
                                            std::move(caller->options), std::move(caller->provenance));
  Session& session = Session::behind(opened);
  session.unannounced = true;
  acceptor->note_opened(!session.reached(Phase::close_requested));
  if (reception) reception->receive(opened);
  if (session.must_be_announced()) session.deliver_event();
  endpoint_.meter.note(GameWork::events, opened.id(), no_packet_type, end_lap());
  return true;
}

std::size_t Dispatcher::take_arrivals(std::size_t count) {
  begin_step();
  for (std::size_t taken = 0; taken < arrivals_per_step && !ready_.empty(); ++taken) take_ready();
  end_lap();
  std::size_t delivered = !acceptors_.empty() && accept_one() ? 1 : 0;
  std::size_t absorbed = 0;
  for (const std::size_t most = delivered + count;
       delivered < most && absorbed < arrivals_per_step && stream_has_work();) {
    const Report* report = current_.unread.empty() ? &streams_.next() : nullptr;
    if (report != nullptr && !open_batch(*report)) [[unlikely]] {
      absorb(*report);
    } else if (behind_ || current_from_->blocked || packet_handler == nullptr) [[unlikely]] {
      park_current_batch();
    } else if (deliver_packet(*current_from_, current_)) [[likely]] {
      ++delivered;
      if (step_took_ >= time_per_step) break;
      continue;
    }
    ++absorbed;
    end_lap();
  }
  return delivered;
}

// One event, or else one packet. False if the host was not called.
bool Dispatcher::serve_one(Session& session) {
  const ConnectionId id = session.handle().id();
  ReceiveQueue& input = session.receive_queue;
  if (session.has_event()) {
    const bool called = session.deliver_event();
    endpoint_.meter.note(GameWork::events, id, no_packet_type, end_lap());
    return called;
  }
  if (input.decodes_in_turn() && !input.has_packet()) {
    input.decode();
    endpoint_.meter.note(GameWork::codec, id, no_packet_type, end_lap());
  }
  if (!input.has_packet() || !input.has_reader()) return false;
  if (!session.ushered) return deliver_packet(session.receiver, input.batch());
  serve_usher(session);
  return true;
}

// Until activation no batch comes straight from a stream, so only a turn need ask for an usher.
void Dispatcher::serve_usher(Session& session) {
  const ConnectionId id = session.handle().id();
  Batch& batch = session.receive_queue.batch();
  const ByteView packet = take_packet(batch.unread);
  if (batch.unread.empty()) count_delivered(session.receiver, batch);
  session.deliver_to_usher(packet);
  endpoint_.meter.note(GameWork::events, id, no_packet_type, end_lap());
}

std::size_t Dispatcher::serve_turn() {
  constexpr std::size_t packets_per_turn = 16;
  constexpr std::uint32_t turns_per_drain = 256;
  Session& session = *turns_.pop();
  ReceiveQueue& input = session.receive_queue;
  turn_ran_out_ = false;
  // Parked batches are finite; a flood that is decoded here, or a callback that sends again, is not.
  if ((!session.receiver.has_parked || session.flushes.done != 0 || session.send_queue.has_verdict()) &&
      session.receiver.count_turn(drain_) > turns_per_drain) {
    next_drain_.push_back(&session);
    return 0;
  }
  const auto has_more = [&] {
    return session.has_event() || (input.has_packet() && input.has_reader()) || input.decodes_in_turn();
  };
  std::size_t delivered = 0;
  std::size_t served = 0;
  in_turn_ = &session;
  begin_step();
  do {
    delivered += serve_one(session) ? 1U : 0U;
    if (in_turn_ == nullptr) return delivered;  // it is another thread's by now
  } while (++served < packets_per_turn && step_took_ < time_per_step && has_more());
  in_turn_ = nullptr;

  arrivals_lead_ = has_arrivals() ? arrivals_lead_ - std::max(step_took_, Duration{1}) : Duration::zero();
  turns_.charge(session.turn, std::min(step_took_, budget_));  // one slow packet costs it a drain at most
  input.after_reading();
  turn_ran_out_ = has_more();
  if (turn_ran_out_) {
    turns_.push(&session, session.turn);
  } else if (session.reached(Phase::ended) && !session.receiver.has_parked) {
    const ConnectionId id = session.handle().id();
    session.finish();
    endpoint_.meter.note(GameWork::events, id, no_packet_type, end_lap());
    ++delivered;
  } else {
    session.turn.wanted = false;
  }
  return delivered;
}

void Dispatcher::note_job(const std::string& handler, TimePoint began, Duration took) noexcept {
  endpoint_.meter.note_job(handler, began, took);
}

void Dispatcher::note_drain(TimePoint began, Duration took, std::size_t drained) noexcept {
  endpoint_.meter.note_drain(began, took, drained);
}

DrainSource::Rest Dispatcher::end_drain(TimePoint now) {
  constexpr std::size_t streams_worth_reusing = 16;
  // A transport may report room under its lock, where it cannot wake the host; so the host is woken to look.
  constexpr Duration soon = std::chrono::milliseconds{10};
  if (jobs_only_) {
    in_drain_ = false;
    return {waiting(), now, true};  // the report queue was not looked at, so the next drain must
  }
  behind_ = has_arrivals() || keeps_others_waiting();
  if (!behind_) arrivals_lead_ = {};
  if (turns_.empty()) turns_.forgive();
  endpoint_.sessions.pass_deadlines(drain_began_, deadlines_per_step);
  streams_.retire(!current_.unread.empty());
  if (streams_.spent.size() > streams_worth_reusing) discard_spent_streams();
  publish_delivered();
  endpoint_.out.submit();
  in_drain_ = false;
  last_drain_.store(now, std::memory_order_relaxed);
  left_.set(waiting());
  const bool looks_again = endpoint_.out.congested != 0 || !kept_.empty();
  return {waiting(), std::min(endpoint_.sessions.next_deadline(), looks_again ? after(now, soon) : never)};
}

}  // namespace tickferry::detail
