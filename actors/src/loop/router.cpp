#include "loop/router.hpp"

#include <map>
#include <utility>

namespace tickferry::detail {

ReportQueue& Router::queue_for(const Report& report) const {
  const auto route = routes_.find(report.to);
  return route != routes_.end() ? *route->second.queue : home_;
}

ReportQueue* Router::queue_for_all(const ReportList& list) const {
  ByteView rest = list.stream.view();
  ReportQueue* const first = rest.empty() ? &home_ : &queue_for(take_report(rest));
  while (!rest.empty()) {
    if (&queue_for(take_report(rest)) != first) return nullptr;
  }
  return first;
}

// A site is woken under the lock, which is safe because a bridge actor runs no host code.
void Router::push(ReportList list) {
  const std::vector<ReportQueue*> fences = std::move(list.fences);
  const std::lock_guard lock{mutex_};
  if (ReportQueue* queue = routes_.empty() ? &home_ : queue_for_all(list)) {
    queue->push(std::move(list));
  } else {
    std::map<ReportQueue*, ReportList> parts;
    for (ByteView rest = list.stream.view(); !rest.empty();) {
      const Report& report = take_report(rest);
      parts[&queue_for(report)].add(report, report.payload());
    }
    for (auto& [to, part] : parts) to->push(std::move(part));
  }
  for (ReportQueue* waiter : fences) waiter->pass_fence();
}

void Router::hold(const Recipient& recipient) {
  auto held = std::make_unique<ReportQueue>(nullptr, nullptr);
  const std::lock_guard lock{mutex_};
  if (Route& route = routes_[&recipient]; !route.held) route = {held.get(), std::move(held)};
}

void Router::forget(const Recipient& recipient) {
  const std::lock_guard lock{mutex_};
  routes_.erase(&recipient);
}

}  // namespace tickferry::detail
