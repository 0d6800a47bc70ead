// The part of SendQueue that runs the send hooks.
#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

SendResult send_through_hooks(OpenBatch& batch, ByteView packet, bool compressible) {
  return static_cast<SendQueue&>(batch).send_through_hooks(packet, compressible);
}

SendResult finish_hooked_send(OpenBatch& batch, PacketEvent& event, bool compressible) {
  return static_cast<SendQueue&>(batch).finish_hooked_send(event, compressible, true);
}

SendResult resume_hooked_send(OpenBatch& batch, PacketEvent& event, bool compressible) {
  return static_cast<SendQueue&>(batch).finish_hooked_send(event, compressible, false);
}

SendResult fail_hooked_send(OpenBatch& batch) { return static_cast<SendQueue&>(batch).fail_hooked_send(); }

SendResult SendQueue::finish_hooked_send(PacketEvent& event, bool compressible, bool hook_ran) {
  const Sequencer::Turn turn{endpoint_->sequencer, Sequencer::Outermost{}};
  endpoint_->out.hooks.tidy();
  if (!(hook_ran ? check_replacement(event) : call_hooks(event))) return SendResult::closed;
  return pass_on(event, compressible);
}

SendResult SendQueue::fail_hooked_send() {
  const Sequencer::Turn turn{endpoint_->sequencer, Sequencer::Outermost{}};
  close_for_hook();
  return SendResult::closed;
}

[[gnu::flatten]] SendResult SendQueue::send_through_hooks(ByteView packet, bool compressible) {
  if (endpoint_->sequencer.busy()) return send_later(packet, {mode.reliability, compressible, mode.channel});
  const Sequencer::Turn turn{endpoint_->sequencer, Sequencer::Outermost{}};
  PacketEvent event{packet};
  if (!run_hooks(event)) [[unlikely]]
    return SendResult::closed;
  return pass_on(event, compressible);
}

// It has no room any more if a hook has made a call on this connection.
SendResult SendQueue::pass_on(const PacketEvent& event, bool compressible) {
  if (event.cancelled() || event.replaced() || !has_room(event.bytes())) [[unlikely]]
    return append_event(event, {mode.reliability, compressible, mode.channel});
  copy(event.bytes(), compressible);
  return SendResult::queued;
}

// Inside a drain each call is timed, so that a slow drain has all its causes.
[[gnu::flatten]] bool SendQueue::run_hooks(PacketEvent& event) {
  SendGate& own = gate();
  if (own.in_drain || !own.untimed.take(event.bytes().front())) [[unlikely]]
    return time_hooks(event);
  return call_hooks(event);
}

[[gnu::flatten]] bool SendQueue::time_hooks(PacketEvent& event) {
  const Stopwatch& stopwatch = endpoint_->stopwatch;
  const std::uint8_t kind = event.bytes().front();
  const std::uint16_t type = type_of(typing_, event.bytes());
  const Activity::Scope call{endpoint_->meter.send_hook, {Callback::send_hooks, handle->id(), type}};
  const std::uint64_t began = stopwatch.read();
  const bool passed = call_hooks(event);
  const Duration took = stopwatch.to_time(stopwatch.read() - began);
  endpoint_->meter.note(GameWork::send_hooks, handle->id(), type, took);
  endpoint_->meter.send_hooks.record(kind, took);
  return passed;
}

bool SendQueue::call_hooks(PacketEvent& event) {
  try {
    endpoint_->out.hooks.run(*handle, typing_, event);
  } catch (...) {
    close_for_hook();
    return false;
  }
  return !event.replaced() || check_replacement(event);
}

bool SendQueue::check_replacement(const PacketEvent& event) {
  try {
    if (!event.cancelled() && event.bytes().empty())
      throw std::invalid_argument{"the packet was replaced by no bytes"};
    return true;
  } catch (...) {
    close_for_hook();
    return false;
  }
}

void SendQueue::close_for_hook() {
  endpoint_->out.hooks.tidy();
  session_.close_for_throw("a send hook");
}

}  // namespace tickferry::detail
