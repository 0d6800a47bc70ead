#pragma once
#include <memory>
#include <mutex>
#include <unordered_map>

#include "loop/report_queue.hpp"

namespace tickferry::detail {

/// A connection reports for life by way of the site where it was activated, so its reports have one path and
/// keep their order. At that path's end, this puts each in the queue of the site where its connection is now.
class Router {
 public:
  explicit Router(ReportQueue& home) : home_{home} {}

  /// The bridge actor.
  void push(ReportList list);

  // The game thread that has the connection.
  /// From now on its reports reach no site, and are kept.
  void hold(const Recipient& recipient);
  /// Calls `hand_over`, and then sends those and all later ones to `queue`, which it does not wake.
  template <class Call>
  void release(const Recipient& recipient, ReportQueue& queue, Call hand_over) {
    const std::lock_guard lock{mutex_};
    hand_over();
    const auto route = routes_.find(&recipient);
    if (route == routes_.end()) return;
    queue.take_over(*route->second.held);
    route->second = {&queue};
    if (&queue == &home_) routes_.erase(route);
  }
  /// After its last report.
  void forget(const Recipient& recipient);

 private:
  struct Route {
    ReportQueue* queue = nullptr;
    std::unique_ptr<ReportQueue> held{};  // that queue, between two sites
  };

  [[nodiscard]] ReportQueue& queue_for(const Report& report) const;
  /// Null if its reports part here.
  [[nodiscard]] ReportQueue* queue_for_all(const ReportList& list) const;

  ReportQueue& home_;
  std::mutex mutex_;
  std::unordered_map<const Recipient*, Route> routes_;  // of those that are not at home
};

}  // namespace tickferry::detail
