#include "framework/engine.hpp"

#include <caf/scoped_actor.hpp>

#include "framework/standing_actor.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

Engine::Engine(RuntimeState& state) : runtime{state}, workers{state} {
  workers.install(config_);
  config_.set("logger.file-verbosity", caf::atom("quiet"));
  config_.set("logger.inline-output", true);  // no logger thread
  announce_host_types(config_, runtime.options);
  if (runtime.network) runtime.network->configure(config_);
  system_.emplace(config_);
  // An actor that the host forgot to stop must not hang its exit. CAF still waits for detached ones.
  system_->await_actors_before_shutdown(false);

  for (const auto& [name, endpoint] : runtime.endpoints)
    bridge_actors_[name] = spawn_bridge_actor(*this, *endpoint);
  for (std::size_t loop = 0; loop < runtime.loops.size(); ++loop)
    loop_actors_.push_back(spawn_loop_actor(*this, loop));
  inspector_actor_ = spawn_inspector_actor(*this, bridge_actors_);
  wake_watchdog(*this);
}

Engine::~Engine() {
  for (const caf::actor& loop_actor : loop_actors_) stop_loop_actor(loop_actor);
  loop_actors_.clear();
  const std::future<void> unused = std::exchange(in_use, nullptr)->get_future();
  unused.wait();

  // Others may still hold their handles, so they are told to end, after the answers that are on their way.
  const caf::scoped_actor self{*system_, true};
  const auto end = [&](const caf::actor& actor) {
    self->send(actor, Dismiss{});
    self->wait_for(actor);
  };
  end(inspector_actor_);
  for (const auto& [name, bridge] : bridge_actors_) end(bridge);
}

std::shared_ptr<Engine> start_engine(RuntimeState& runtime) {
  const LoggerRelease logger_release;
  return std::make_shared<Engine>(runtime);
}

}  // namespace tickferry::detail
