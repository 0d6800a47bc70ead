#include "game/send_queue.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

SendQueue::SendQueue(Session& session, ConnectionState& connection, EndpointState& endpoint, Format format)
    : OpenBatch{.gate = endpoint.gate.get()},
      format_{format},
      endpoint_{endpoint},
      session_{session},
      connection_{connection} {}

SendResult SendQueue::send(ByteView packet, SendOptions options) {
  if (packet.empty()) throw std::invalid_argument{"a packet has at least one byte"};
  if (session_.reached(CloseState::requested)) return SendResult::closed;
  if (endpoint_.sequencer.busy()) return send_later(packet, options);
  const Sequencer::Turn turn{endpoint_.sequencer};
  return send_in_turn(packet, options, nullptr);
}

SendResult SendQueue::send_hooked(ByteView packet, SendOptions options) {
  if (endpoint_.sequencer.busy()) return send_later(packet, options);
  const Sequencer::Turn turn{endpoint_.sequencer};
  PacketEvent event{packet};
  if (!run_hooks(event)) return SendResult::closed;
  if (event.cancelled() || event.replaced()) return append_changed(event, options);
  if (!fits(packet, options)) return append(packet, options);  // a hook has made a call on this connection
  copy(packet, options);
  return SendResult::queued;
}

SendResult SendQueue::send_later(ByteView packet, SendOptions options) {
  Sequencer& sequencer = endpoint_.sequencer;
  if (framed_size(packet) > endpoint_.shared.limits.max_batch) return SendResult::too_large;
  sequencer.check_depth();
  leave_fast_path();
  sequencer.run([this, alive = session_.handle(), bytes = Bytes(packet.begin(), packet.end()), options] {
    // Its sender was told that it is queued, so a refusal now would be a silent gap.
    if (!session_.reached(CloseState::queued) && send_in_turn(bytes, options, nullptr) == SendResult::full) {
      session_.abort({Cause::send_overflow, "a packet sent from a hook met a send limit"});
    }
  });
  return SendResult::queued;
}

SendResult SendQueue::send_in_turn(ByteView packet, SendOptions options,
                                   const std::shared_ptr<SharedBatch>* shared) {
  if (session_.reached(CloseState::queued)) return SendResult::closed;
  PacketEvent event{packet};
  if (endpoint_.send_hooks.may_want(packet) && !run_hooks(event)) return SendResult::closed;
  if (event.cancelled() || event.replaced()) return append_changed(event, options);
  if (shared != nullptr) return append_shared(*shared, options);
  if (!fits(packet, options)) return append(packet, options);
  copy(packet, options);
  return SendResult::queued;
}

bool SendQueue::run_hooks(PacketEvent& event) {
  try {
    endpoint_.send_hooks.run(*handle_, format_, event);
    if (event.replaced() && !event.cancelled() && event.bytes().empty())
      throw std::invalid_argument{"the packet was replaced by no bytes"};
    return true;
  } catch (...) {
    session_.fail_in_handler("a send hook");
    return false;
  }
}

SendResult SendQueue::append_changed(const PacketEvent& event, SendOptions options) {
  return event.cancelled() ? SendResult::cancelled : append(event.bytes(), options);
}

SendResult SendQueue::append(ByteView packet, SendOptions options) {
  const std::size_t size = framed_size(packet);
  if (size > endpoint_.shared.limits.max_batch) return SendResult::too_large;
  if (cursor != nullptr &&
      (options.reliability != reliability || packets_left == 0 || open_size() + size > endpoint_.cut.bytes)) {
    seal();
  }
  const SendResult result = admit(size);
  if (!is_queued(result)) return result;

  if (cursor == nullptr) {
    begin_batch(size);
  } else if (const std::size_t used = open_size(); used + size + max_varint_size > open_.capacity()) {
    endpoint_.arena.grow(open_, used, used + size + max_varint_size);
    cursor = open_.begin + used;
  }
  reliability = options.reliability;
  copy(packet, options);

  // The inline path may copy up to the nearest point at which something must be decided.
  limit = cursor;
  gated = !endpoint_.send_hooks.empty();
  if (!congested_ && !endpoint_.sequencer.has_waiting()) {
    const std::size_t to_watermark =
        endpoint_.shared.limits.high_watermark - (queued_estimate().bytes - open_size());
    limit = std::max(cursor, open_.begin + std::min({open_.capacity(), endpoint_.cut.bytes, to_watermark}));
  }
  return result;
}

void SendQueue::begin_batch(std::size_t bytes) {
  constexpr std::size_t slack = 48;
  endpoint_.mark_dirty(*this);
  open_ = endpoint_.arena.allocate(std::max<std::size_t>(bytes, last_size_ + last_size_ / 4U) + slack);
  cursor = open_.begin;
  packets_left = static_cast<std::uint32_t>(endpoint_.cut.items);
  has_open_batch_.store(true, std::memory_order_relaxed);
}

SendResult SendQueue::append_shared(const std::shared_ptr<SharedBatch>& batch, SendOptions options) {
  const ByteView bytes = batch->batch.view();
  if (bytes.size() > endpoint_.shared.limits.max_batch) return SendResult::too_large;
  seal();
  const SendResult result = admit(bytes.size());
  if (!is_queued(result)) return result;
  packets_sent_.add(1);
  count_submitted(bytes.size());
  if (CommandQueue* commands = session_.commands()) {
    commands->add_shared(connection_, batch, options);
  } else {
    connection_.pipeline.send(bytes, options, false, batch.get());
  }
  return result;
}

/// Counts the open batch as one item, whether or not it has begun.
QueueDepth SendQueue::queued_estimate() const noexcept {
  return {submitted_.items.get() - completed_seen_.items + 1,
          submitted_.bytes.get() - completed_seen_.bytes + backlog_seen_ + open_size()};
}

void SendQueue::refresh_estimate() noexcept {
  completed_seen_ = connection_.outlet.completed();
  backlog_seen_ = connection_.intake.backlog();
}

SendResult SendQueue::admit(std::size_t bytes) {
  const SharedState& shared = endpoint_.shared;
  if (session_.reached(CloseState::queued) || shared.stopping.load(std::memory_order_relaxed))
    return SendResult::closed;
  const QueueDepth queued = queued_estimate() + QueueDepth{0, bytes};
  const bool near_limits = congested_ ||
                           queued.exceeds({shared.limits.send_batches, shared.limits.high_watermark}) ||
                           large_backlog_.load(std::memory_order_relaxed) || endpoint_.near_total_limit();
  return near_limits ? admit_near_limits(bytes) : SendResult::queued;
}

SendResult SendQueue::admit_near_limits(std::size_t bytes) {
  const Limits& limits = endpoint_.shared.limits;
  endpoint_.publish_submitted();
  refresh_estimate();
  const QueueDepth queued = queued_estimate() + QueueDepth{0, bytes};
  auto met = own_limit_met(queued);
  if (!met) met = press_total(queued, bytes);
  if (met && limits.on_send_overflow == SendOverflow::close) {
    session_.abort({Cause::send_overflow, "unsent data exceeds " + met->text()});
    return SendResult::closed;
  }
  if (!congested_ && (met || queued.bytes > limits.high_watermark || total_met(queued))) {
    set_congested(true);
    note_progress();  // it may have been refused with nothing queued
  }
  if (met) return SendResult::full;
  return congested_ ? SendResult::congested : SendResult::queued;
}

std::optional<NamedLimit> SendQueue::own_limit_met(QueueDepth queued) const {
  const Limits& limits = endpoint_.shared.limits;
  if (queued.bytes > limits.send_bytes) return NamedLimit{limits.send_bytes, "limits.send_bytes"};
  if (queued.items > limits.send_batches) return NamedLimit{limits.send_batches, "limits.send_batches"};
  return std::nullopt;
}

/// The total that is reached `times` over, if `queued` is above an even share of it.
std::optional<NamedLimit> SendQueue::total_met(QueueDepth queued, std::uint64_t times) const {
  const Limits& limits = endpoint_.shared.limits;
  const Totals& totals = endpoint_.shared.totals;
  const QueueDepth total = totals.send.get() / times;
  const QueueDepth share = totals.share_of({limits.total_send_batches, limits.total_send_bytes});
  if (total.bytes >= limits.total_send_bytes && queued.bytes > share.bytes) {
    return NamedLimit{limits.total_send_bytes, "limits.total_send_bytes"};
  }
  if (total.items >= limits.total_send_batches && queued.items > share.items) {
    return NamedLimit{limits.total_send_batches, "limits.total_send_batches"};
  }
  return std::nullopt;
}

/// Brings a total to bear on those that hold the most. Returns it if that includes this connection.
std::optional<NamedLimit> SendQueue::press_total(QueueDepth queued, std::size_t bytes) {
  const Limits& limits = endpoint_.shared.limits;
  if (const auto overrun = total_met(queued, 2)) return overrun;
  if (limits.on_send_overflow == SendOverflow::refuse) return total_met(queued - QueueDepth{0, bytes});
  const auto total = total_met(queued);
  const QueueDepth half = endpoint_.shared.totals.send.get() / 2;
  if (total || half.reaches({limits.total_send_batches, limits.total_send_bytes}))
    endpoint_.runtime.evictor->note_excess_output({cursor == nullptr ? 1U : 0U, bytes});
  return connection_.intake.doomed() ? total : std::nullopt;
}

void SendQueue::set_congested(bool congested) noexcept {
  if (std::exchange(congested_, congested) != congested) endpoint_.count_congested(congested);
  leave_fast_path();
}

void SendQueue::note_progress() {
  if (!congested_) return;
  room_check_due_ = true;
  endpoint_.dispatcher.schedule(session_);
}

/// If it has none, note_progress() is called once its backlog has shrunk enough.
bool SendQueue::has_room() {
  connection_.outlet.watched = true;
  endpoint_.shared.totals.send.add({});  // so that progress is either seen below, or sees the watch
  refresh_estimate();
  const QueueDepth queued = queued_estimate();
  if ((queued - QueueDepth{1, 0}).exceeds(writable_depth(endpoint_.shared.limits)) || total_met(queued))
    return false;
  connection_.outlet.watched = false;
  return true;
}

void SendQueue::count_command() { count_submitted(0); }

void SendQueue::count_submitted(std::size_t bytes) {
  submitted_.add({1, bytes});
  endpoint_.count_submitted({1, bytes});
  if (session_.commands() == nullptr) endpoint_.publish_submitted();
}

void SendQueue::seal(bool notify) {
  if (cursor == nullptr && !notify) return;
  const std::size_t size = open_size();
  const SendOptions options{reliability, worth_compressing(size, std::exchange(incompressible, 0))};
  if (cursor != nullptr) packets_sent_.add(endpoint_.cut.items - packets_left);
  if (size != 0) last_size_ = static_cast<std::uint16_t>(std::min<std::size_t>(size, UINT16_MAX));
  const Region batch = std::exchange(open_, {});
  cursor = limit = nullptr;
  has_open_batch_.store(false, std::memory_order_relaxed);

  count_submitted(size);
  if (CommandQueue* commands = session_.commands()) {
    commands->add_batch(connection_, batch, size, options, notify);
  } else {
    connection_.pipeline.send({batch.begin, size}, options, notify);
    endpoint_.arena.release(batch.slab);
  }
}

void SendQueue::drop_open_batch() noexcept {
  endpoint_.arena.release(std::exchange(open_, {}).slab);
  cursor = limit = nullptr;
  has_open_batch_.store(false, std::memory_order_relaxed);
}

bool SendQueue::flush(std::function<void(bool)> done) {
  if (session_.reached(CloseState::requested)) return false;
  const bool notify = static_cast<bool>(done);
  if (notify) flush_callbacks_.push(std::move(done));
  endpoint_.sequencer.run([this, alive = session_.handle(), notify] {
    if (session_.reached(CloseState::queued)) return;
    // A callback is queued work even with no bytes, and cannot be refused once it has been promised.
    if (const std::size_t most = endpoint_.shared.limits.send_batches;
        flush_callbacks_.size() - flushes_done_ > most) {
      return session_.abort({Cause::send_overflow,
                             "unfinished flushes exceed " + NamedLimit{most, "limits.send_batches"}.text()});
    }
    seal(notify);
    endpoint_.submit();
  });
  return true;
}

void SendQueue::note_flushed() {
  ++flushes_done_;
  ++confirmations_seen_;
  endpoint_.dispatcher.schedule(session_);
}

std::size_t SendQueue::due_callbacks() const noexcept {
  return session_.reached(CloseState::ended) ? flush_callbacks_.size() : flushes_done_;
}

void SendQueue::call_flush_callback() {
  const bool sent = flushes_done_ != 0;
  if (sent) --flushes_done_;
  try {
    flush_callbacks_.pop()(sent);
  } catch (...) {
    endpoint_.log_exception("a flush callback", session_);
  }
}

bool SendQueue::deliver_event() {
  if (due_callbacks() != 0) {
    call_flush_callback();
    return true;
  }
  room_check_due_ = false;
  if (session_.reached(CloseState::requested) || !has_room()) return false;
  if (connection_.intake.doomed() || connection_.outlet.peer_gone()) return false;  // its backlog was lost
  set_congested(false);
  const auto* on_writable = endpoint_.writable_handler.get();
  try {
    if (on_writable != nullptr) (*on_writable)(session_.handle());
  } catch (...) {
    endpoint_.log_exception("the writable handler", session_);
  }
  return on_writable != nullptr;
}

// A confirmation may have been on its way when the actors stopped.
void SendQueue::call_last_callbacks() {
  const std::uint64_t confirmed = connection_.outlet.confirmed();
  flushes_done_ += confirmed - std::exchange(confirmations_seen_, confirmed);
  while (!flush_callbacks_.empty()) call_flush_callback();
}

void SendQueue::release() noexcept {
  set_congested(false);
  flush_callbacks_.reset();
}

}  // namespace tickferry::detail
