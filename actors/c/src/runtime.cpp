#include "tickferry/runtime.hpp"

#include <map>
#include <mutex>

#include "endpoints.hpp"
#include "game/endpoint_state.hpp"
#include "http/snapshot_json.hpp"
#include "runtimes.hpp"
#include "sites.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry::c {
namespace {

static_assert(static_cast<int>(LogLevel::error) == TICKFERRY_LOG_ERROR);

Config config_from(const char* toml, const char* file, const char* table) {
  if (toml != nullptr && file != nullptr) throw std::invalid_argument{"give either toml or file"};
  if (file == nullptr) return Config::parse(text_or_empty(toml), text_or_empty(table));
  const std::string_view name = file;
  return Config::load(std::u8string{name.begin(), name.end()}, text_or_empty(table));
}

/// A runtime, and the handles of its sites and endpoints. Any thread.
class HeldRuntime {
 public:
  HeldRuntime(const Config& config, RuntimeOptions options) : runtime{config, std::move(options)} {
    for (const auto& [name, site] : runtime.config().sites) {
      parts_[&runtime.endpoint(name)];
      runtime.endpoint(name).on_open(turn_away);
    }
  }
  HeldRuntime(const HeldRuntime&) = delete;
  HeldRuntime& operator=(const HeldRuntime&) = delete;
  ~HeldRuntime() {
    for (const auto& [endpoint, part] : parts_) {
      if (part.endpoint != nullptr) endpoints.destroy(part.endpoint);
      if (part.site != nullptr) sites.destroy(part.site);
    }
  }

  tickferry_site* site(const char* name) {
    Endpoint& endpoint = endpoint_named(runtime, name);
    const std::lock_guard lock{mutex_};
    tickferry_site*& handle = parts_.at(&endpoint).site;
    return handle != nullptr ? handle : handle = sites.make(endpoint.site());
  }

  tickferry_endpoint* claim(const char* name) {
    Endpoint& endpoint = endpoint_named(runtime, name);
    const std::lock_guard lock{mutex_};
    std::atomic<tickferry_endpoint*>& handle = parts_.at(&endpoint).endpoint;
    if (shutdowns_ != 0) throw std::logic_error{"the runtime is shutting down"};
    if (handle != nullptr) throw std::logic_error{"the endpoint of site " + endpoint.name() + " is in use"};
    return handle = endpoints.make(endpoint, runtime.config().codec, handle,
                                   [this](const char* site) -> Arrivals& {
                                     return parts_.at(&endpoint_named(runtime, site)).arrivals;
                                   });
  }

  void require_idle() const {
    for (const auto& [endpoint, part] : parts_) {
      if (endpoint->site().is_draining())
        throw std::logic_error{"site " + endpoint->name() + " is inside a drain"};
      if (part.endpoint != nullptr) endpoints.at(part.endpoint).require_idle();
    }
  }

  /// A shutdown works on the endpoints whose game thread it is on, so meanwhile none may move to another.
  ShutdownReport shutdown(Duration deadline) {
    const auto count = [this](int step) {
      const std::lock_guard lock{mutex_};
      shutdowns_ += step;
    };
    count(1);
    const auto leave = [&](HeldRuntime* /*self*/) { count(-1); };
    const std::unique_ptr<HeldRuntime, decltype(leave)> running{this, leave};
    return runtime.shutdown(deadline);
  }

  /// Callers may hold earlier texts, so none is replaced.
  const char* keep(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += line + '\n';
    const std::lock_guard lock{mutex_};
    return kept_.insert(std::move(text)).first->c_str();
  }

  Runtime runtime;

 private:
  struct Part {
    tickferry_site* site = nullptr;
    std::atomic<tickferry_endpoint*> endpoint{nullptr};
    Arrivals arrivals;
  };

  std::mutex mutex_;
  int shutdowns_ = 0;
  std::map<const Endpoint*, Part> parts_;
  std::unordered_set<std::string> kept_;
};

constinit HandleTable<tickferry_runtime, HeldRuntime> runtimes;

}  // namespace

void start_from(const tickferry_runtime_options* options,
                const std::function<void(const Config&, RuntimeOptions)>& start) {
  const tickferry_runtime_options given = known_fields(options);
  Context context{given.context, given.free_context};
  refuse_unknown_fields(options, sizeof given);
  RuntimeOptions chosen;
  if (given.log != nullptr) {
    chosen.log_sink = [log = given.log, shared = context.share()](LogLevel level, std::string_view line) {
      log(shared->get(), static_cast<std::int32_t>(level), std::string{line}.c_str());
    };
  }
  try {
    start(config_from(given.toml, given.file, given.table), std::move(chosen));
  } catch (const ConfigError& error) {
    throw Refusal{TICKFERRY_BAD_CONFIG, error.what()};
  }
}

Runtime& runtime_at(const tickferry_runtime* runtime) { return runtimes.at(runtime).runtime; }

Endpoint& endpoint_named(const Runtime& runtime, const char* name) {
  return name != nullptr ? runtime.endpoint(name) : runtime.endpoint();
}

tickferry_ports fields_of(ListenerPorts ports) noexcept {
  return {0, ports.inspector, ports.operations, ports.remote, 0};
}

}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_runtime_create(const tickferry_runtime_options* options,
                                          tickferry_runtime** runtime) {
  if (runtime != nullptr) *runtime = nullptr;
  return guarded([&] {
    start_from(options, [&](const Config& config, RuntimeOptions chosen) {
      tickferry_runtime*& made = cleared(runtime, "runtime");
      made = runtimes.make(config, std::move(chosen));
    });
  });
}

tickferry_result tickferry_runtime_shutdown(tickferry_runtime* runtime, int64_t deadline,
                                            tickferry_shutdown_report* report) {
  return guarded([&] {
    const Output output{report};
    HeldRuntime& held = runtimes.at(runtime);
    const ShutdownReport done = held.shutdown(Duration{deadline});
    output.write({0, done.jobs_never_ran, done.connections_closed, done.connections_left, done.unsent_bytes,
                  done.unsent_open_batches, held.keep(done.stuck)});
    return done.complete;
  });
}

tickferry_result tickferry_runtime_destroy(tickferry_runtime* runtime) {
  return guarded([&] {
    if (detail::other_threads_are_gone()) return;
    runtimes.at(runtime).require_idle();
    runtimes.destroy(runtime);
  });
}

tickferry_result tickferry_runtime_site(tickferry_runtime* runtime, const char* name, tickferry_site** site) {
  return guarded(site, "site", [&] { return runtimes.at(runtime).site(name); });
}

tickferry_result tickferry_runtime_share_site(tickferry_runtime* runtime, const char* name,
                                              tickferry_site** site) {
  return guarded(site, "site",
                 [&] { return sites.make(endpoint_named(runtime_at(runtime), name).state().own_site); });
}

tickferry_result tickferry_runtime_endpoint(tickferry_runtime* runtime, const char* name,
                                            tickferry_endpoint** endpoint) {
  return guarded(endpoint, "endpoint", [&] { return runtimes.at(runtime).claim(name); });
}

tickferry_result tickferry_runtime_listener(tickferry_runtime* runtime, const char* name,
                                            tickferry_listener** listener) {
  return guarded(listener, "listener", [&] {
    return listeners.make(runtimes.at(runtime).runtime.listener(required(name, "name")));
  });
}

tickferry_result tickferry_runtime_ports(tickferry_runtime* runtime, tickferry_ports* ports) {
  return guarded([&] {
    const Output output{required(ports, "ports")};
    output.write(fields_of(runtime_at(runtime).ports()));
  });
}

tickferry_result tickferry_runtime_snapshot(tickferry_runtime* runtime, char** json) {
  return guarded(json, "json", [&] {
    return text_for_host(detail::http::snapshot_to_json(runtimes.at(runtime).runtime.snapshot()));
  });
}

tickferry_result tickferry_runtime_reload(tickferry_runtime* runtime, const char* toml, const char* file,
                                          const char* table) {
  return guarded([&] {
    Runtime& running = runtimes.at(runtime).runtime;
    try {
      running.reload(config_from(toml, file, table));
    } catch (const ConfigError& error) {
      throw Refusal{TICKFERRY_BAD_CONFIG, error.what()};
    }
  });
}

tickferry_result tickferry_runtime_start_recording(tickferry_runtime* runtime, uint64_t connection) {
  return guarded([&] {
    const RecordingSnapshot began = runtimes.at(runtime).runtime.start_recording(connection);
    if (began.state == "refused") throw Refusal{TICKFERRY_INVALID_STATE, began.error};
  });
}

tickferry_result tickferry_runtime_stop_recording(tickferry_runtime* runtime, uint64_t connection) {
  return guarded([&] { return runtimes.at(runtime).runtime.stop_recording(connection); });
}

void tickferry_text_free(char* text) { delete[] text; }
