#pragma once
#include <memory>
#include <mutex>
#include <optional>

#include "game/endpoint_state.hpp"
#include "monitoring/inspector.hpp"
#include "monitoring/timeline.hpp"
#include "net/listeners.hpp"
#include "offload/pool.hpp"
#include "runtime/timer.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::detail {

class Engine;
class Network;
struct HttpServices;

bool wants_threads(const Config& config);

/// All that a Runtime owns. Any thread: once the constructor of Runtime has returned, the lists are fixed.
struct RuntimeState : RuntimeContext {
  /// Checks the configuration and builds the endpoints; start() then starts what it asks for.
  static std::unique_ptr<RuntimeState> make(const Config& config, RuntimeOptions options);
  RuntimeState(const RuntimeState&) = delete;
  RuntimeState& operator=(const RuntimeState&) = delete;
  ~RuntimeState();

  void start();
  /// The actor system and the timer, started now if they are not running.
  Engine& engine();
  Listener listen(EndpointState& endpoint, std::string_view url, ListenOptions listening);
  /// In reload.cpp.
  void reload(const Config& wanted);
  /// Throws RecordingRefused.
  std::shared_ptr<Recording> start_recording(ConnectionId connection);
  ShutdownReport shutdown(Duration deadline);
  /// Ends every thread and connection, and calls the flush callbacks that are left. It may be called again.
  void stop();

  RuntimeOptions options;
  const std::shared_ptr<Timer> timer;
  Endpoints endpoints{make_endpoints()};
  Listeners listeners{[this](LogLevel level, std::string_view text) { log_for_transport(level, text); }};
  OffloadPool offload{config->offload, options.clock, [this] { prepare_for_offload(); }};
  Inspector inspector{*this, endpoints, listeners, offload};
  Timeline timeline{*this, endpoints};
  std::shared_ptr<Network> network;    // set before start(), if [remote] is configured
  std::shared_ptr<HttpServices> http;  // null in tickferry::core; destroyed after the shutdown
  ListenerPorts ports;

 private:
  RuntimeState(const Config& effective, RuntimeOptions runtime_options);

  Endpoints make_endpoints();
  void start_listeners();
  /// Under the lock.
  void start_timer();
  void prepare_for_offload();
  void log_for_transport(LogLevel level, std::string_view text) noexcept;

  std::mutex reload_mutex_;  // taken before the other
  std::mutex mutex_;
  std::shared_ptr<Engine> engine_;  // shared only so that its type can stay incomplete here
  std::optional<ShutdownReport> report_;
  bool offloads_ = false;  // under `reload_mutex_`
};

// Defined in framework/, where CAF is.
std::shared_ptr<Engine> start_engine(RuntimeState& runtime);
/// Starts the watchdog, unless it is running or `inspector.watchdog` is zero.
void wake_watchdog(Engine& engine);

/// The one shutdown of a runtime whose `stopping` has just been set.
ShutdownReport run_shutdown(RuntimeState& runtime, TimePoint deadline);

}  // namespace tickferry::detail
