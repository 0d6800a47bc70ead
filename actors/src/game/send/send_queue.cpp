#include "game/send/send_queue.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

SendQueue::SendQueue(Session& session, ConnectionState& connection, EndpointState& endpoint,
                     const CodecOptions& codec)
    : typing_{wire_format(codec.format).typing},
      endpoint_{&endpoint},
      session_{session},
      limits_{connection, endpoint} {
  home_gate.store(endpoint.gate.get(), std::memory_order_relaxed);
  // A group may open its first batch.
  mode.shuns_incompressible =
      needs_key(codec) || (connection.traits.encrypted && wire_format(codec.format).secure);
}

void SendQueue::leave_endpoint() noexcept {
  static SendGate nobody;
  limits_.leave_endpoint();
  home_gate.store(&nobody, std::memory_order_relaxed);
}

void SendQueue::join_endpoint(EndpointState& endpoint) noexcept {
  endpoint_ = &endpoint;
  limits_.join_endpoint(endpoint);
  home_gate.store(endpoint.gate.get(), std::memory_order_relaxed);
}

SendResult SendQueue::send(ByteView packet, SendOptions options) {
  endpoint_->out.check(packet, options);
  if (session_.reached(Phase::close_requested)) return SendResult::closed;
  if (endpoint_->sequencer.busy()) return send_later(packet, options);
  const Sequencer::Turn turn{endpoint_->sequencer};
  return send_in_turn(packet, options, nullptr);
}

SendResult SendQueue::send_later(ByteView packet, SendOptions options, std::optional<std::uint64_t> tag) {
  if (framed_size(packet) > endpoint_->limits().max_batch) return SendResult::too_large;
  endpoint_->sequencer.check_depth();
  leave_fast_path();
  session_.in_order([this, bytes = Bytes(packet.begin(), packet.end()), options, tag] {
    // Its sender was told that it is queued, so a refusal now would be a silent gap.
    const SendResult result =
        tag ? track_in_turn(*tag, bytes, options) : send_in_turn(bytes, options, nullptr);
    if (tag && !is_queued(result)) give_up_on(*tag);
    if (result == SendResult::full || result == SendResult::too_large)
      session_.abort({Cause::send_overflow, "a packet sent from a hook met a send limit"});
  });
  return SendResult::queued;
}

SendResult SendQueue::send_in_turn(ByteView packet, SendOptions options,
                                   const std::shared_ptr<SharedBatch>* shared) {
  if (session_.reached(Phase::close_queued)) return SendResult::closed;
  PacketEvent event{packet};
  if (endpoint_->out.hooks.may_want(packet) && !run_hooks(event)) return SendResult::closed;
  if (event.cancelled() || event.replaced()) return append_event(event, options);
  if (shared != nullptr) return append_shared(*shared, options);
  if (!fits(packet, options)) return append(packet, options);
  copy(packet, options.compressible);
  return SendResult::queued;
}

SendResult SendQueue::append_event(const PacketEvent& event, SendOptions options) {
  return event.cancelled() ? SendResult::cancelled : append(event.bytes(), options);
}

SendResult SendQueue::append(ByteView packet, SendOptions options) {
  const std::size_t size = framed_size(packet);
  if (size > endpoint_->limits().max_batch) return SendResult::too_large;
  if (open_size() != 0 &&
      (!suits(options) || packets_left == 0 || open_size() + size > endpoint_->out.cut.bytes)) {
    seal();
  }
  const SendResult result = admit(options.channel, size);
  if (!is_queued(result)) return result;

  if (cursor == nullptr) begin_batch(size);
  reserve(packet.size() + max_overhead);
  mode.change_to(options);
  copy(packet, options.compressible);
  enter_fast_path();
  return result;
}

void SendQueue::begin_batch(std::size_t bytes) {
  constexpr std::size_t slack = 48;
  endpoint_->out.mark_dirty(*this);
  open_ = endpoint_->out.arena.allocate(std::max<std::size_t>(bytes, last_size_ + last_size_ / 4U) + slack);
  limit = cursor = open_.begin;
  packets_left = static_cast<std::uint32_t>(endpoint_->out.cut.items);
  has_open_batch_.store(true, std::memory_order_relaxed);
}

inline void SendQueue::reserve(std::size_t bytes) {
  const std::size_t used = open_size();
  if (used + bytes <= open_.capacity()) return;
  endpoint_->out.arena.grow(open_, used, used + bytes);
  limit = cursor = open_.begin + used;
}

/// The inline path may copy up to the nearest point at which something must be decided.
void SendQueue::enter_fast_path() noexcept {
  limit = cursor;
  gated = reads_log || !endpoint_->out.hooks.empty();
  if (packets_left == 0 || endpoint_->sequencer.has_waiting()) return;
  const std::size_t to_watermark =
      std::max(limits_.to_watermark(mode.channel), promised_to_groups()) - promised_to_groups();
  limit =
      std::max(cursor, open_.begin + std::min({open_.capacity(), endpoint_->out.cut.bytes, to_watermark}));
}

std::size_t SendQueue::promised_to_groups() const noexcept {
  return reads_log ? endpoint_->out.group_log.capacity() : 0;
}

bool SendQueue::has_margin(std::size_t bytes) noexcept {
  if (limits_.far_from_limits(open_size() + bytes)) return true;
  limits_.refresh_estimate();
  return limits_.far_from_limits(open_size() + bytes);
}

// With room below the watermark for a whole log, no group's send needs to look at this connection's limits.
bool SendQueue::read_log() {
  if (reads_log) return true;
  if (endpoint_->shared.stopping.load(std::memory_order_relaxed) ||
      !has_margin(endpoint_->out.group_log.capacity())) {
    return false;
  }
  if (cursor == nullptr) begin_batch(0);
  reads_log = true;
  log_seen = gate().log_position;
  enter_fast_path();
  return true;
}

SendResult SendQueue::append_shared(const std::shared_ptr<SharedBatch>& batch, SendOptions options) {
  const ByteView bytes = batch->batch.view();
  if (bytes.size() > endpoint_->limits().max_batch) return SendResult::too_large;
  seal();
  const SendResult result = admit(options.channel, bytes.size());
  if (!is_queued(result)) return result;
  packets_sent_.add(1);
  session_.connection.driver.outlet.channel_load.submit(options.channel, bytes.size());
  count_submitted(bytes.size());
  session_.port.send(batch, options);
  return result;
}

SendResult SendQueue::admit(std::uint8_t on_channel, std::size_t bytes) {
  if (session_.reached(Phase::close_queued)) return SendResult::closed;
  if (endpoint_->shared.stopping.load(std::memory_order_relaxed)) {
    if (reads_log) seal();  // no later packet, its own or a group's, may follow the one that is refused
    leave_fast_path();
    return SendResult::closed;
  }
  if (has_margin(bytes + promised_to_groups())) return SendResult::queued;
  if (!reads_log) return limits_.admit(on_channel, open_size(), bytes);
  seal();  // only then is it known what its groups have sent it
  return admit(on_channel, bytes);
}

void SendQueue::count_submitted(std::size_t bytes) {
  limits_.count_submitted(bytes);
  endpoint_->out.count_submitted({1, bytes});
  if (session_.port.here() != nullptr) endpoint_->out.publish_submitted();
}

void SendQueue::seal(Sealed how) {
  const bool notify = how == Sealed::notifying;
  if (cursor == nullptr && !notify) return;
  std::size_t bytes = open_size() - std::exchange(markers, 0) * marker_size;
  Command batch{
      .options = {mode.reliability, worth_compressing(bytes, std::exchange(incompressible, 0)), mode.channel},
      .kind = reads_log ? Command::Kind::mixed_batch : Command::Kind::batch,
      .only_small = std::exchange(only_small, true),
      .notify = notify,
      .tracked = how == Sealed::tracked};
  if (cursor != nullptr) {
    if (mode.channel != 0) session_.connection.driver.outlet.channel_load.submit(mode.channel, bytes);
    QueueDepth all{endpoint_->out.cut.items - packets_left, bytes};
    if (std::exchange(reads_log, false)) all = end_mixed_batch(all);
    packets_sent_.add(all.items);
    bytes = all.bytes;
    batch.bytes = open_.begin;
    batch.size_or_index = static_cast<std::uint32_t>(open_size());
    last_size_ = static_cast<std::uint16_t>(std::min<std::size_t>(open_size(), UINT16_MAX));
  }
  Slab* const slab = std::exchange(open_, {}).slab;
  cursor = limit = nullptr;
  has_open_batch_.store(false, std::memory_order_relaxed);

  count_submitted(bytes);
  // A loop would have been told by now, and would send no more.
  if (session_.port.here() != nullptr && endpoint_->shared.stopping && !endpoint_->leads_shutdown)
      [[unlikely]]
    session_.command({.kind = Control::Kind::shut_down, .reason = {Cause::shutdown}});
  session_.port.send(batch, endpoint_->out.arena, slab,
                     batch.kind == Command::Kind::mixed_batch ? endpoint_->out.group_log.slab() : nullptr);
}

QueueDepth SendQueue::end_mixed_batch(QueueDepth own) {
  const std::size_t runs = session_.memberships.runs.size();
  reserve(runs * sizeof(LogRun) + sizeof(MixedBatchEnd));
  for (const Memberships::Run& run : session_.memberships.runs) {
    if (run.channel != 0) session_.connection.driver.outlet.channel_load.submit(run.channel, run.bytes());
  }
  const QueueDepth all = own + session_.memberships.end_runs(cursor);
  store_at(cursor, MixedBatchEnd{endpoint_->out.group_log.bytes(), runs, all});
  cursor += sizeof(MixedBatchEnd);
  return all;
}

void SendQueue::drop_open_batch() noexcept {
  endpoint_->out.arena.release(std::exchange(open_, {}).slab);
  cursor = limit = nullptr;
  markers = 0;
  reads_log = false;
  has_open_batch_.store(false, std::memory_order_relaxed);
}

bool SendQueue::flush(std::function<void(bool)> done) {
  if (session_.reached(Phase::close_requested)) return false;
  const bool notify = static_cast<bool>(done);
  if (notify) session_.flushes.waiting.push(std::move(done));
  session_.in_order([this, notify] {
    if (session_.reached(Phase::close_queued)) return;
    // A callback is queued work even with no bytes, and cannot be refused once it has been promised.
    if (const std::size_t most = endpoint_->limits().send_batches;
        session_.flushes.waiting.size() - session_.flushes.done > most) {
      return session_.abort({Cause::send_overflow,
                             "unfinished flushes exceed " + NamedLimit{most, "limits.send_batches"}.text()});
    }
    seal(notify ? Sealed::notifying : Sealed::plain);
    endpoint_->out.submit();
  });
  return true;
}

std::size_t SendQueue::backlog(std::uint8_t of_channel) const noexcept {
  if (session_.reached(Phase::ended)) return 0;
  std::size_t open = of_channel == mode.channel ? open_size() - markers * marker_size : 0;
  for (const Memberships::Run& run : session_.memberships.runs) {
    if (reads_log && run.channel == of_channel) open += run.bytes();
  }
  return open + session_.connection.backlog(of_channel);
}

void SendQueue::set_priority(std::uint8_t of_channel, int priority) {
  if (session_.reached(Phase::close_requested)) return;
  leave_fast_path();
  session_.in_order([this, of_channel, priority] {
    if (session_.reached(Phase::close_queued)) return;
    seal();
    session_.counted_command(
        {.kind = Control::Kind::prioritize, .channel = of_channel, .priority = priority});
    endpoint_->out.submit();
  });
}

void SendQueue::note_flushed() {
  ++session_.flushes.done;
  ++session_.flushes.confirmations_seen;
  endpoint_->in.schedule(session_);
}

std::size_t SendQueue::due_callbacks() const noexcept {
  return session_.reached(Phase::ended) ? session_.flushes.waiting.size() : session_.flushes.done;
}

void SendQueue::call_flush_callback() {
  const bool sent = session_.flushes.done != 0;
  if (sent) --session_.flushes.done;
  try {
    session_.flushes.waiting.pop()(sent);
  } catch (...) {
    session_.log_throw("a flush callback");
  }
}

bool SendQueue::deliver_event() {
  const Callback callback = due_callbacks() != 0 ? Callback::on_flushed
                            : has_verdict()      ? Callback::on_receipt
                                                 : Callback::on_writable;
  const auto call = session_.enter(callback);
  if (callback == Callback::on_flushed) {
    call_flush_callback();
    return true;
  }
  if (callback == Callback::on_receipt) return deliver_verdict();
  if (!limits_.check_room(open_size())) return false;
  const auto* on_writable = endpoint_->in.writable_handler.get();
  try {
    if (on_writable != nullptr) (*on_writable)(session_.handle());
  } catch (...) {
    session_.log_throw("the writable handler");
  }
  return on_writable != nullptr;
}

// A confirmation may have been on its way when the actors stopped.
void SendQueue::call_last_callbacks() {
  const std::uint64_t confirmed = session_.connection.driver.outlet.confirmed();
  session_.flushes.done += confirmed - std::exchange(session_.flushes.confirmations_seen, confirmed);
  while (!session_.flushes.waiting.empty()) call_flush_callback();
}

void SendQueue::release() noexcept {
  limits_.set_congested(0);
  session_.receipts.reset();
  session_.memberships = {};
  session_.flushes.waiting.reset();
}

}  // namespace tickferry::detail
