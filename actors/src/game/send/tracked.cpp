// The part of SendQueue that sends tracked packets, and delivers their verdicts.
#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

SendResult SendQueue::send_tracked(std::uint64_t tag, ByteView packet, SendOptions options) {
  endpoint_->out.check(packet, options);
  if (session_.reached(Phase::close_requested)) return SendResult::closed;
  if (!session_.receipts) session_.receipts = std::make_unique<Receipts>();
  if (endpoint_->sequencer.busy()) return send_later(packet, options, tag);
  const Sequencer::Turn turn{endpoint_->sequencer};
  return track_in_turn(tag, packet, options);
}

SendResult SendQueue::track_in_turn(std::uint64_t tag, ByteView packet, SendOptions options) {
  if (session_.reached(Phase::close_queued)) return SendResult::closed;
  if (const std::size_t most = endpoint_->limits().send_batches; session_.receipts->outstanding() >= most) {
    return limits_.overflow(options.channel, "packets without a verdict exceed ",
                            {most, "limits.send_batches"});
  }
  PacketEvent event{packet};
  if (endpoint_->out.hooks.may_want(packet) && !run_hooks(event)) return SendResult::closed;
  if (event.cancelled()) return SendResult::cancelled;
  seal();
  const SendResult result = append(event.bytes(), options);
  if (!is_queued(result)) return result;

  const ConnectionState& connection = session_.connection;
  if (connection.driver.outlet.has_receipts()) {
    session_.receipts->await(tag);
    seal(Sealed::tracked);
    return result;
  }
  seal();
  give_up_on(tag);
  if (std::atomic<bool>& told = endpoint_->shared.told_no_receipts; !told && !told.exchange(true)) {
    connection.log(
        LogLevel::warning,
        ": its transport has no receipts, so every verdict on send_tracked() is false; use quic://");
  }
  return result;
}

void SendQueue::give_up_on(std::uint64_t tag) {
  session_.receipts->give_up(tag);
  endpoint_->in.schedule(session_);
}

void SendQueue::note_verdict(Verdict verdict) {
  if (!session_.receipts) return;
  session_.receipts->settle(verdict.number(), verdict.arrived());
  endpoint_->in.schedule(session_);
}

bool SendQueue::has_verdict() const noexcept { return session_.receipts && session_.receipts->has_due(); }

// The handler may move the connection, so nothing follows it.
bool SendQueue::deliver_verdict() {
  const Receipts::Due due = session_.receipts->take_due();
  limits_.note_receipt();
  const auto* on_receipt = endpoint_->in.receipt_handler.get();
  try {
    if (on_receipt != nullptr) (*on_receipt)(session_.handle(), due.tag, due.arrived);
  } catch (...) {
    session_.log_throw("the receipt handler");
  }
  return on_receipt != nullptr;
}

}  // namespace tickferry::detail
