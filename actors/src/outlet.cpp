#include "outlet.hpp"

#include <utility>

#include "link.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

void Outlet::perform(const Report& call, ByteView frame) {
  if (closed()) return;
  try {
    if (call.kind == Report::Kind::retry) {
      retry();
    } else if (call.kind == Report::Kind::resume) {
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

bool Outlet::attempt(const Report& call, ByteView frame) {
  if (call.kind == Report::Kind::write) {
    unflushed_ = true;
    return transport_->send(frame, call.reliability);
  }
  if (std::exchange(unflushed_, false)) transport_->flush();
  if (call.kind == Report::Kind::mark) {
    const Load sent{1, static_cast<std::uint64_t>(call.value)};
    completed_.add(sent);
    link_.shared.totals.send.subtract(sent);
    if (call.flag) reports_->report({.to = link_.receiver, .kind = Report::Kind::flushed}, {});
  } else if (call.flag) {
    lingering_ = true;
    reports_->report({.to = link_.receiver, .kind = Report::Kind::lingering}, {});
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
