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

void Backlog::clear_refusals() noexcept {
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

void Backlog::advance() {
  // It ends after a whole round in which nothing moved, so the next call starts after the last that did.
  for (std::size_t idle = 0; idle < channels_.size();) {
    if (pass_gate()) {
      idle = 0;
      continue;
    }
    next_turn_ = (next_turn_ + 1) % channels_.size();
    idle = offer_frame(channels_[next_turn_]) ? 0 : idle + 1;
  }
}

bool Backlog::offer_frame(Channel& channel) {
  Fifo<Entry>* const queue = channel.refused ? nullptr : channel.next();
  if (queue == nullptr || (!barriers_.empty() && barriers_.front() < queue->front().order)) return false;
  channel.refused = !attempt_(queue->front().call, queue->front().frame.view());
  if (channel.refused) return false;
  remove_front(channel, *queue);
  return true;
}

bool Backlog::pass_gate() {
  const auto has_earlier_frame = [this](Channel& channel) {
    const Fifo<Entry>* queue = channel.next();
    return queue != nullptr && queue->front().order < gates_.front().order;
  };
  if (gates_.empty() || std::any_of(channels_.begin(), channels_.end(), has_earlier_frame)) return false;
  const Entry gate = gates_.pop();
  if (std::holds_alternative<Barrier>(gate.call)) barriers_.pop();
  attempt_(gate.call, {});
  leave_command(gate);
  return true;
}

}  // namespace tickferry::detail
