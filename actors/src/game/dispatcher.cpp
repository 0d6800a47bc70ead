#include "game/dispatcher.hpp"

#include <utility>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

void Dispatcher::schedule(Session& session) {
  if (std::exchange(session.scheduled_, true)) return;
  turns_.push(&session);
  request_drain();
}

void Dispatcher::schedule_next_drain(Session& session) { next_drain_.push_back(&session); }

void Dispatcher::request_drain() {
  if (!in_drain_ && !std::exchange(drain_requested_, true)) SiteControl::notify(endpoint_.site);
}

void Dispatcher::publish_delivered() noexcept {
  if (unpublished_.items != 0) endpoint_.shared.totals.decoded.subtract(std::exchange(unpublished_, {}));
}

void Dispatcher::collect() {
  if (!endpoint_.report_queue->filled() || std::exchange(collecting_, true)) return;
  endpoint_.report_queue->take(taken_, used_streams_);
  for (Buffer& stream : taken_.streams) streams_.push_back(std::move(stream));
  reports_ += std::exchange(taken_.reports, 0);
  for (const auto& connection : taken_.ready) connection->session.receive_queue().take_transport_events();
  taken_.streams.clear();
  taken_.ready.clear();
  collecting_ = false;
}

inline const Report& Dispatcher::next_report() noexcept {
  // A report's place is known only once the one before it is read, so the processor cannot run ahead unaided.
  constexpr std::size_t lead = 3072;
  if (unread_.empty()) {
    unread_ = streams_[next_stream_++].view();
    prefetch(unread_.data(), std::min(lead, unread_.size()));
  }
  if (unread_.size() > lead + 2 * cache_line_size) prefetch(&unread_[lead], 2 * cache_line_size);
  const Report& report = *reinterpret_cast<const Report*>(unread_.data());
  unread_ = unread_.subspan(report.stride());
  --reports_;
  return report;
}

void Dispatcher::park_current_batch() {
  if (current_batch_.empty()) return;
  ReceiveQueue& queue = receiver_of(*current_report_).session->receive_queue();
  queue.park(std::exchange(current_batch_, {}), current_arrival_, current_report_->size);
}

/// Not while a handler may hold a packet in one of them.
void Dispatcher::retire_streams() {
  const bool last_in_use = !unread_.empty() || !current_batch_.empty();
  const auto end = streams_.begin() + static_cast<std::ptrdiff_t>(next_stream_ - (last_in_use ? 1 : 0));
  std::move(streams_.begin(), end, std::back_inserter(used_streams_));
  streams_.erase(streams_.begin(), end);
  next_stream_ = last_in_use ? 1 : 0;
}

void Dispatcher::absorb_all() {
  collect();
  if (!stream_has_work()) return;
  park_current_batch();
  while (reports_ != 0) {
    const Report& report = next_report();
    receiver_of(report).session->absorb(report, report.payload());
  }
  if (!in_drain_ && !endpoint_.sequencer.busy()) retire_streams();
}

std::size_t Dispatcher::waiting() const noexcept {
  return reports_ + (current_batch_.empty() ? 0 : 1) + turns_.size() + next_drain_.size();
}

std::size_t Dispatcher::begin_drain(TimePoint now, Duration /*budget*/) {
  in_drain_ = true;
  drain_requested_ = false;
  jobs_only_ = endpoint_.mid_packet();
  if (jobs_only_) return waiting();
  drain_began_ = now;
  last_drain_.store(now, std::memory_order_relaxed);
  ++drain_;
  for (Session* session : next_drain_) turns_.push(session);
  next_drain_.clear();
  collect();
  const std::size_t arrived = waiting();
  endpoint_.begin_drain();
  return arrived;
}

bool Dispatcher::has_work() const {
  return !jobs_only_ && (stream_has_work() || !turns_.empty() || endpoint_.next_deadline() <= drain_began_);
}

std::size_t Dispatcher::deliver(std::size_t count) {
  delivering_ = true;
  const std::size_t delivered = deliver_next(count);
  delivering_ = false;
  retired_handlers_.clear();
  return delivered;
}

// Deadlines come last, so that what arrived in time is seen before they pass.
std::size_t Dispatcher::deliver_next(std::size_t count) {
  turns_next_ = !turns_next_;
  if (stream_has_work() && (!turns_next_ || turns_.empty())) return deliver_stream(count);
  if (turns_.empty()) endpoint_.pass_deadlines(drain_began_);
  return serve_turns(count);
}

inline void Dispatcher::deliver_from_current_batch() {
  const Report& report = *current_report_;
  Receiver& receiver = receiver_of(report);
  const ByteView packet = take_packet(current_batch_);
  if (current_batch_.empty()) count_delivered(receiver, report.size);
  if (!endpoint_.receive_hooks.empty())
    return receiver.session->receive_queue().deliver({packet, current_arrival_});
  try {
    (*endpoint_.packet_handler.get())(receiver.handle, {packet, current_arrival_});
  } catch (...) {
    receiver.session->fail_in_handler("the packet handler");
  }
}

std::size_t Dispatcher::deliver_stream(std::size_t count) {
  constexpr std::uint32_t direct_turns = 4;
  // Parking is cheap, and must outrun the turns, or a quiet connection would wait out the backlog before it.
  constexpr std::size_t parked_per_packet = 64;
  std::size_t parked = 0;
  std::size_t delivered = 0;
  for (; count != 0 && stream_has_work(); --count) {
    const bool has_handler = endpoint_.packet_handler.get() != nullptr;
    if (current_batch_.empty()) {
      const Report& report = next_report();
      Receiver& receiver = receiver_of(report);
      const auto* batch = std::get_if<DecodedBatch>(&report.event);
      if (batch == nullptr || !has_handler || receiver.blocked || receiver.has_parked ||
          receiver.count_turn(drain_) > direct_turns) {
        receiver.session->absorb(report, report.payload());
        if (batch != nullptr && ++parked % parked_per_packet != 0) ++count;
        continue;
      }
      current_batch_ = report.payload();
      current_report_ = &report;
      current_arrival_ = batch->arrival;
    } else if (!has_handler || receiver_of(*current_report_).blocked) {
      park_current_batch();
      continue;
    }
    deliver_from_current_batch();
    ++delivered;
  }
  return delivered;
}

std::size_t Dispatcher::serve_turns(std::size_t count) {
  std::size_t delivered = 0;
  for (std::size_t turn = 0; turn < count && delivered < count && !turns_.empty(); ++turn) {
    delivered += turns_.pop()->take_turn(count - delivered, drain_);
  }
  return delivered;
}

DrainSource::Rest Dispatcher::end_drain(TimePoint now) {
  if (jobs_only_) {
    in_drain_ = false;
    return {waiting(), now};  // the report queue was not looked at, so the next drain must
  }
  endpoint_.pass_deadlines(drain_began_);
  retire_streams();
  publish_delivered();
  endpoint_.submit();
  in_drain_ = false;
  last_drain_.store(now, std::memory_order_relaxed);
  left_.set(waiting());
  return {waiting(), endpoint_.revisit(now)};
}

}  // namespace tickferry::detail
