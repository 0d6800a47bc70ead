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
    // No frame waits here for an ActorTransport whose peer is still there, so these two are in order.
    if (std::holds_alternative<TrackFrame>(call)) return link_->track_next_frame();
    if (const auto* words = std::get_if<Redirect>(&call)) return redirect(*words, frame);
    if (const auto* change = std::get_if<SetPriority>(&call)) return set_priority(*change);
    if (std::holds_alternative<RetryWrites>(call)) {
      if (backlog_) backlog_->clear_refusals();
    } else if (std::holds_alternative<FlushFrames>(call)) {
      // Only the flush below.
    } else if (backlog_) {
      backlog_->add(call, frame, context_.shared.now());
    } else if (!attempt(call, frame)) {
      begin_backlog(call, frame);
    }
    if (backlog_) work_off_backlog();
    if (write == nullptr)
      flush();  // one channel's frames do not wait for the end of a command that spans two
  } catch (...) {
    note_failure();
    abandon(failure_->cause);
  }
}

void Outlet::work() {
  try {
    link_->work();
  } catch (...) {
    note_failure();
    abandon(failure_->cause);
  }
}

void Outlet::set_priority(SetPriority change) {
  if (link_) return link_->set_priority(change);
  if (!priorities_) priorities_ = std::make_unique<Priorities>();
  (*priorities_)[change.channel] = change.priority;
}

void Outlet::redirect(Redirect call, ByteView words) {
  if (peer_gone()) return;
  link_->redirect(call, words);
  link_->flush();
}

void Outlet::begin_backlog(OutletCall refused, ByteView frame) {
  backlog_ = std::make_unique<Backlog>(
      [this](OutletCall call, ByteView bytes) { return !closed() && attempt(call, bytes); });
  backlog_->add(refused, frame, context_.shared.now());
  backlog_->note_refusal(refused);
}

void Outlet::work_off_backlog() {
  std::unique_ptr<Backlog> backlog = std::move(backlog_);  // its last call may be the close
  if (const std::size_t stale =
          backlog->drop_stale(context_.shared.now(), context_.shared.limits->unreliable_lifetime)) {
    stale_packets_.add(stale);
    context_.shared.totals.stale_packets += stale;
  }
  backlog->advance(priorities_.get());
  if (!backlog->empty() && !closed()) backlog_ = std::move(backlog);
}

void Outlet::flush() {
  if (std::exchange(unflushed_, false)) link_ ? link_->flush() : transport_->flush();
}

bool Outlet::attempt(OutletCall call, ByteView frame) {
  if (const auto* write = std::get_if<WriteFrame>(&call)) {
    if (peer_gone()) return false;
    if (link_) link_->take(*write, frame);
    const bool taken = link_ || transport_->send_on(write->channel, frame, write->reliability);
    unflushed_ = unflushed_ || taken;
    return taken;
  }
  flush();
  if (const auto* command = std::get_if<FinishCommand>(&call)) {
    finish(*command);
  } else if (std::holds_alternative<ConfirmFlush>(call)) {
    confirmed_.add(1);
    reports_->report({&context_.recipient, Flushed{}}, {});
  } else if (std::holds_alternative<Barrier>(call)) {
    transport_->barrier();
  } else if (link_ && !link_->is_ready_to_close()) {
    return false;
  } else if (std::holds_alternative<BeginLinger>(call)) {
    handed_over_ = true;
    reports_->report({&context_.recipient, Lingering{}}, {});
  } else {
    handed_over_ = true;
    end_transport(std::nullopt);
  }
  return true;
}

void Outlet::finish(FinishCommand command) {
  const QueueDepth depth{command.goes_on ? 0U : 1U, command.bytes};
  completed_.add(depth);
  channel_load.finish(command.channel, depth.bytes);
  context_.shared.totals.send.subtract(depth);
  if (watched.load() != 0) listener_.on_send_progress();
  if (const ReceiptNumber dropped = link_ ? link_->take_unused_receipt() : 0)
    reports_->report({&context_.recipient, Verdict{dropped, false}}, {});
}

void Outlet::abandon(Cause cause) {
  // A shutdown leaves it time to deliver what it holds.
  const bool orderly = handed_over() || cause == Cause::shutdown || cause == Cause::remote_close;
  end_transport(orderly ? std::nullopt : std::optional{cause});
}

void Outlet::end_transport(std::optional<Cause> abandoned) {
  if (closed()) return;
  if (link_) link_->prepare_to_close();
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
