#include "codec/outlet.hpp"

#include <utility>

namespace tickferry::detail {

void Outlet::perform(OutletCall call, ByteView frame) {
  if (closed()) return;
  try {
    if (std::holds_alternative<RetryWrites>(call)) {
      retry();
    } else if (std::holds_alternative<ResumeReads>(call)) {
      transport_->resume();
    } else if (!waiting_.empty() || !attempt(call, frame)) {
      waiting_.push({call, Buffer{frame}});
    }
  } catch (...) {
    failure_ = reason_of_current_exception(Cause::transport_error);
    abort();
  }
}

void Outlet::retry() {
  while (!waiting_.empty() && attempt(waiting_.front().call, waiting_.front().frame.view()) && !closed())
    waiting_.pop();
}

bool Outlet::attempt(OutletCall call, ByteView frame) {
  if (const auto* write = std::get_if<WriteFrame>(&call)) {
    if (peer_gone()) return false;
    unflushed_ = true;
    return transport_->send(frame, write->reliability);
  }
  if (std::exchange(unflushed_, false)) transport_->flush();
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
    abort();
  }
  return true;
}

void Outlet::abort() {
  if (closed()) return;
  try {
    transport_->close();
  } catch (...) {
    if (!failure_) failure_ = reason_of_current_exception(Cause::transport_error);
  }
  waiting_.reset();
  closed_.store(true, std::memory_order_release);
}

}  // namespace tickferry::detail
