// Ends a runtime's work from any thread, and touches nothing that another game thread owns.
#include <algorithm>
#include <thread>

#include "endpoint_state.hpp"
#include "link.hpp"
#include "runtime_state.hpp"

namespace tickferry::detail {
namespace {

class Shutdown {
 public:
  explicit Shutdown(RuntimeState& runtime) : runtime_{runtime}, links_{runtime.registry.links()} {
    for (const auto& [name, endpoint] : runtime.endpoints) {
      (endpoint->site.on_game_thread() ? own_ : foreign_).push_back(endpoint.get());
    }
    std::erase_if(links_, [](const auto& link) { return link->outlet.closed(); });
  }

  ShutdownReport run(TimePoint deadline) {
    constexpr std::chrono::microseconds poll_interval{200};
    for (const auto& [name, endpoint] : runtime_.endpoints) report_.jobs_never_ran += endpoint->site.close();
    tell_foreign_loops(Control::Kind::shut_down);
    for (EndpointState* endpoint : foreign_) SiteControl::notify(endpoint->site);

    for (serve_own_endpoints(); !finished() && read_clock(nullptr) < deadline; serve_own_endpoints()) {
      std::this_thread::sleep_for(poll_interval);
    }
    take_stock();
    if (!finished()) {
      name_stuck_work();
      abort_the_rest();
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_own(const Link& link) const {
    return std::count(own_.begin(), own_.end(), &link.endpoint) != 0;
  }

  [[nodiscard]] bool can_close(const Link& link) const {
    return is_own(link) || (link.loop.load() != nullptr && link.traits.worker_may_send);
  }

  [[nodiscard]] bool finished() const {
    return std::all_of(links_.begin(), links_.end(),
                       [&](const auto& link) { return link->outlet.closed() || !can_close(*link); });
  }

  void tell_foreign_loops(Control::Kind kind) {
    for (EndpointState* endpoint : foreign_) {
      for (const auto& lane : endpoint->lanes) {
        if (lane->mailbox != nullptr) lane->mailbox->post_to_all({.kind = kind, .reason = {Cause::shutdown}});
      }
    }
  }

  void serve_own_endpoints() {
    for (EndpointState* endpoint : own_) {
      endpoint->dispatcher.absorb_all();
      endpoint->shut_down();
    }
  }

  void take_stock() {
    for (const auto& link : links_) {
      ++(link->outlet.closed() ? report_.connections_closed : report_.connections_left);
      report_.unsent_bytes += link->unsent().bytes;
      if (link->session.has_open_batch()) ++report_.unsent_open_batches;
    }
    report_.complete =
        report_.connections_left == 0 && report_.unsent_bytes == 0 && report_.unsent_open_batches == 0;
  }

  void name_stuck_work() {
    for (const auto& loop : runtime_.loops) {
      const std::uint64_t connection = loop->thread.running_connection.load();
      if (connection == 0) continue;
      report_.stuck.push_back("loop " + loop->name + " is in the " +
                              std::string{to_string(loop->thread.workspace.stage.load())} +
                              " stage of connection " + std::to_string(connection));
    }
  }

  void abort_the_rest() {
    tell_foreign_loops(Control::Kind::abort);
    for (const auto& link : links_) {
      if (!is_own(*link) || link->outlet.closed()) continue;
      link->session.abort({Cause::close_timeout, std::to_string(link->unsent().bytes) +
                                                     " bytes were unsent at the shutdown's deadline"});
    }
  }

  RuntimeState& runtime_;
  std::vector<std::shared_ptr<Link>> links_;
  std::vector<EndpointState*> own_;
  std::vector<EndpointState*> foreign_;
  ShutdownReport report_;
};

}  // namespace

ShutdownReport run_shutdown(RuntimeState& runtime, TimePoint deadline) {
  ShutdownReport report = Shutdown{runtime}.run(deadline);
  for (const auto& [name, endpoint] : runtime.endpoints) {
    const std::string running = endpoint->site.on_game_thread() ? "" : endpoint->site.stats().running;
    if (!running.empty()) report.stuck.push_back("site " + name + " is in the handler " + printable(running));
  }
  return report;
}

}  // namespace tickferry::detail
