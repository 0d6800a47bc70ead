#include "loop/outlet.hpp"

#include <utility>

#include "core/pipeline.hpp"
#include "loop/mixed_batch.hpp"

namespace tickferry::detail {

void Outlet::perform(OutletCall call, ByteView frame) {
  if (closed()) return;
  if (const auto* end = std::get_if<Abandon>(&call)) return abandon(end->cause);
  auto* const write = std::get_if<WriteFrame>(&call);
  if (write != nullptr && !channels_apart_) write->channel = 0;
  if (std::holds_alternative<Barrier>(call)) channels_apart_ = true;
  try {
    if (std::holds_alternative<ResumeReads>(call)) return transport_->resume();
    if (const auto* reason = std::get_if<SetReason>(&call)) {
      return transport_->set_close_reason({reason->cause,
                                           std::string{text_of(frame.subspan(sizeof(CloseReason::code)))},
                                           load_at<std::uint32_t>(frame.data())});
    }
    if (std::holds_alternative<RetryWrites>(call)) {
      if (backlog_) backlog_->clear_refusals();
    } else if (std::holds_alternative<FlushFrames>(call)) {
      // Only the flush below.
    } else if (backlog_) {
      backlog_->add(call, frame, context_.shared.now());
    } else if (!attempt(call, frame)) {
      begin_backlog(*write, frame);
    }
    if (backlog_) work_off_backlog();
    if (write == nullptr)
      flush();  // one channel's frames do not wait for the end of a command that spans two
  } catch (...) {
    note_failure();
    abandon(failure_->cause);
  }
}

void Outlet::begin_backlog(const WriteFrame& refused, ByteView frame) {
  backlog_ = std::make_unique<Backlog>(
      [this](OutletCall call, ByteView bytes) { return !closed() && attempt(call, bytes); });
  backlog_->add(refused, frame, context_.shared.now());
  backlog_->note_refusal(refused.channel);
}

void Outlet::work_off_backlog() {
  std::unique_ptr<Backlog> backlog = std::move(backlog_);  // its last call may be the close
  if (const std::size_t stale =
          backlog->drop_stale(context_.shared.now(), context_.shared.limits->unreliable_lifetime)) {
    stale_packets_.add(stale);
    context_.shared.totals.stale_packets += stale;
  }
  backlog->advance();
  if (!backlog->empty() && !closed()) backlog_ = std::move(backlog);
}

void Outlet::flush() {
  if (std::exchange(unflushed_, false)) transport_->flush();
}

bool Outlet::attempt(OutletCall call, ByteView frame) {
  if (const auto* write = std::get_if<WriteFrame>(&call)) {
    const bool taken = !peer_gone() && transport_->send_on(write->channel, frame, write->reliability);
    unflushed_ = unflushed_ || taken;
    return taken;
  }
  flush();
  if (const auto* finish = std::get_if<FinishCommand>(&call)) {
    completed_.add({1, finish->bytes});
    context_.shared.totals.send.subtract({1, finish->bytes});
    if (watched.load()) listener_.on_send_progress();
  } else if (std::holds_alternative<ConfirmFlush>(call)) {
    confirmed_.add(1);
    reports_->report({&context_.recipient, Flushed{}}, {});
  } else if (std::holds_alternative<Barrier>(call)) {
    transport_->barrier();
  } else if (std::holds_alternative<BeginLinger>(call)) {
    handed_over_ = true;
    reports_->report({&context_.recipient, Lingering{}}, {});
  } else {
    handed_over_ = true;
    end_transport(std::nullopt);
  }
  return true;
}

void Outlet::abandon(Cause cause) {
  // A shutdown leaves it time to deliver what it holds.
  const bool orderly = handed_over() || cause == Cause::shutdown || cause == Cause::remote_close;
  end_transport(orderly ? std::nullopt : std::optional{cause});
}

void Outlet::end_transport(std::optional<Cause> abandoned) {
  if (closed()) return;
  try {
    abandoned ? transport_->abandon(*abandoned) : transport_->close();
  } catch (...) {
    note_failure();
  }
  backlog_.reset();
  unflushed_ = false;
  closed_.store(true, std::memory_order_release);
}

void Outlet::note_failure() {
  if (!failure_)
    failure_ = std::make_unique<CloseReason>(reason_of_current_exception(Cause::transport_error));
}

}  // namespace tickferry::detail
