#include "loop/driver.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail {

using State = Pipeline::State;

/// Shows observers that this thread is working for this connection, and charges the time to both.
class Driver::Work {
 public:
  /// `name` is a literal, for the timeline.
  explicit Work(Driver& driver, const char* name = "control")
      : driver_{driver},
        name_{name},
        thread_{*driver.thread_},
        outermost_{thread_.running_connection.load(std::memory_order_relaxed) == 0} {
    if (!outermost_) return;
    thread_.running_since.store(now(), std::memory_order_relaxed);
    thread_.running_connection.store(driver.context_.id, std::memory_order_release);
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() {
    if (!outermost_) return;
    const TimePoint began = thread_.running_since.load(std::memory_order_relaxed);
    const Duration spent = now() - began;
    if (thread_.track.on()) [[unlikely]] {
      const Span span{name_, began, spent, driver_.context_.id, 1};
      driver_.on_loop_ ? thread_.track.add_or_join(span) : thread_.track.add(span);
    }
    driver_.counters.nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.busy_nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.running_connection.store(0, std::memory_order_release);
    thread_.workspace.trim();
  }

 private:
  // On a game thread the span stands among others, which are timed by the system's clock.
  [[nodiscard]] TimePoint now() const noexcept {
    return quick_ ? thread_.clock.now() : driver_.context_.shared.now();
  }

  Driver& driver_;
  const char* name_;
  CodecThread& thread_;
  const bool quick_ = driver_.on_loop_ && driver_.context_.shared.clock == nullptr;
  bool outermost_;
};

Driver::Driver(const CodecContext& context, std::unique_ptr<Transport> transport, CodecSetup setup,
               CodecThread& game_thread, ReportSink& game, CodecListener& listener)
    : context_{context},
      thread_{&game_thread},
      reports_{&game},
      listener_{listener},
      seen_{setup.key ? State::handshaking : State::open},
      trust_{!setup.compression                                ? Trust::login
             : context.side == Side::server && !context.proven ? Trust::stranger
                                                               : Trust::player},
      pipeline_{*this, std::move(setup), game_thread.workspace, game_thread.limits.of(context.shared.limits),
                context.shared.now()},
      outlet{context, std::move(transport), game, listener},
      intake{context, listener} {
  if (ActorTransport* const actor = outlet.transport().as_actor_transport()) {
    intake.serve_actor_transport();
    outlet.link(std::make_unique<ActorLink>(*actor, intake, pipeline_.has_frame_per_packet()));
    pipeline_.cap_cuts(ActorTransport::datagram_batch, ActorTransport::stream_batch);
  } else {
    pipeline_.cap_cuts(context.traits.datagram_batch, SIZE_MAX);
  }
  follow(game_thread.limits.of(context.shared.limits));
}

void Driver::run_on(CodecThread& thread) noexcept {
  thread_ = &thread;
  if (Codec* codec = pipeline_.codec()) codec->state.workspace = &thread.workspace;
}

void Driver::move_to_loop(CodecThread& loop, ReportSink& reports, ConnectionMailbox& mailbox) {
  on_loop_ = true;
  run_on(loop);
  reports_ = &reports;
  if (context_.traits.worker_may_send) outlet.report_to(reports);
  if (ActorLink* link = outlet.actor_link()) link->move_to_loop();
  intake.attach(mailbox);
  take_input();
}

const Limits& Driver::limits() {
  const std::uint32_t version = context_.shared.limits.version();
  const Limits& now = thread_->limits.of(context_.shared.limits);
  if (std::exchange(limits_seen_, version) != version) follow(now);
  return now;
}

void Driver::follow(const Limits& limits) noexcept {
  pipeline_.follow(limits);
  if (ActorLink* link = outlet.actor_link()) link->unreliable_lifetime = limits.unreliable_lifetime;
}

void Driver::tell(Report::Event event, ByteView payload) {
  reports_->report({&context_.recipient, event}, payload);
}

void Driver::write(OutletCall call, ByteView frame) {
  if (std::holds_alternative<WriteFrame>(call)) {
    counters.wire_bytes_out.add(frame.size());
    thread_->out.wire_bytes.add(frame.size());
    counters.goodbye_bytes.set(pipeline_.goodbye_bytes());
  }
  if (on_loop_ && !context_.traits.worker_may_send) return tell(call, frame);
  const StageScope stage{thread_->workspace, Stage::transport};
  outlet.perform(call, frame);
}

void Driver::relay(OutletCall call, ByteView frame) {
  if (outlet.closed()) return;
  outlet.perform(call, frame);
  if (outlet.closed()) intake.writable();  // so that the loop looks
}

template <class Write>
void Driver::send_with(std::size_t bytes, std::uint8_t channel, bool notify, TimePoint submitted,
                       Write write) {
  if (pipeline_.is_ending()) return;
  const Work work{*this, "encode"};
  submitted_ = submitted;
  finishing_ = {0, channel};
  unwritten_ = static_cast<std::uint32_t>(bytes);
  const bool wanted = !outlet.peer_gone();
  try {
    if (const Limits& now = limits(); wanted && bytes != 0) write(now);
  } catch (...) {
    pipeline_.abort(reason_of_current_exception(Cause::peer_error));
  }
  thread_->workspace.shared = nullptr;
  thread_->workspace.from_group = false;
  pipeline_.follow_with(FinishCommand{finishing_.bytes + unwritten_, finishing_.channel});
  if (wanted && notify) pipeline_.follow_with(ConfirmFlush{});
  settle();
}

void Driver::send(const Command& batch, TimePoint submitted) {
  const ByteView bytes{batch.bytes, batch.size_or_index};
  const bool mixed = batch.kind == Command::Kind::mixed_batch;
  send_with(mixed ? end_of_mixed(bytes).amount.bytes : bytes.size(), batch.options.channel, batch.notify,
            submitted, [&](const Limits& now) {
              if (batch.tracked) pipeline_.follow_with(TrackFrame{});
              if (!mixed) return write_batch(bytes, batch.options, batch.only_small, false);
              thread_->merger.send(*this, bytes, batch.options, cut_of(now),
                                   pipeline_.codec()->state.guards_secrets);
            });
}

void Driver::send(SharedBatch& shared, SendOptions options, TimePoint submitted) {
  send_with(shared.batch.size(), options.channel, false, submitted, [&](const Limits& /*now*/) {
    thread_->workspace.shared = &shared;
    write_batch(shared.batch.view(), options, false, true);
  });
}

// Well past the lifetime, since a loop that was only held up for a moment soon catches up.
bool Driver::is_stale(SendOptions options) {
  const TimePoint now = thread_->running_since.load(std::memory_order_relaxed);
  return may_be_lost(options.reliability) && pipeline_.codec()->state.carries_unreliable &&
         now > submitted_ && (now - submitted_) / 10 > limits().unreliable_lifetime;
}

// A mixed batch may span channels, and no channel's bytes wait for another's to count as sent.
void Driver::count_for(std::uint8_t channel, std::size_t bytes) {
  if (channel != finishing_.channel) {
    if (finishing_.bytes != 0)
      pipeline_.follow_with(FinishCommand{finishing_.bytes, finishing_.channel, true});
    finishing_ = {0, channel};
  }
  finishing_.bytes += static_cast<std::uint32_t>(bytes);
  unwritten_ -= static_cast<std::uint32_t>(bytes);
}

void Driver::write_batch(ByteView batch, SendOptions options, bool only_small, bool from_group) {
  count_for(options.channel, batch.size());
  if (pipeline_.is_ending()) return;
  const CodecState& codec = pipeline_.codec()->state;
  SharedState& shared = context_.shared;
  if (codec.stream_cipher != Cipher::none && (may_be_lost(options.reliability) || options.channel != 0) &&
      !shared.told_made_reliable && !shared.told_made_reliable.exchange(true)) {
    tell(MadeReliable{codec.stream_cipher});
  }
  if (options.channel != 0 && outlet.actor_link() != nullptr)
    intake.set_channels_merged(codec.stream_cipher != Cipher::none || trust_ == Trust::login);
  if (is_stale(options)) {
    std::uint64_t packets = 0;
    for (; !batch.empty(); ++packets) take_packet(batch);
    counters.stale_packets.add(packets);
    shared.totals.stale_packets += packets;
    return;
  }
  counters.batch_bytes_out.add(batch.size());
  thread_->out.count(context_.typing, batch);
  shared.recorder.offer(context_.id, Direction::outbound, batch,
                        std::min(submitted_, thread_->running_since.load(std::memory_order_relaxed)));
  thread_->workspace.from_group = from_group;
  pipeline_.send(batch, options, only_small);
}

void Driver::apply(Control& control) {
  const Work work{*this};
  switch (control.kind) {
    case Control::Kind::activate:
      if (trust_ == Trust::login) trust_ = Trust::player;
      pipeline_.activate();
      break;
    case Control::Kind::admit: trust_ = Trust::player; [[fallthrough]];
    case Control::Kind::resume: stalled_ = false; break;
    case Control::Kind::compress: pipeline_.enable_compression(control.compression, control.direction); break;
    case Control::Kind::encrypt:
      pipeline_.enable_encryption(control.cipher, control.key, control.direction);
      wipe(control.key);
      break;
    case Control::Kind::limit_rates: pipeline_.set_rates(control.rates, context_.shared.now()); break;
    case Control::Kind::prioritize:
      pipeline_.follow_with(SetPriority{control.priority, control.channel});
      break;
    case Control::Kind::redirect: redirect(control); break;
    case Control::Kind::drop_input: drop_input(); break;
    case Control::Kind::close:
    case Control::Kind::shut_down:
    case Control::Kind::abort: end(control); break;
    case Control::Kind::fence:
      take_input();
      fences_.push_back(control.waiter);
      break;
    case Control::Kind::release: break;
  }
  if (control.barrier) pipeline_.follow_with(Barrier{});
  if (control.counted) pipeline_.follow_with(FinishCommand{0});
  settle();
}

// The pipeline stays open, since the client goes on sending until it has heard.
void Driver::redirect(const Control& control) {
  redirected_ = !pipeline_.is_ending();
  pipeline_.follow_with(Redirect{static_cast<std::uint32_t>(control.url.size())},
                        bytes_of(control.url + control.token));
}

void Driver::drop_input() noexcept {
  input_wanted_ = false;
  intake.note_input_unwanted();
}

void Driver::work() {
  const Work work{*this, "transport"};
  {
    const StageScope stage{thread_->workspace, Stage::transport};
    outlet.work();
  }
  take_input();
  settle();
}

void Driver::tell_verdicts() {
  if (!outlet.has_receipts()) return;
  while (const std::optional<Verdict> verdict = intake.take_verdict()) tell(*verdict);
}

void Driver::take_input() {
  if (seen_ == State::ended) return;
  const bool had_end = peer_end_ != nullptr;
  const bool writable = intake.take_events(frame_, peer_end_);
  tell_verdicts();
  if (!writable && !peer_end_ && seen_ < State::closing) return;
  const Work work{*this};
  if (writable) write(RetryWrites{}, {});
  settle();
  if (peer_end_ && !had_end && seen_ != State::ended) tell(PeerLeft{});
}

/// At a total, a connection may still hold its even share of it, and one batch whatever the share.
bool Driver::game_has_room() {
  const Limits& now = limits();
  const Totals& totals = context_.shared.totals;
  const QueueDepth total = totals.decoded.get();
  const QueueDepth total_limit{now.total_decoded_batches, now.total_decoded_bytes};
  QueueDepth most{now.decoded_batches, now.decoded_bytes};
  // A peer that cannot batch may send as many packets in a tick as one batch could hold.
  if (!pipeline_.codec()->state.format.has_batches)
    most.items = std::max(now.decoded_batches, now.max_packets);
  if (on_loop_ && total.reaches(total_limit)) {
    if (context_.shared.decoded_is_full(now)) return false;
    const QueueDepth share = totals.share_of(total_limit);
    if (total.items >= total_limit.items) most.items = std::clamp<std::uint64_t>(share.items, 1, most.items);
    if (total.bytes >= total_limit.bytes) most.bytes = std::clamp<std::uint64_t>(share.bytes, 1, most.bytes);
  }
  if ((counters.decoded.get() - delivered_seen_).reaches(most))
    delivered_seen_ = context_.recipient.delivered.get();
  return !(counters.decoded.get() - delivered_seen_).reaches(most);
}

// A few KiB can inflate to a whole batch. Once much is decoded, a stranger gets little more than it has sent.
NamedLimit Driver::max_batch(const Frame& frame) {
  constexpr std::size_t usual_login = 64 * Limits::KiB;
  const Limits& now = limits();
  const NamedLimit most = max_batch_of(now, trust_ == Trust::player || context_.proven);
  const std::size_t share = std::max(usual_login, 4 * frame.bytes.size());
  if (trust_ != Trust::stranger || share >= most.value ||
      context_.shared.totals.decoded.get().bytes < now.total_decoded_bytes / 8) {
    return most;
  }
  return {share, "a stranger's share of limits.total_decoded_bytes"};
}

bool Driver::take_turn() {
  if (!wants_turn()) return false;
  if (frame_ && !pipeline_.owes_hello() && !game_has_room()) {
    stalled_ = on_loop_;
    if (stalled_) tell(Stalled{});
    settle();
    return false;
  }
  const Work work{*this, "decode"};
  if (frame_ && !pipeline_.owes_hello()) {
    // A piece counts against the receive limits until its frame is whole.
    const std::size_t held = frame_->bytes.size() + pipeline_.codec()->state.joining;
    counters.wire_bytes_in.add(frame_->bytes.size());
    thread_->in.wire_bytes.add(frame_->bytes.size());
    pipeline_.take_frame(*frame_, max_batch(*frame_));
    if (const Codec* codec = pipeline_.codec()) {
      counters.frames_discarded.set(codec->state.discarded);
      next_frame(held - codec->state.joining);
    }
  } else {
    pipeline_.send_hello();
  }
  settle();
  return true;
}

void Driver::next_frame(std::size_t freed) {
  if (intake.advance(frame_, freed)) write(ResumeReads{}, {});
}

void Driver::deliver(const CheckedBatch& batch, const Frame& frame) {
  const QueueDepth depth{1, batch.bytes.size()};
  thread_->in.count(context_.typing, batch.bytes);
  context_.shared.recorder.offer(context_.id, Direction::inbound, batch.bytes, frame.arrival);
  counters.packets_in.add(batch.packets);
  counters.decoded.add(depth);
  context_.shared.totals.decoded.add(depth);
  reports_->report({&context_.recipient, DecodedBatch{frame.arrival}, pipeline_.codec()->state.channel},
                   batch.bytes);
  if (trust_ == Trust::stranger && on_loop_ && !std::exchange(stalled_, true)) tell(Stalled{});
}

void Driver::end(const Control& control) {
  // A fault in the last few frames is the first cause, whether or not decoding had reached it; a backlog is
  // not worth its time. During a login a later frame may need a key that the game has not installed.
  constexpr QueueDepth few{4, 1024};
  take_input();
  if (redirected_ && control.kind == Control::Kind::shut_down) return;  // it is left to the client to close
  if (seen_ == State::open && trust_ != Trust::login && !intake.queued().exceeds(few)) {
    for (std::size_t frame = 0; frame < few.items; ++frame) take_turn();
  }
  // After a shutdown's abort, its actor may be about to stop.
  const bool is_last = control.kind == Control::Kind::abort || !pipeline_.is_ending();
  if ((control.reason.cause == Cause::shutdown && is_last) || shakes_hands()) drop_input();
  if (control.kind == Control::Kind::abort || peer_end_) return abort(control.reason);
  pipeline_.begin_close(control.reason, control.linger);
  const bool needs_game_thread = on_loop_ && !context_.traits.worker_may_send;
  if (control.kind == Control::Kind::shut_down && needs_game_thread) abort(control.reason);
}

// The peer's end came first, if there was one. And no fault undoes a close that has handed everything over.
void Driver::abort(const CloseReason& reason) {
  if (peer_end_ && !pipeline_.is_ending()) return pipeline_.abort(peer_end_->reason);
  pipeline_.abort(outlet.handed_over() ? CloseReason{} : reason);
}

/// Acts on whatever the last call has brought about.
void Driver::settle() {
  if (seen_ < State::draining && outlet.closed()) follow_outlet();
  if (peer_end_) follow_peer_end();
  if (pipeline_.state() != seen_ || seen_ >= State::closing) follow_state();
  if (fences_.empty() || wants_turn()) return;
  for (ReportQueue* waiter : std::exchange(fences_, {})) tell(Fenced{waiter});
}

// Before a close, it is as if the peer had left: the frames that the transport had brought come first.
void Driver::follow_outlet() {
  const CloseReason reason = outlet.failure().value_or(CloseReason{});
  if (pipeline_.is_ending()) return pipeline_.abort(reason);
  intake.fail(reason);
}

void Driver::follow_peer_end() {
  const auto& [reason, evicted] = *peer_end_;
  if (evicted && reason.cause != Cause::send_overflow) drop_input();
  // What a departing peer still sends is not read, so it cannot overflow anything that matters.
  if (pipeline_.is_ending() ? reason.cause != Cause::receive_overflow : evicted || redirected_ || !frame_)
    abort(reason);
}

void Driver::follow_state() {
  if (seen_ == State::ended) return;
  if (const Codec* codec = pipeline_.codec(); shakes_hands() && codec != nullptr && codec->state.secured) {
    secured_.store(true, std::memory_order_relaxed);
    tell(Secured{});
  }
  if (pipeline_.state() >= State::closing && input_wanted_) intake.stop_input(frame_);
  // A paused transport is resumed even now, since the peer's own close may be waiting behind its frames.
  while (pipeline_.state() == State::closing && !input_wanted_ && frame_) next_frame(frame_->bytes.size());
  if (pipeline_.state() == State::draining && !(input_wanted_ && frame_)) pipeline_.finish();
  if (std::exchange(seen_, pipeline_.state()) == seen_) return;
  if (seen_ == State::draining) tell(OutputEnded{});
  if (seen_ != State::ended) return;

  tell_verdicts();
  intake.shut();
  frame_.reset();
  // A shutdown leaves the transport time to deliver what it holds.
  const bool awaited = context_.shared.stopping && intake.unacknowledged() != 0;
  const TransportTraits& traits = context_.traits;
  if (on_loop_ && traits.worker_may_destroy && traits.worker_may_send && !traits.polled && !awaited) {
    const StageScope stage{thread_->workspace, Stage::transport};
    outlet.destroy_transport();
  }
  tell(Ended{});
}

void Driver::release() noexcept {
  pipeline_.finish();
  outlet.perform(Abandon{reason().cause}, {});
  outlet.destroy_transport();
}

void Driver::add_footprints() {
  const Codec* codec = pipeline_.codec();
  if (codec == nullptr) return;
  const auto own =
      static_cast<std::size_t>(reinterpret_cast<const char*>(codec) - reinterpret_cast<char*>(this));
  send_footprint.begin(Footprint::Part::driver);
  send_footprint.add(this, own);
  send_footprint.add(&outlet, sizeof outlet);
  codec->add_footprint(Direction::outbound, send_footprint);
  if (context_.traits.worker_may_send) send_footprint.add(&outlet.transport(), 1);
  receive_footprint.begin(Footprint::Part::driver);
  receive_footprint.add(this, own);
  intake.add_footprint(receive_footprint);
  codec->add_footprint(Direction::inbound, receive_footprint);
}

}  // namespace tickferry::detail
