#include "tickferry/runtime.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "endpoint_state.hpp"
#include "platform.hpp"
#include "runtime_state.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry {
namespace detail {
namespace {

Config checked(const Config& config) {
  config.validate();
  return config.effective();
}

bool wants_threads(const Config& config) {
  return config.network.async || config.inspector.watchdog > Duration::zero() ||
         !config.inspector.listen.empty() || !config.operations.listen.empty() ||
         !config.remote.certificate_file.empty();
}

void add_loops(std::vector<std::unique_ptr<Loop>>& loops, const std::string& pool, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    Loop& loop = *loops.emplace_back(std::make_unique<Loop>());
    loop.pool = pool;
    loop.name = pool + "-" + std::to_string(index);
  }
}

}  // namespace

RuntimeState::RuntimeState(const Config& requested, RuntimeOptions runtime_options)
    : config{checked(requested)},
      options{std::move(runtime_options)},
      shared{config.limits, options.clock},
      log{std::make_shared<Log>(config.log.level, options.log_sink, wants_threads(config))},
      timer{std::make_shared<Timer>(options.clock, log)} {
  if (config.network.async) {
    const std::size_t cores = platform::usable_cores();
    add_loops(loops, "default", thread_count(config.network.threads, cores));
    for (const auto& [name, pool] : config.pools) add_loops(loops, name, thread_count(pool.threads, cores));
  }
  for (const auto& [name, site] : config.sites)
    endpoints.emplace(name, std::make_unique<EndpointState>(*this, name, site));
}

void RuntimeState::start() {
  if (wants_threads(config)) engine();
}

Engine& RuntimeState::engine() {
  const std::lock_guard lock{mutex_};
  if (engine_) return *engine_;
  engine_ = start_engine(*this);
  timer->start([this] {
    TimePoint next = never;
    for (const auto& [name, endpoint] : endpoints) next = std::min(next, endpoint->site.expire());
    return next;
  });
  return *engine_;
}

// The deadline is in real time even under a host's clock, which nobody may be stepping any more.
ShutdownReport RuntimeState::shutdown(Duration deadline) {
  const TimePoint end = after(read_clock(nullptr), deadline);
  if (!shared.stopping.exchange(true)) {
    ShutdownReport report = run_shutdown(*this, end);
    const std::lock_guard lock{mutex_};
    report_ = std::move(report);
  }
  for (;; std::this_thread::sleep_for(foreign_clock_poll)) {
    const std::lock_guard lock{mutex_};
    if (report_) return *report_;
    if (read_clock(nullptr) >= end) return {.stuck = {"an earlier shutdown is still running"}};
  }
}

RuntimeState::~RuntimeState() {
  shutdown(config.limits.close_timeout);
  services.clear();
  timer->stop();
  engine_.reset();

  // A transport's close or destructor may reach another connection, so all are cut loose before any is freed.
  std::vector<Session*> sessions;
  for (const auto& [name, endpoint] : endpoints) {
    endpoint->inbox->detach();
    for (Session* session : endpoint->sessions()) sessions.push_back(session);
  }
  for (Session* session : sessions) session->detach();
  for (Session* session : sessions) session->release_resources();
}

RuntimeState& state_of(const Runtime& runtime) noexcept { return *runtime.state_; }

}  // namespace detail

Runtime::~Runtime() = default;

Endpoint& Runtime::endpoint() const {
  return state_->endpoints.size() == 1 ? state_->endpoints.begin()->second->facade : endpoint("main");
}

Endpoint& Runtime::endpoint(std::string_view site) const {
  const auto found = state_->endpoints.find(site);
  if (found != state_->endpoints.end()) return found->second->facade;
  std::string names;
  for (const auto& [name, endpoint] : state_->endpoints) names += (names.empty() ? "" : ", ") + name;
  throw std::invalid_argument{"there is no site named " + detail::printable(site, 64) + "; the sites are " +
                              names};
}

const Config& Runtime::config() const noexcept { return state_->config; }
ListenerPorts Runtime::ports() const noexcept { return state_->ports; }
Snapshot Runtime::snapshot() const { return state_->inspector.snapshot(); }
ShutdownReport Runtime::shutdown(Duration deadline) { return state_->shutdown(deadline); }

}  // namespace tickferry
