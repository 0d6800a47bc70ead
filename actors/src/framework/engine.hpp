#pragma once
#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/logger.hpp>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/workers.hpp"
#include "loop/report.hpp"
#include "runtime/runtime_state.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::ReportList)

namespace tickferry::detail {

/// Spawning leaves a reference to CAF's logger on the calling thread, and the actor system's destructor waits
/// for each of them. So whatever spawns on a host's thread holds one of these.
struct LoggerRelease {
  ~LoggerRelease() { caf::logger::set_current_actor_system(nullptr); }
};

/// The middleman, which only tickferry::tickferry links.
class Network {
 public:
  virtual ~Network() = default;
  virtual void configure(caf::actor_system_config& config) = 0;
};

/// A runtime's actor system and its standing actors. Any thread.
class Engine {
 public:
  explicit Engine(RuntimeState& state);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Ends every connection that is still on a loop, waits for stuck work, and joins the threads.
  ~Engine();

  [[nodiscard]] caf::actor_system& system() noexcept { return *system_; }
  [[nodiscard]] const caf::actor& bridge_actor(const std::string& site) const {
    return bridge_actors_.at(site);
  }
  [[nodiscard]] const caf::actor& inspector_actor() const noexcept { return inspector_actor_; }

  RuntimeState& runtime;
  Workers workers;
  /// Each loop actor holds a copy while it may touch the runtime. The promise breaks when the last has gone.
  std::shared_ptr<std::promise<void>> in_use = std::make_shared<std::promise<void>>();

 private:
  caf::actor_system_config config_;
  std::optional<caf::actor_system> system_;
  std::map<std::string, caf::actor> bridge_actors_;
  std::vector<caf::actor> loop_actors_;
  caf::actor inspector_actor_;
};

/// Sets the mailbox of each endpoint's command queue for that loop. After the bridge actors.
caf::actor spawn_loop_actor(Engine& engine, std::size_t loop);
/// Makes it end its connections and let go of them.
void stop_loop_actor(const caf::actor& loop_actor);
caf::actor spawn_bridge_actor(Engine& engine, EndpointState& endpoint);
/// On a loop. If the bridge actor is idle, it handles them there, and its own worker is not woken.
void deliver_reports(const caf::actor& bridge, ReportList reports);
caf::actor spawn_inspector_actor(Engine& engine, const std::map<std::string, caf::actor>& bridges);
void announce_host_types(caf::actor_system_config& config, const RuntimeOptions& options);

}  // namespace tickferry::detail
