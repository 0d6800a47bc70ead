#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "codec_thread.hpp"
#include "inspector.hpp"
#include "log.hpp"
#include "registry.hpp"
#include "shared_state.hpp"
#include "tickferry/runtime.hpp"
#include "timer.hpp"

namespace tickferry::detail {

class EndpointState;
class Engine;
class Network;

/// A listener. It is destroyed after the shutdown, and before the actor system.
class Service {
 public:
  virtual ~Service() = default;
};

/// All that a Runtime owns. Any thread: once the constructor of Runtime has returned, the lists are fixed.
struct RuntimeState {
  /// Checks the configuration and builds the endpoints; start() then starts what it asks for.
  RuntimeState(const Config& requested, RuntimeOptions runtime_options);
  RuntimeState(const RuntimeState&) = delete;
  RuntimeState& operator=(const RuntimeState&) = delete;
  ~RuntimeState();

  void start();
  /// The actor system and the timer, started now if they are not running.
  Engine& engine();
  ShutdownReport shutdown(Duration deadline);

  const Config config;
  RuntimeOptions options;
  SharedState shared;
  const std::shared_ptr<Log> log;
  const std::shared_ptr<Timer> timer;
  Registry registry;
  std::vector<std::unique_ptr<Loop>> loops;  // none when `async` is false
  std::map<std::string, std::unique_ptr<EndpointState>, std::less<>> endpoints;
  Inspector inspector{*this};
  std::shared_ptr<Network> network;  // set before start(), if [remote] is configured
  std::vector<std::unique_ptr<Service>> services;
  ListenerPorts ports;

 private:
  std::mutex mutex_;
  std::shared_ptr<Engine> engine_;  // shared only so that its type can stay incomplete here
  std::optional<ShutdownReport> report_;
};

/// Defined in framework/, where CAF is.
std::shared_ptr<Engine> start_engine(RuntimeState& runtime);

/// The one shutdown of a runtime whose `stopping` has just been set.
ShutdownReport run_shutdown(RuntimeState& runtime, TimePoint deadline);

}  // namespace tickferry::detail
