#include "codec/outlet.hpp"

#include <utility>

#include "tickferry/detail/site_control.hpp"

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
    failure_ = CloseReason{Cause::transport_error, current_exception_text()};
    abort();
  }
}

void Outlet::retry() {
  while (!waiting_.empty() && attempt(waiting_.front().call, waiting_.front().frame.view()) && !closed())
    waiting_.pop();
}

bool Outlet::attempt(OutletCall call, ByteView frame) {
  if (const auto* write = std::get_if<WriteFrame>(&call)) {
    unflushed_ = true;
    return transport_->send(frame, write->reliability);
  }
  if (std::exchange(unflushed_, false)) transport_->flush();
  if (const auto* finish = std::get_if<FinishCommand>(&call)) {
    completed_.add({1, finish->bytes});
    context_.shared.totals.send.subtract({1, finish->bytes});
  } else if (std::holds_alternative<ConfirmFlush>(call)) {
    reports_->report({&context_.recipient, Flushed{}}, {});
  } else if (std::holds_alternative<BeginLinger>(call)) {
    lingering_ = true;
    reports_->report({&context_.recipient, Lingering{}}, {});
  } else {
    abort();
  }
  return true;
}

void Outlet::abort() {
  if (closed()) return;
  try {
    transport_->close();
  } catch (...) {
    if (!failure_) failure_ = CloseReason{Cause::transport_error, current_exception_text()};
  }
  waiting_.reset();
  closed_.store(true, std::memory_order_release);
}

}  // namespace tickferry::detail
