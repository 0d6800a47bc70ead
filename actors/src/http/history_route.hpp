#pragma once
#include "http/message.hpp"
#include "monitoring/history.hpp"
#include "runtime/timer.hpp"

namespace tickferry::detail {
struct RuntimeState;
}

namespace tickferry::detail::http {

/// Keeps a runtime's history, and answers `GET /history` from it. It samples on a thread of its own, because
/// it visits every connection, which the bridge actors must not wait for. Any thread.
class HistoryRoute {
 public:
  explicit HistoryRoute(RuntimeState& runtime);
  HistoryRoute(const HistoryRoute&) = delete;
  HistoryRoute& operator=(const HistoryRoute&) = delete;
  ~HistoryRoute() { timer_.stop(); }

  [[nodiscard]] Response answer(const Request& request) const;

 private:
  RuntimeState& runtime_;
  History history_;
  Timer timer_;
};

}  // namespace tickferry::detail::http
