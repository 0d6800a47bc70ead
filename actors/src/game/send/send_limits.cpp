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
  return congested_ == 0 && !estimate(bytes).exceeds({limits.send_batches, limits.high_watermark}) &&
         !large_backlog_.load(std::memory_order_relaxed) && !endpoint_->out.near_total_limit(limits);
}

// A reload may have lowered it since the last look. Both the refresh and the exact answer wait for a loop's
// cache lines, but after a refresh the next batches need neither.
std::size_t SendLimits::to_watermark(std::uint8_t channel) noexcept {
  const std::size_t high = endpoint_->limits().high_watermark;
  if (estimate(0).bytes > high / 2) refresh_estimate();
  const std::size_t whole = estimate(0).bytes;
  return congested_ == 0 && whole <= high / 2 ? high - whole : exactly_to_watermark(channel);
}

std::size_t SendLimits::exactly_to_watermark(std::uint8_t channel) const noexcept {
  if ((congested_ & set_of(channel)) != 0) return 0;
  const Limits& limits = endpoint_->limits();
  return std::min((QueueDepth{0, limits.high_watermark} - QueueDepth{0, connection_.backlog(channel)}).bytes,
                  (QueueDepth{0, limits.send_bytes} - estimate(0)).bytes);
}

SendResult SendLimits::admit(std::uint8_t channel, std::size_t open, std::size_t bytes) {
  endpoint_->out.publish_submitted();
  refresh_estimate();
  const QueueDepth queued = estimate(open + bytes);
  auto met = own_limit_met(queued);
  if (!met) met = press_total(queued, {open == 0 ? 1U : 0U, bytes});
  if (met) return overflow(channel, "unsent data exceeds ", *met);
  if (connection_.backlog(channel) + open + bytes > endpoint_->limits().high_watermark || total_met(queued))
    congest(channel);
  return (congested_ & set_of(channel)) != 0 ? SendResult::congested : SendResult::queued;
}

SendResult SendLimits::overflow(std::uint8_t channel, const char* complaint, NamedLimit limit) {
  if (endpoint_->limits().on_send_overflow == SendOverflow::close) {
    connection_.session.abort({Cause::send_overflow, complaint + limit.text()});
    return SendResult::closed;
  }
  refused_ = true;
  congest(channel);
  return SendResult::full;
}

void SendLimits::congest(std::uint8_t channel) {
  if ((congested_ & set_of(channel)) != 0) return;
  set_congested(congested_ | set_of(channel));
  note_progress();  // it may have been refused with nothing queued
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

void SendLimits::set_congested(ChannelSet channels) noexcept {
  if ((std::exchange(congested_, channels) == 0) != (channels == 0))
    channels != 0 ? ++endpoint_->out.congested : --endpoint_->out.congested;
  connection_.session.send_queue.leave_fast_path();
}

void SendLimits::leave_endpoint() noexcept {
  if (congested_ != 0) --endpoint_->out.congested;
}

void SendLimits::join_endpoint(EndpointState& endpoint) noexcept {
  endpoint_ = &endpoint;
  if (congested_ != 0) ++endpoint.out.congested;
}

void SendLimits::note_progress() {
  if (congested_ == 0) return;
  room_check_due_ = true;
  endpoint_->in.schedule(connection_.session);
}

/// So far within them that the send which they refused would now pass, whatever its size.
bool SendLimits::is_well_within_limits(QueueDepth queued) const {
  const Limits& limits = endpoint_->limits();
  const std::size_t spare = std::min(limits.send_bytes, std::max(limits.send_bytes / 2, limits.max_batch));
  const QueueDepth most{limits.send_batches / 2, std::max(limits.low_watermark, limits.send_bytes - spare)};
  const Receipts* const receipts = connection_.session.receipts.get();
  return !(queued - QueueDepth{1, 0}).exceeds(most) &&
         (receipts == nullptr || receipts->outstanding() <= most.items);
}

/// For the other congested ones, note_progress() is called once a backlog has shrunk enough.
ChannelSet SendLimits::channels_with_room(std::size_t open) {
  connection_.driver.outlet.watched = congested_;
  endpoint_->shared.totals.send.add({});  // so that progress is either seen below, or sees the watch
  refresh_estimate();
  const QueueDepth queued = estimate(open);
  if (total_met(queued) || (refused_ && !is_well_within_limits(queued))) return 0;
  refused_ = false;
  ChannelSet roomy = 0;
  for (std::uint8_t channel = 0; channel < max_channels; ++channel) {
    if ((congested_ & set_of(channel)) != 0 &&
        connection_.session.send_queue.backlog(channel) <= endpoint_->limits().low_watermark) {
      roomy |= set_of(channel);
    }
  }
  connection_.driver.outlet.watched &= ~roomy;
  return roomy;
}

bool SendLimits::check_room(std::size_t open) {
  room_check_due_ = false;
  const ChannelSet roomy = connection_.session.reached(Phase::close_requested) ? 0 : channels_with_room(open);
  if (roomy == 0) return false;
  if (connection_.driver.intake.doomed() || connection_.driver.outlet.peer_gone())
    return false;  // its backlog was lost
  set_congested(congested_ & ~roomy);
  return true;
}

}  // namespace tickferry::detail
