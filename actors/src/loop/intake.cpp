#include "loop/intake.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {

void Intake::follow_limits() {
  const std::uint32_t version = context_.shared.limits.version();
  if (std::exchange(limits_seen_, version) != version) limits_ = context_.shared.limits.get();
}

// The defaults are meant for players. A client that loads a level must keep what its server sends meanwhile.
std::size_t Intake::for_side(std::size_t Limits::*setting) const noexcept {
  constexpr std::size_t client_factor = 8;
  const std::size_t value = (*limits_).*setting;
  return context_.side == Side::client && value == Limits{}.*setting ? client_factor * value : value;
}

std::optional<NamedLimit> Intake::limit_met(QueueDepth depth) const {
  const Limits& limits = *limits_;
  const QueueDepth own = queued() + depth;
  if (handshake_ && own.bytes > limits.handshake_receive_bytes) {
    return NamedLimit{limits.handshake_receive_bytes, "limits.handshake_receive_bytes"};
  }
  if (handshake_ && own.items > limits.handshake_receive_frames) {
    return NamedLimit{limits.handshake_receive_frames, "limits.handshake_receive_frames"};
  }
  if (const std::size_t most = for_side(&Limits::receive_bytes); own.bytes > most)
    return NamedLimit{most, "limits.receive_bytes"};
  if (const std::size_t most = for_side(&Limits::receive_frames); own.items > most)
    return NamedLimit{most, "limits.receive_frames"};
  // Up to twice a total, room is made by closing those that hold the most, and not whoever sends next.
  return total_met(depth, pauses() ? 1 : 2);
}

/// The total that would be exceeded `times` over, if this connection would also be above its share of it.
std::optional<NamedLimit> Intake::total_met(QueueDepth depth, std::uint64_t times) const {
  const Limits& limits = *limits_;
  const Totals& totals = context_.shared.totals;
  const QueueDepth own = queued() + depth;
  const QueueDepth limit{limits.total_receive_frames, limits.total_receive_bytes};
  const QueueDepth total = (totals.receive.get() + depth) / times;
  if (total.bytes > limit.bytes && own.bytes > totals.share_of(limit).bytes) {
    return NamedLimit{limit.bytes, "limits.total_receive_bytes"};
  }
  if (total.items > limit.items && own.items > totals.share_of(limit).items) {
    return NamedLimit{limit.items, "limits.total_receive_frames"};
  }
  return std::nullopt;
}

bool Intake::must_evict() const {
  const Limits& limits = *limits_;
  const QueueDepth limit{limits.total_receive_frames, limits.total_receive_bytes};
  const QueueDepth total = context_.shared.totals.receive.get();
  return total.exceeds(limit) && ((total / 2).exceeds(limit) || (!may_pause() && total_met({}, 1)));
}

bool Intake::may_pause() const {
  return limits_->on_receive_overflow == ReceiveOverflow::pause &&
         (context_.traits.can_pause || context_.traits.polled);
}

// With nothing queued, nothing would ever make room, so a frame that does not fit then cannot wait.
bool Intake::pauses() const { return may_pause() && queued().items != 0; }

// Half of the room is kept for the frames that cannot be dropped.
bool Intake::sheds(ByteView frame, bool unreliable) {
  if (!unreliable && !(context_.may_be_lost != nullptr && context_.may_be_lost(frame))) return false;
  const QueueDepth depth{1, frame.size()};
  if (!limit_met(queued() + depth) && !total_met(depth, 1)) return false;
  dropped_.add(1);
  return true;
}

FeedResult Intake::feed_on(std::uint8_t channel, ByteView frame, Reliability reliability) {
  prefetch(this, sizeof *this);
  Lock lock{mutex_};
  if (stopped_) return FeedResult::closed;
  follow_limits();
  if (sheds(frame, may_be_lost(reliability))) return FeedResult::accepted;
  const TimePoint now = context_.shared.now();
  if (context_.traits.can_pause && pauses() && (paused_ || limit_met({1, frame.size()}))) {
    paused_ = true;
    lagging_since_ = lagging_since_.value_or(now);
    return FeedResult::paused;
  }
  return admit(lock, frame, channel, lagging_since_.value_or(now), now);
}

bool Intake::offer(std::uint8_t channel, ByteView frame) {
  Lock lock{mutex_};
  if (stopped_ || unwanted_) return false;
  follow_limits();
  if (sheds(frame, true)) return false;
  const TimePoint now = context_.shared.now();
  return admit(lock, frame, channel, lagging_since_.value_or(now), now) == FeedResult::accepted;
}

bool Intake::wants_frame() {
  const Lock lock{mutex_};
  if (stopped_) return false;
  follow_limits();
  return !(pauses() && limit_met({1, 1}));
}

FeedResult Intake::feed_polled(ByteView frame, TimePoint earliest, TimePoint arrival) {
  Lock lock{mutex_};
  if (stopped_) return FeedResult::closed;
  follow_limits();
  return sheds(frame, false) ? FeedResult::accepted : admit(lock, frame, 0, earliest, arrival);
}

FeedResult Intake::admit(Lock& lock, ByteView bytes, std::uint8_t channel, TimePoint earliest,
                         TimePoint arrival) {
  const QueueDepth depth{1, bytes.size()};
  // A polled frame cannot be put back, so a connection that pauses may overshoot by that one.
  if (const auto limit = limit_met(depth); limit && !(context_.traits.polled && pauses())) {
    end_now(lock, {Cause::receive_overflow, "undecoded frames exceed " + limit->text()});
    return FeedResult::closed;
  }
  if (!actor_)
    heard_.store(context_.shared.clock == nullptr ? arrival : read_clock(nullptr), std::memory_order_relaxed);
  Frame frame{std::move(spare_), arrival, earliest, channel};
  frame.bytes.append(bytes);
  set_queued(queued() + depth);
  context_.shared.totals.receive.add(depth);
  const bool in_excess = must_evict();
  const void* const copy = frame.bytes.data();
  waiting_.push(std::move(frame));
  announce(lock, copy);
  if (!in_excess) return FeedResult::accepted;
  if (lock) lock.unlock();
  listener_.on_excess_input(depth);
  return doomed() ? FeedResult::closed : FeedResult::accepted;
}

void Intake::closed() { fail({Cause::remote_close}); }
void Intake::failed(std::string_view what) { fail({Cause::transport_error, std::string{what}}); }
void Intake::ended(const CloseReason& reason) { fail({reason.cause, printable(reason.detail), reason.code}); }

void Intake::fail(CloseReason reason) {
  Lock lock{mutex_};
  backlog_final_ = true;
  listener_.on_peer_gone();
  if (std::exchange(ended_, true)) return;
  stopped_ = true;
  end_ = std::make_unique<End>(End{std::move(reason), false});
  announce(lock);
}

void Intake::evict(CloseReason reason) {
  Lock lock{mutex_};
  end_now(lock, std::move(reason));
}

void Intake::end_now(Lock& lock, CloseReason reason) {
  if (doomed_.exchange(true)) return;
  stopped_ = ended_ = true;
  end_ = std::make_unique<End>(End{std::move(reason), true});
  announce(lock);
}

void Intake::writable() {
  Lock lock{mutex_};
  if (shut_) return;
  writable_ = true;
  announce(lock);
}

void Intake::set_backlog(std::size_t bytes) {
  const Lock lock{mutex_};
  if (!backlog_final_) unacknowledged_.set(bytes);
  if (shut_) return;
  follow_limits();
  const std::size_t before = backlog_.get();
  backlog_.set(bytes);
  context_.shared.totals.send.add({0, bytes - before});
  const bool large = bytes > limits_->low_watermark;
  if (std::exchange(large_backlog_, large) != large) listener_.on_large_backlog(large);
  if (bytes < before) listener_.on_send_progress();
}

void Intake::set_quality(double rtt_seconds, double loss) {
  const auto at_most = [](double most, double value) {
    return value > 0 ? std::min(value, most) : 0;
  };  // 0 for NaN
  rtt_microseconds_.store(static_cast<std::uint32_t>(std::llround(at_most(3600, rtt_seconds) * 1e6)),
                          std::memory_order_relaxed);
  loss_.store(static_cast<float>(at_most(1, loss)), std::memory_order_relaxed);
}

void Intake::set_unsent(std::uint8_t channel, std::size_t bytes) {
  const Lock lock{mutex_};
  if (shut_ || !actor_ || channel >= max_channels) return;
  if (bytes < actor_->unsent[channel].exchange(bytes)) listener_.on_send_progress();
}

void Intake::set_link(const Link& link) {
  send_rate_.set(link.send_rate);
  sent_bytes_.set(link.sent_bytes);
  if (link.heard != TimePoint{}) heard_.store(link.heard, std::memory_order_relaxed);
}

void Intake::count_stale(std::size_t packets) {
  const Lock lock{mutex_};
  stale_packets_.add(packets);
  if (!shut_) context_.shared.totals.stale_packets += packets;
}

void Intake::give_receipt(ReceiptNumber number, bool arrived) {
  Lock lock{mutex_};
  if (shut_ || !actor_) return;
  actor_->verdicts.push({number, arrived});
  announce(lock);
}

std::optional<Verdict> Intake::take_verdict() {
  const Lock lock{mutex_};
  return actor_->verdicts.empty() ? std::nullopt : std::optional{actor_->verdicts.pop()};
}

// With a mailbox, an announcement never reaches the host.
bool Intake::request_work() {
  Lock lock{mutex_};
  if (mailbox_ == nullptr || !actor_ || actor_->work_refused) return false;
  actor_->work_requested = true;
  announce(lock);
  return true;
}

void Intake::begin_work() {
  const Lock lock{mutex_};
  actor_->work_requested = false;
  announced_ = true;
}

void Intake::refuse_work() {
  const Lock lock{mutex_};
  actor_->work_refused = true;
}

void Intake::announce(Lock& lock, const void* frame) {
  if (std::exchange(announced_, true)) return;
  if (mailbox_ != nullptr) return mailbox_->poke(frame);
  lock.unlock();
  listener_.on_input();
}

bool Intake::take_events(std::optional<Frame>& frame, std::unique_ptr<const End>& end) {
  const Lock lock{mutex_};
  if (!frame && !waiting_.empty()) frame = waiting_.pop();
  if (end_) end = std::move(end_);
  announced_ = false;
  return std::exchange(writable_, false);
}

void Intake::attach(ConnectionMailbox& mailbox) {
  const Lock lock{mutex_};
  if (shut_) return;
  mailbox_ = &mailbox;
}

bool Intake::advance(std::optional<Frame>& frame, std::size_t freed) {
  constexpr std::size_t keep = 1024;
  const QueueDepth depth{1, freed};
  Buffer used = frame ? std::move(frame->bytes) : Buffer{};
  used.clear_and_trim(keep);
  frame.reset();
  const Lock lock{mutex_};
  if (shut_) return false;
  if (!waiting_.empty()) frame = waiting_.pop();
  set_queued(queued() - depth);
  context_.shared.totals.receive.subtract(depth);
  if (spare_.capacity() == 0) spare_ = std::move(used);
  if (!paused_ && queued().items == 0) lagging_since_.reset();
  // Resuming at half the limit keeps a flood from pausing again at every frame.
  if (!paused_) return false;
  follow_limits();
  if (queued().items != 0 && limit_met(queued())) return false;
  paused_ = false;
  return true;
}

void Intake::add_footprint(Footprint& footprint) {
  const Lock lock{mutex_};
  footprint.add(this, sizeof *this);
  footprint.add(waiting_.storage(), sizeof(Frame));
}

void Intake::stop_input(std::optional<Frame>& frame) {
  const Lock lock{mutex_};
  stopped_ = true;
  if (!frame && !waiting_.empty()) frame = waiting_.pop();
}

void Intake::shut() {
  const Lock lock{mutex_};
  if (std::exchange(shut_, true)) return;
  stopped_ = ended_ = true;
  doomed_ = true;
  mailbox_ = nullptr;
  waiting_.reset();
  spare_ = Buffer{};
  context_.shared.totals.receive.subtract(queued());
  context_.shared.totals.send.subtract({0, backlog_.get()});
  set_queued({});
  backlog_.set(0);
}

void Intake::set_queued(QueueDepth depth) noexcept {
  queued_frames_.set(depth.items);
  queued_bytes_.set(depth.bytes);
}

}  // namespace tickferry::detail
