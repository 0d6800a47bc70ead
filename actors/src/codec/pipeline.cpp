#include "codec/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "tickferry/detail/chain_control.hpp"

namespace tickferry::detail {

/// Shows observers that this thread is working for this connection, and charges the time to both.
class Pipeline::Work {
 public:
  explicit Work(Pipeline& pipeline)
      : pipeline_{pipeline},
        thread_{*pipeline.thread_},
        outermost_{thread_.running_connection.load(std::memory_order_relaxed) == 0} {
    if (!outermost_) return;
    thread_.running_since.store(pipeline_.context_.shared.now(), std::memory_order_relaxed);
    thread_.running_connection.store(pipeline_.context_.id, std::memory_order_release);
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() {
    if (!outermost_) return;
    const Duration spent =
        pipeline_.context_.shared.now() - thread_.running_since.load(std::memory_order_relaxed);
    pipeline_.counters.nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.busy_nanoseconds.add(static_cast<std::uint64_t>(spent.count()));
    thread_.running_connection.store(0, std::memory_order_release);
    thread_.workspace.trim();
  }

 private:
  Pipeline& pipeline_;
  CodecThread& thread_;
  bool outermost_;
};

Pipeline::Pipeline(const CodecContext& context, ChainOptions options, Intake& intake, Outlet& outlet,
                   CodecThread& game_thread, ReportSink& reports)
    : context_{context},
      intake_{intake},
      outlet_{outlet},
      thread_{&game_thread},
      reports_{&reports},
      rates_{context.shared.limits, context.shared.now()} {
  const Limits& limits = context.shared.limits;
  options.max_batch = limits.max_batch;
  options.max_packets = limits.max_packets;
  chain_ = ChainControl::make(*this, std::move(options), game_thread.workspace);
  if (limits.handshake_max_batch < limits.max_batch) {
    ChainControl::set_max_batch(*chain_, {limits.handshake_max_batch, "limits.handshake_max_batch"});
  }
}

Pipeline::~Pipeline() = default;

void Pipeline::move_to(CodecThread& loop, ReportSink& reports, ConnectionMailbox& mailbox) {
  thread_ = &loop;
  reports_ = &reports;
  offloaded_ = true;
  relays_ = !context_.traits.worker_may_send;
  ChainControl::move_to(*chain_, loop.workspace);
  if (!relays_) outlet_.report_to(reports);
  intake_.attach(mailbox);
  take_transport_events();
}

void Pipeline::execute(const Command& command, CommandList& list) {
  switch (command.kind) {
    case Command::Kind::batch:
    case Command::Kind::mixed_batch: return send(command);
    case Command::Kind::shared_batch:
      return send(*list.shared_batches[command.size_or_index], command.options);
    case Command::Kind::control: return apply(list.controls[command.size_or_index]);
  }
}

template <class Write>
void Pipeline::send_with(std::size_t bytes, bool notify, Write write) {
  if (ended_ || closing_) return;
  const Work work{*this};
  try {
    const bool wanted = !outlet_.peer_gone();
    if (wanted && bytes != 0) write();
    counters.batch_bytes_out.add(bytes);
    to_outlet(FinishCommand{static_cast<std::uint32_t>(bytes)});
    if (wanted && notify) to_outlet(ConfirmFlush{});
  } catch (...) {
    end(reason_of_current_exception(Cause::peer_error));
  }
  thread_->workspace.shared = nullptr;
  settle();
}

void Pipeline::send(const Command& batch) {
  const ByteView bytes{batch.bytes, batch.size_or_index};
  if (batch.kind == Command::Kind::mixed_batch) {
    return send_with(end_of_mixed(bytes).amount.bytes, batch.notify,
                     [&] { thread_->merger.send(*chain_, bytes, batch.options, context_.shared.cut()); });
  }
  send_with(bytes.size(), batch.notify,
            [&] { ChainControl::send_batch(*chain_, bytes, batch.options, batch.only_small); });
}

void Pipeline::send(SharedBatch& shared, SendOptions options) {
  send_with(shared.batch.size(), false, [&] {
    thread_->workspace.shared = &shared;
    ChainControl::send_batch(*chain_, shared.batch.view(), options);
  });
}

bool Pipeline::send(ByteView frame, Reliability reliability) {
  counters.wire_bytes_out.add(frame.size());
  to_outlet(WriteFrame{reliability}, frame);
  return true;
}

void Pipeline::to_outlet(OutletCall call, ByteView frame) {
  if (relays_) return tell(call, frame);
  const StageScope stage{thread_->workspace, Stage::transport};
  outlet_.perform(call, frame);
}

void Pipeline::tell(Report::Event event, ByteView payload) {
  reports_->report({&context_.recipient, event}, payload);
}

void Pipeline::apply(Control& control) {
  const Work work{*this};
  switch (control.kind) {
    case Control::Kind::compress:
    case Control::Kind::encrypt: switch_codec(control); break;
    case Control::Kind::activate:
      activated_ = true;
      if (ended_) break;
      ChainControl::set_max_batch(*chain_, {context_.shared.limits.max_batch, "limits.max_batch"});
      to_outlet(Barrier{});
      break;
    case Control::Kind::close:
    case Control::Kind::shut_down: begin_close(control); break;
    case Control::Kind::abort: abort(control.reason); break;
    case Control::Kind::resume: stalled_ = false; break;
    case Control::Kind::fence:
      take_transport_events();
      ++fences_;
      break;
    case Control::Kind::release: break;
  }
  settle();
}

void Pipeline::switch_codec(Control& control) {
  try {
    if (!ended_ && !closing_) {
      if (control.kind == Control::Kind::compress)
        chain_->enable_compression(control.compression, control.direction);
      if (control.kind == Control::Kind::encrypt)
        chain_->enable_encryption(control.cipher, control.key, control.direction);
      if (activated_) to_outlet(Barrier{});
      to_outlet(FinishCommand{0});
    }
  } catch (...) {
    end(reason_of_current_exception(Cause::peer_error));
  }
  wipe(control.key);
}

void Pipeline::add_send_footprint(Footprint& footprint) const noexcept {
  if (ended_) return;
  footprint.add(this, sizeof *this);
  footprint.add(&outlet_, sizeof outlet_);
  ChainControl::add_footprint(*chain_, Direction::outbound, footprint);
  if (!relays_) footprint.add(&outlet_.transport(), 1);
}

void Pipeline::add_receive_footprint(Footprint& footprint) const {
  if (ended_) return;
  footprint.begin(Footprint::Part::pipeline);
  footprint.add(this, sizeof *this);
  footprint.add(frames_.storage(), sizeof(Frame));
  intake_.add_footprint(footprint);
  ChainControl::add_footprint(*chain_, Direction::inbound, footprint);
}

void Pipeline::take_transport_events() {
  if (ended_) return;
  Intake::TransportEvents events = intake_.take_transport_events(frames_);
  if (events.end) remote_end_ = std::move(events.end);
  if (events.writable) {
    const Work work{*this};
    to_outlet(RetryWrites{});
  }
  settle();
}

/// At a total, a connection may still hold its even share of it, and one batch whatever the share.
QueueDepth Pipeline::decoded_limit() const noexcept {
  const Limits& limits = context_.shared.limits;
  const Totals& totals = context_.shared.totals;
  const QueueDepth total = totals.decoded.get();
  const QueueDepth total_limit{limits.total_decoded_batches, limits.total_decoded_bytes};
  QueueDepth limit{limits.decoded_batches, limits.decoded_bytes};
  if (!offloaded_ || !total.reaches(total_limit)) return limit;
  if (context_.shared.decoded_is_full()) return {};
  const QueueDepth share = totals.share_of(total_limit);
  if (total.items >= total_limit.items) limit.items = std::clamp<std::uint64_t>(share.items, 1, limit.items);
  if (total.bytes >= total_limit.bytes) limit.bytes = std::clamp<std::uint64_t>(share.bytes, 1, limit.bytes);
  return limit;
}

bool Pipeline::game_has_room() {
  const QueueDepth limit = decoded_limit();
  if ((counters.decoded.get() - delivered_seen_).reaches(limit))
    delivered_seen_ = context_.recipient.delivered.get();
  return !(counters.decoded.get() - delivered_seen_).reaches(limit);
}

bool Pipeline::decode() {
  if (frames_.empty() || stalled_) return false;
  if (!game_has_room()) {
    stalled_ = offloaded_;
    if (stalled_) tell(Stalled{});
    settle();
    return false;
  }
  const Work work{*this};
  Frame frame = frames_.pop();
  ++frames_decoded_;
  // A piece counts against the receive limits until its frame is whole.
  std::size_t freed = frame.bytes.size() + ChainControl::joining(*chain_);
  try {
    decode_batches(frame, freed);
    freed -= ChainControl::joining(*chain_);
  } catch (...) {
    end(reason_of_current_exception(Cause::peer_error));
  }
  if (intake_.consumed(std::move(frame), freed)) to_outlet(ResumeReads{});
  settle();
  return true;
}

void Pipeline::decode_batches(const Frame& frame, std::size_t joined_size) {
  counters.wire_bytes_in.add(frame.bytes.size());
  ChainControl::feed(*chain_, frame.bytes.view());
  while (const auto batch = ChainControl::receive_batch(*chain_)) {
    // Padding and empty batches cost work too.
    rates_.charge(std::max<std::size_t>(batch->packets, 1), std::max(batch->bytes.size(), joined_size),
                  frame.earliest, frame.arrival);
    if (batch->packets == 0) continue;
    const QueueDepth depth{1, batch->bytes.size()};
    counters.packets_in.add(batch->packets);
    counters.decoded.add(depth);
    context_.shared.totals.decoded.add(depth);
    tell(DecodedBatch{frame.arrival}, batch->bytes);
  }
  if (ChainControl::joining(*chain_) != 0) rates_.charge(1, 0, frame.earliest, frame.arrival);
}

// A fault in the last few frames is the first cause, whether or not decoding had reached it; a backlog is not
// worth its time. Before activation a later frame may need a key that the game has not installed.
void Pipeline::decode_before_ending() {
  constexpr QueueDepth few{4, 1024};
  take_transport_events();
  if (!activated_ || intake_.queued().exceeds(few)) return;
  for (std::size_t frame = 0; frame < few.items; ++frame) decode();
}

void Pipeline::begin_close(const Control& control) {
  if (!closing_) decode_before_ending();
  if (ended_) return;
  if (remote_end_) return end(remote_end_->reason);
  if (!std::exchange(closing_, true)) {
    reason_ = control.reason;
    to_outlet(control.linger ? OutletCall{BeginLinger{}} : CloseTransport{});
  }
  if (control.kind != Control::Kind::shut_down) return;
  if (relays_) return end(reason_);
  to_outlet(CloseTransport{});  // cuts a linger short
}

void Pipeline::abort(const CloseReason& reason) {
  if (!closing_) decode_before_ending();
  if (ended_) return;
  if (!closing_) return end(remote_end_ ? remote_end_->reason : reason);
  const bool all_sent = !relays_ && outlet_.handed_over();
  end(reason.is_fault() && !all_sent ? reason : reason_);
}

/// Acts on whatever the last call has brought about.
void Pipeline::settle() {
  // A paused transport is resumed even now, since the peer's own close may be waiting behind its frames.
  while (closing_ && !frames_.empty()) {
    const std::size_t freed = frames_.front().bytes.size();
    if (intake_.consumed(frames_.pop(), freed)) to_outlet(ResumeReads{});
  }
  if (!ended_ && !relays_ && outlet_.closed() && !std::exchange(outlet_gone_, true)) {
    const CloseReason reason = outlet_.failure().value_or(reason_);
    if (closing_) {
      end(reason);
    } else {  // the frames that it had brought are delivered first
      intake_.fail(reason);
      take_transport_events();
    }
  }
  if (!ended_ && closing_) {
    // What a departing peer still sends is not read, so it cannot overflow anything that matters.
    if (remote_end_ && remote_end_->reason.cause != Cause::receive_overflow) abort(remote_end_->reason);
  } else if (!ended_ && remote_end_ && frames_decoded_ >= remote_end_->after_frames) {
    end(remote_end_->reason);
  }
  for (; fences_ != 0 && !wants_turn(); --fences_) tell(Fenced{});
}

void Pipeline::end(CloseReason reason) {
  if (std::exchange(ended_, true)) return;
  const Work work{*this};
  reason_ = std::move(reason);
  intake_.shut();
  frames_.reset();
  chain_.reset();
  if (!relays_) {
    const StageScope stage{thread_->workspace, Stage::transport};
    outlet_.abort();
    // A shutdown leaves it time to deliver what it holds.
    const bool awaited = context_.shared.stopping && intake_.unacknowledged() != 0;
    if (offloaded_ && worker_destroys_transport(context_.traits) && !awaited) outlet_.destroy_transport();
  }
  tell(Ended{});
}

}  // namespace tickferry::detail
