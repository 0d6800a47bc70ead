#include "game/send/outbound.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

Outbound::Outbound(EndpointState& endpoint, std::size_t site_number)
    : cut{cut_of(endpoint.limits())},
      group_log{arena, endpoint.gate->log_position, endpoint.limits()},
      hooks{endpoint.gate->hooks, endpoint.site},
      endpoint_{endpoint} {
  while (command_queues.size() < endpoint.runtime.loops.size())
    command_queues.push_back(std::make_unique<CommandQueue>(site_number, arena, endpoint.shared.clock));
}

void Outbound::check(ByteView packet, SendOptions options) const {
  if (packet.empty()) throw std::invalid_argument{"a packet has at least one byte"};
  check(options.channel);
}

void Outbound::check(std::uint8_t channel) const {
  if (const std::size_t channels = endpoint_.limits().channels; channel >= channels) [[unlikely]] {
    throw std::invalid_argument{
        fmt::format("channel {} is not below limits.channels = {}", channel, channels)};
  }
}

std::size_t Outbound::fan_out(std::span<SendQueue* const> recipients, ByteView packet, SendOptions options,
                              std::size_t share_from, const SendQueue* skipped) {
  recipients_.assign(recipients.begin(), recipients.end());
  if (skipped != nullptr) std::erase(recipients_, skipped);
  for (SendQueue* queue : recipients_) {
    if (!queue->gated) queue->leave_fast_path();  // or a transport on this thread could send ahead of it
  }
  std::shared_ptr<SharedBatch> batch;
  if (packet.size() >= share_from && recipients_.size() > 1) {
    batch = std::make_shared<SharedBatch>();
    write_packet(batch->batch.extend(framed_size(packet)), packet);
  }
  std::size_t queued = 0;
  for (SendQueue* queue : recipients_)
    queued += is_queued(queue->send_in_turn(packet, options, batch ? &batch : nullptr)) ? 1U : 0U;
  return queued;
}

std::size_t Outbound::broadcast(std::span<const Connection> recipients, ByteView packet,
                                SendOptions options) {
  check(packet, options);
  // A recipient of another game thread refuses the whole call.
  for (const Connection& recipient : recipients) Session::of(recipient, "broadcast");
  const std::size_t share_from = endpoint_.limits().broadcast_threshold;
  const bool one_by_one =
      endpoint_.sequencer.busy() || (packet.size() < share_from && !hooks.may_want(packet));

  // Settled first, because a hook may change the list, or close a recipient that this call has already named.
  std::vector<SendQueue*> own;
  std::size_t queued = 0;
  for (const Connection& recipient : recipients) {
    Session* session = one_by_one ? nullptr : Session::of(recipient, "broadcast");
    if (session != nullptr && session->is_at(endpoint_) && !session->reached(Phase::close_requested)) {
      own.push_back(&session->send_queue);
    } else {
      queued += is_queued(recipient.send(packet, options)) ? 1U : 0U;
    }
  }
  if (own.empty()) return queued;
  const Sequencer::Turn turn{endpoint_.sequencer};
  return queued + fan_out(own, packet, options, share_from);
}

HookId Outbound::add_hook(const std::optional<TypeSet>& types, Hook hook, const Owner* owner) {
  const HookId id = hooks.add(types, std::move(hook), owner);
  for (SendQueue* queue : dirty_) queue->leave_fast_path();  // no send may pass the hook inline
  return id;
}

void Outbound::mark_dirty(SendQueue& queue) {
  if (queue.dirty_index() != SendQueue::not_dirty) return;
  if (dirty_.empty()) {
    for (const auto& commands : command_queues) commands->reclaim();
  }
  queue.dirty_index() = static_cast<std::uint32_t>(dirty_.size());
  dirty_.push_back(&queue);
  // A game tends to visit its connections in the same order every tick.
  if (const std::size_t next = dirty_.size() + 5; next < last_dirty_.size())
    prefetch(last_dirty_[next], SendQueue::hot_bytes + (group_log.bytes() != nullptr ? cache_line_size : 0));
}

void Outbound::forget(SendQueue& queue) noexcept {
  if (queue.dirty_index() == SendQueue::not_dirty) return;
  (dirty_[queue.dirty_index()] = dirty_.back())->dirty_index() = queue.dirty_index();
  dirty_.pop_back();
  queue.dirty_index() = SendQueue::not_dirty;
}

void Outbound::seal_all() {
  for (std::size_t index = 0; index < dirty_.size(); ++index) {
    constexpr std::size_t ahead = 8;
    if (index + ahead < dirty_.size()) prefetch(dirty_[index + ahead], SendQueue::hot_bytes);
    dirty_[index]->dirty_index() = SendQueue::not_dirty;
    dirty_[index]->seal();
  }
  last_dirty_.swap(dirty_);
  dirty_.clear();
}

std::size_t Outbound::flush() {
  seal_all();
  group_log.end_tick();
  submit();
  return last_dirty_.size();
}

void Outbound::follow_limits() {
  seal_all();
  cut = cut_of(endpoint_.limits());
  group_log.set_limits(endpoint_.limits());
}

void Outbound::renew_group_log() {
  for (SendQueue* queue : dirty_) {
    if (queue->reads_log) queue->seal();
  }
  group_log.renew();
}

void Outbound::submit() {
  publish_submitted();
  for (const auto& commands : command_queues) commands->submit();
}

void Outbound::publish_submitted() noexcept {
  SharedDepth& total = endpoint_.shared.totals.send;
  if (unpublished_.items != 0) total.add(std::exchange(unpublished_, {}));
  total_seen_ = total.get();
}

}  // namespace tickferry::detail
