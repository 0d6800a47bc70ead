#include "runtime/runtime_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "game/connection_state.hpp"
#include "platform/platform.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::detail {
namespace {

std::vector<std::unique_ptr<Loop>> make_loops(const Config& config) {
  std::vector<std::unique_ptr<Loop>> loops;
  if (!config.network.async) return loops;
  const auto add = [&, cores = platform::usable_cores()](const std::string& pool, auto threads) {
    for (std::size_t index = 0; index < thread_count(threads, cores); ++index) {
      Loop& loop = *loops.emplace_back(std::make_unique<Loop>());
      loop.number = loops.size() - 1;
      loop.pool = pool;
      loop.name = fmt::format("{}-{}", pool, index);
      loop.thread.workspace.cache.set_capacity(config.network.compression_cache);
    }
  };
  add("default", config.network.threads);
  for (const auto& [name, pool] : config.pools) add(name, pool.threads);
  return loops;
}

std::optional<Identity> load_identity(const std::string& file, const std::string& key) {
  if (file.empty()) return std::nullopt;
  try {
    return Identity::load(std::u8string{file.begin(), file.end()});  // on Windows a narrow name is not UTF-8
  } catch (const ConfigError& error) {
    throw ConfigError{{},
                      {{.key = key, .message = printable(file) + ": " + error.problems().front().message}}};
  }
}

std::optional<PublicKey> parse_server_key(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional{PublicKey::parse(text)};
}

/// It follows the connection from site to site.
TickSource ticks_of(std::weak_ptr<ConnectionState> recorded) {
  return [recorded = std::move(recorded)](TimePoint time) {
    const auto connection = recorded.lock();
    const TickMeter* const ticks = connection ? connection->endpoint().meter.ticks() : nullptr;
    return ticks != nullptr ? ticks->log.at(time) : std::nullopt;
  };
}

}  // namespace

bool wants_threads(const Config& config) {
  return config.network.async || config.inspector.watchdog > Duration::zero() ||
         !config.inspector.listen.empty() || !config.operations.listen.empty() ||
         !config.remote.certificate_file.empty();
}

RuntimeState::RuntimeState(const Config& effective, RuntimeOptions runtime_options)
    : RuntimeContext{effective,
                     runtime_options.clock,
                     std::make_shared<Log>(effective.log.level, runtime_options.log_sink,
                                           wants_threads(effective)),
                     make_loops(effective),
                     load_identity(effective.handshake.identity_file, "handshake.identity_file"),
                     parse_server_key(effective.handshake.server_key)},
      options{std::move(runtime_options)},
      timer{std::make_shared<Timer>(options.clock, log)} {
  timeline.keep(effective.inspector.timeline > Duration::zero());
}

Endpoints RuntimeState::make_endpoints() {
  Endpoints made;
  const std::shared_ptr<const Config> current = config.get();
  for (const auto& [name, site] : current->sites)
    made.emplace(name, std::make_unique<EndpointState>(*this, made.size(), name, timer, options.lent_site));
  return made;
}

std::unique_ptr<RuntimeState> RuntimeState::make(const Config& config, RuntimeOptions options) {
  config.validate();
  return std::unique_ptr<RuntimeState>{new RuntimeState{config.effective(), std::move(options)}};
}

void RuntimeState::start() {
  if (wants_threads(*config.get())) engine();
  start_listeners();
}

Listener RuntimeState::listen(EndpointState& endpoint, std::string_view url, ListenOptions listening) {
  return listeners.listen(
      url, std::move(listening), *config.get(), identity, endpoint.name,
      [&endpoint](std::shared_ptr<Acceptor> acceptor) { endpoint.note_callers(std::move(acceptor)); });
}

// A log with no thread of its own would call the host's sink on the I/O thread.
void RuntimeState::log_for_transport(LogLevel level, std::string_view text) noexcept {
  if (!log->wants(level)) return;
  try {
    const std::lock_guard lock{reload_mutex_};
    log->prepare_for(level, true);
  } catch (const std::exception&) {
    return;
  }
  log->write(level, text);
}

void RuntimeState::start_listeners() {
  const std::shared_ptr<const Config> current = config.get();
  for (const auto& [name, listener] : current->listeners) {
    const std::string table = "listeners." + name;
    ListenOptions listening{.name = name,
                            .pool = listener.pool,
                            .identity = load_identity(listener.identity_file, table + ".identity_file"),
                            .format = listener.format,
                            .cipher = listener.cipher,
                            .certificate_file = listener.certificate_file,
                            .key_file = listener.key_file,
                            .timeout = listener.timeout,
                            .origins = listener.origins,
                            .text = listener.text,
                            .token_key_file = listener.token_key_file,
                            .audience = listener.audience,
                            .simulate = listener.simulate,
                            .advertise = listener.advertise,
                            .offline = listener.offline};
    try {
      listen(*endpoints.at(listener.site), listener.url, std::move(listening));
    } catch (const std::invalid_argument& error) {
      throw ConfigError{{}, {{.key = table + ".url", .message = error.what()}}};
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{table + ": " + error.what()};
    }
  }
}

Engine& RuntimeState::engine() {
  const std::lock_guard lock{mutex_};
  if (engine_) return *engine_;
  engine_ = start_engine(*this);
  start_timer();
  return *engine_;
}

void RuntimeState::start_timer() {
  timer->start([this] {
    TimePoint next = never;
    for (const auto& [name, endpoint] : endpoints) next = std::min(next, endpoint->site.expire());
    return next;
  });
}

// With `async = false` there may be no timer, and a log that would call the host's sink on the pool's
// threads.
void RuntimeState::prepare_for_offload() {
  const std::lock_guard reloading{reload_mutex_};
  const std::lock_guard lock{mutex_};
  if (shared.stopping) return;
  log->prepare_for(config->log.level, true);
  offloads_ = true;
  start_timer();
}

std::shared_ptr<Recording> RuntimeState::start_recording(ConnectionId connection) {
  using Kind = RecordingRefused::Kind;
  const RecordingConfig settings = config->recording;
  if (settings.directory.empty())
    throw RecordingRefused{Kind::not_allowed,
                           "a recording holds payloads, so it needs recording.directory to be set"};
  const std::shared_ptr<ConnectionState> open = registry->find(connection);
  if (shared.stopping || !open)
    throw RecordingRefused{Kind::no_connection, fmt::format("there is no open connection {}", connection)};
  std::shared_ptr<Recording> recording = shared.recorder.start(connection, settings, ticks_of(open), log);
  if (!registry->find(connection)) shared.recorder.end(connection, "closed");           // it closed meanwhile
  if (config->recording.directory.empty()) shared.recorder.end(connection, "stopped");  // likewise, a reload
  return recording;
}

// The deadline is in real time even under a host's clock, which nobody may be stepping any more.
ShutdownReport RuntimeState::shutdown(Duration deadline) {
  const TimePoint end = after(read_clock(nullptr), deadline);
  if (!shared.stopping.exchange(true)) {
    listeners.close();
    ShutdownReport report = run_shutdown(*this, end);
    for (std::string& work : listeners.stuck()) report.stuck.push_back(std::move(work));
    const std::lock_guard lock{mutex_};
    report_ = std::move(report);
  }
  for (;; std::this_thread::sleep_for(foreign_clock_poll)) {
    const std::lock_guard lock{mutex_};
    if (report_) return *report_;
    if (read_clock(nullptr) >= end) return {.stuck = {"an earlier shutdown is still running"}};
  }
}

RuntimeState::~RuntimeState() { stop(); }

void RuntimeState::stop() {
  shutdown(config->limits.close_timeout);
  offload.stop();  // first, since a job may still use the rest
  http.reset();
  listeners.stop();
  timer->stop();
  engine_.reset();

  // A callback or a transport may reach another connection, so all are cut loose before any is called.
  for (const auto& connection : registry->connections()) connection->session.claim(connection->endpoint());
  std::vector<Session*> sessions;
  for (const auto& [name, endpoint] : endpoints) {
    endpoint->gate->gone = true;
    endpoint->report_queue->detach();
    for (const auto& queue : endpoint->out.command_queues) queue->mailbox = nullptr;
    for (Session* session : endpoint->sessions.all()) sessions.push_back(session);
  }
  for (Session* session : sessions) session->detach();
  for (const auto& [name, endpoint] : endpoints) endpoint->in.stop();
  for (const auto& [name, endpoint] : endpoints) {
    if (endpoint->own_site) SiteControl::end_drains(endpoint->site);
  }
  for (Session* session : sessions) session->send_queue.call_last_callbacks();
  for (Session* session : sessions) session->release_values();
  for (Session* session : sessions) session->release_resources();
  for (const auto& [name, endpoint] : endpoints) {
    if (!endpoint->own_site) continue;
    endpoint->site.on_wake({});
    SiteControl::detach(endpoint->site);
  }
  shared.recorder.finish();
}

}  // namespace tickferry::detail
