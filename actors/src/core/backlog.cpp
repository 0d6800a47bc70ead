#include "core/backlog.hpp"

#include <algorithm>
#include <iterator>

#include "support/counters.hpp"
#include "tickferry/detail/batch.hpp"

namespace tickferry::detail {

Fifo<Backlog::Entry>* Backlog::Channel::next() noexcept {
  if (unreliable.empty()) return reliable.empty() ? nullptr : &reliable;
  return reliable.empty() || unreliable.front().order < reliable.front().order ? &unreliable : &reliable;
}

void Backlog::add(OutletCall call, ByteView frame, TimePoint now) {
  if (const auto* write = std::get_if<WriteFrame>(&call)) {
    if (write->channel >= channels_.size()) channels_.resize(write->channel + 1U);
    Channel& channel = channels_[write->channel];
    const bool unreliable = may_be_lost(write->reliability);
    (unreliable ? channel.unreliable : channel.reliable)
        .push({call, ++last_order_, join_command(), Buffer{frame}, now});
    if (unreliable) channel.unreliable_bytes += frame.size();
    ++frames_;
  } else if (const auto* finish = std::get_if<FinishCommand>(&call)) {
    if (commands_.empty() || commands_.back().finish) {
      attempt_(call, {});
    } else {
      commands_.back().finish = *finish;
    }
  } else if (std::holds_alternative<Barrier>(call)) {
    gates_.push({call, ++last_order_, join_command()});
    barriers_.push(last_order_);
  } else {
    gates_.push({call, ++last_order_});
  }
}

Backlog::Commands::iterator Backlog::join_command() {
  if (commands_.empty() || commands_.back().finish) commands_.emplace_back();
  ++commands_.back().entries;
  return std::prev(commands_.end());
}

void Backlog::leave_command(const Entry& entry) {
  if (!entry.command || --(*entry.command)->entries != 0) return;
  const std::optional<FinishCommand> finish = (*entry.command)->finish;
  commands_.erase(*entry.command);
  if (finish) attempt_(*finish, {});
}

void Backlog::remove_front(Channel& channel, Fifo<Entry>& queue) {
  const Entry entry = queue.pop();
  if (&queue == &channel.unreliable) channel.unreliable_bytes -= entry.frame.size();
  --frames_;
  leave_command(entry);
}

void Backlog::note_refusal(OutletCall call) {
  const auto* write = std::get_if<WriteFrame>(&call);
  (write != nullptr ? channels_[write->channel].refused : gate_refused_) = true;
}

void Backlog::clear_refusals() noexcept {
  gate_refused_ = false;
  for (Channel& channel : channels_) channel.refused = false;
}

std::size_t Backlog::drop_stale(TimePoint now, Duration lifetime) {
  constexpr QueueDepth many{64, std::size_t{128} << 10U};
  std::size_t packets = 0;
  for (Channel& channel : channels_) {
    for (Fifo<Entry>& queue = channel.unreliable; !queue.empty(); remove_front(channel, queue)) {
      const bool crowded =
          queue.size() > 1 && QueueDepth{queue.size(), channel.unreliable_bytes}.exceeds(many);
      if (!crowded && now - queue.front().since <= lifetime) break;
      packets += std::get<WriteFrame>(queue.front().call).packets;
    }
  }
  return packets;
}

void Backlog::advance(const Priorities* priorities) {
  for (;;) {
    if (pass_gate()) continue;
    Channel* const channel = next_channel(priorities);
    if (channel == nullptr) return;
    offer_frame(*channel);
  }
}

// Of those that have a frame to offer and the highest priority, the one whose last turn is longest ago.
Backlog::Channel* Backlog::next_channel(const Priorities* priorities) {
  Channel* best = nullptr;
  int highest = 0;
  for (std::size_t step = 1; step <= channels_.size(); ++step) {
    const std::size_t index = step % channels_.size();
    Channel& channel = channels_[index];
    const Fifo<Entry>* const queue = channel.refused ? nullptr : channel.next();
    if (queue == nullptr || (!barriers_.empty() && barriers_.front() < queue->front().order)) continue;
    const int priority = priorities != nullptr ? (*priorities)[index] : 0;
    if (best == nullptr || priority > highest ||
        (priority == highest && channel.last_turn < best->last_turn)) {
      best = &channel;
      highest = priority;
    }
  }
  return best;
}

void Backlog::offer_frame(Channel& channel) {
  Fifo<Entry>& queue = *channel.next();
  channel.refused = !attempt_(queue.front().call, queue.front().frame.view());
  if (channel.refused) return;
  channel.last_turn = ++turns_;
  remove_front(channel, queue);
}

bool Backlog::pass_gate() {
  const auto has_earlier_frame = [this](Channel& channel) {
    const Fifo<Entry>* queue = channel.next();
    return queue != nullptr && queue->front().order < gates_.front().order;
  };
  if (gates_.empty() || gate_refused_ || std::any_of(channels_.begin(), channels_.end(), has_earlier_frame))
    return false;
  gate_refused_ = !attempt_(gates_.front().call, {});
  if (gate_refused_) return false;
  const Entry gate = gates_.pop();
  if (std::holds_alternative<Barrier>(gate.call)) barriers_.pop();
  leave_command(gate);
  return true;
}

}  // namespace tickferry::detail
