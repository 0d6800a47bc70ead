#include "game/send/send_limits.hpp"

#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

/// Counts the open batch as one item, whether or not it has begun.
QueueDepth SendLimits::estimate(std::size_t open) const noexcept {
  return {submitted_.items.get() - completed_seen_.items + 1,
          submitted_.bytes.get() - completed_seen_.bytes + backlog_seen_ + open};
}

void SendLimits::refresh_estimate() noexcept {
  completed_seen_ = connection_.driver.outlet.completed();
  backlog_seen_ = connection_.driver.intake.backlog();
}

bool SendLimits::far_from_limits(std::size_t bytes) const noexcept {
  const Limits& limits = endpoint_->limits();
  return !congested_ && !estimate(bytes).exceeds({limits.send_batches, limits.high_watermark}) &&
         !large_backlog_.load(std::memory_order_relaxed) && !endpoint_->out.near_total_limit(limits);
}

std::size_t SendLimits::to_watermark() const noexcept {
  // A reload may have lowered it since the last look.
  return congested_ ? 0 : (QueueDepth{0, endpoint_->limits().high_watermark} - estimate(0)).bytes;
}

SendResult SendLimits::admit(std::size_t open, std::size_t bytes) {
  const Limits& limits = endpoint_->limits();
  endpoint_->out.publish_submitted();
  refresh_estimate();
  const QueueDepth queued = estimate(open + bytes);
  auto met = own_limit_met(queued);
  if (!met) met = press_total(queued, {open == 0 ? 1U : 0U, bytes});
  if (met && limits.on_send_overflow == SendOverflow::close) {
    connection_.session.abort({Cause::send_overflow, "unsent data exceeds " + met->text()});
    return SendResult::closed;
  }
  if (!congested_ && (met || queued.bytes > limits.high_watermark || total_met(queued))) {
    set_congested(true);
    note_progress();  // it may have been refused with nothing queued
  }
  if (met) return SendResult::full;
  return congested_ ? SendResult::congested : SendResult::queued;
}

std::optional<NamedLimit> SendLimits::own_limit_met(QueueDepth queued) const {
  const Limits& limits = endpoint_->limits();
  if (queued.bytes > limits.send_bytes) return NamedLimit{limits.send_bytes, "limits.send_bytes"};
  if (queued.items > limits.send_batches) return NamedLimit{limits.send_batches, "limits.send_batches"};
  return std::nullopt;
}

/// The total that is reached `times` over, if `queued` is above an even share of it.
std::optional<NamedLimit> SendLimits::total_met(QueueDepth queued, std::uint64_t times) const {
  const Limits& limits = endpoint_->limits();
  const Totals& totals = endpoint_->shared.totals;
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
std::optional<NamedLimit> SendLimits::press_total(QueueDepth queued, QueueDepth added) {
  const Limits& limits = endpoint_->limits();
  if (const auto overrun = total_met(queued, 2)) return overrun;
  if (limits.on_send_overflow == SendOverflow::refuse) return total_met(queued - QueueDepth{0, added.bytes});
  const auto total = total_met(queued);
  const QueueDepth half = endpoint_->shared.totals.send.get() / 2;
  if (total || half.reaches({limits.total_send_batches, limits.total_send_bytes}))
    endpoint_->runtime.evictor->note_excess_output(added);
  return connection_.driver.intake.doomed() ? total : std::nullopt;
}

void SendLimits::set_congested(bool congested) noexcept {
  if (std::exchange(congested_, congested) != congested)
    congested ? ++endpoint_->out.congested : --endpoint_->out.congested;
  connection_.session.send_queue.leave_fast_path();
}

void SendLimits::leave_endpoint() noexcept {
  if (congested_) --endpoint_->out.congested;
}

void SendLimits::join_endpoint(EndpointState& endpoint) noexcept {
  endpoint_ = &endpoint;
  if (congested_) ++endpoint.out.congested;
}

void SendLimits::note_progress() {
  if (!congested_) return;
  room_check_due_ = true;
  endpoint_->in.schedule(connection_.session);
}

/// If it has none, note_progress() is called once its backlog has shrunk enough.
bool SendLimits::has_room(std::size_t open) {
  connection_.driver.outlet.watched = true;
  endpoint_->shared.totals.send.add({});  // so that progress is either seen below, or sees the watch
  refresh_estimate();
  const QueueDepth queued = estimate(open);
  if ((queued - QueueDepth{1, 0}).exceeds(writable_depth(endpoint_->limits())) || total_met(queued))
    return false;
  connection_.driver.outlet.watched = false;
  return true;
}

bool SendLimits::check_room(std::size_t open) {
  room_check_due_ = false;
  if (connection_.session.reached(Phase::close_requested) || !has_room(open)) return false;
  if (connection_.driver.intake.doomed() || connection_.driver.outlet.peer_gone())
    return false;  // its backlog was lost
  set_congested(false);
  return true;
}

}  // namespace tickferry::detail
