// Ends a runtime's work from any thread, and touches nothing that another game thread owns.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "platform/platform.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail {
namespace {

class Shutdown {
 public:
  explicit Shutdown(RuntimeState& runtime)
      : runtime_{runtime},
        connections_{runtime.registry->connections()},
        departed_{runtime.registry->departed(runtime.shared.now())} {
    for (const auto& [name, endpoint] : runtime.endpoints) {
      // Inside a hook or a transport, the endpoint is in the middle of a call, and no more to be touched.
      const bool own = endpoint->site.on_game_thread() && !endpoint->sequencer.busy();
      if (own) endpoint->leads_shutdown = true;
      (own ? own_ : foreign_).push_back(endpoint.get());
    }
    const auto closed = [](const auto& connection) { return connection->driver.outlet.closed(); };
    const auto first_closed = std::partition(connections_.begin(), connections_.end(), std::not_fn(closed));
    departed_.insert(departed_.end(), first_closed, connections_.end());
    connections_.erase(first_closed, connections_.end());
    std::erase_if(departed_, [](const auto& connection) { return !connection->delivering(); });
  }

  ShutdownReport run(TimePoint deadline) {
    constexpr std::chrono::microseconds poll_interval{200};
    for (const auto& [name, endpoint] : runtime_.endpoints) {
      if (endpoint->own_site) report_.jobs_never_ran += endpoint->site.close();
    }
    tell_foreign_loops(Control::Kind::shut_down);
    for (EndpointState* endpoint : foreign_) SiteControl::notify(endpoint->site);

    for (serve_own_endpoints(); !finished() && read_clock(nullptr) < deadline; serve_own_endpoints()) {
      platform::sleep_briefly(poll_interval);
    }
    take_stock();
    if (!finished()) {
      name_stuck_work();
      abort_the_rest();
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_own(const ConnectionState& connection) const {
    return std::count(own_.begin(), own_.end(), &connection.endpoint()) != 0;
  }

  [[nodiscard]] bool can_close(const ConnectionState& connection) const {
    return is_own(connection) || (connection.loop.load() != nullptr && connection.traits.worker_may_send);
  }

  [[nodiscard]] bool finished() const {
    const auto done = [&](const auto& connection) {
      return connection->driver.outlet.closed() ? !connection->delivering() : !can_close(*connection);
    };
    return std::all_of(connections_.begin(), connections_.end(), done) &&
           std::all_of(departed_.begin(), departed_.end(), done);
  }

  // Each site's queue to a loop has that loop's one mailbox.
  void tell_foreign_loops(Control::Kind end) {
    if (foreign_.empty()) return;
    for (const auto& queue : foreign_.front()->out.command_queues) {
      if (queue->mailbox != nullptr) queue->mailbox->post(StandingOrder{end});
    }
  }

  void serve_own_endpoints() {
    for (EndpointState* endpoint : own_) {
      endpoint->in.absorb_all();
      endpoint->shut_down();
    }
  }

  void take_stock() {
    for (const auto& connection : connections_) {
      ++(connection->driver.outlet.closed() ? report_.connections_closed : report_.connections_left);
      if (connection->given_up) continue;
      report_.unsent_bytes += connection->unsent().bytes + connection->unacknowledged();
      if (connection->session.send_queue.has_open_batch()) ++report_.unsent_open_batches;
    }
    for (const auto& connection : departed_) report_.unsent_bytes += connection->unacknowledged();
    report_.complete =
        report_.connections_left == 0 && report_.unsent_bytes == 0 && report_.unsent_open_batches == 0;
  }

  void name_stuck_work() {
    for (const auto& loop : runtime_.loops) {
      const std::uint64_t connection = loop->thread.running_connection.load();
      if (connection == 0) continue;
      report_.stuck.push_back(fmt::format("loop {} is in the {} stage of connection {}", loop->name,
                                          to_string(loop->thread.workspace.stage.load()), connection));
    }
  }

  void abort_the_rest() {
    tell_foreign_loops(Control::Kind::abort);
    for (const auto& connection : connections_) {
      if (!is_own(*connection) || connection->driver.outlet.closed()) continue;
      connection->session.claim(connection->endpoint());
      connection->session.receive_queue.drop();
      connection->session.abort(
          {Cause::close_timeout,
           fmt::format("{} bytes were unsent at the shutdown's deadline", connection->unsent().bytes)});
    }
  }

  RuntimeState& runtime_;
  std::vector<std::shared_ptr<ConnectionState>> connections_;
  std::vector<std::shared_ptr<ConnectionState>> departed_;  // closed earlier, and still being delivered
  std::vector<EndpointState*> own_;
  std::vector<EndpointState*> foreign_;
  ShutdownReport report_;
};

}  // namespace

ShutdownReport run_shutdown(RuntimeState& runtime, TimePoint deadline) {
  ShutdownReport report = Shutdown{runtime}.run(deadline);
  for (const OffloadPool::Running& job : runtime.offload.await_idle(deadline)) {
    report.stuck.push_back(fmt::format("the offload pool is in the job {}", printable(job.name)));
    report.complete = false;
  }
  for (const auto& [name, endpoint] : runtime.endpoints) {
    const std::string running = endpoint->site.on_game_thread() ? "" : endpoint->site.stats().running;
    if (!running.empty())
      report.stuck.push_back(fmt::format("site {} is in the handler {}", name, printable(running)));
  }
  return report;
}

}  // namespace tickferry::detail
