#include "tickferry/runtime.hpp"

#include <stdexcept>
#include <tuple>

#include "observe/recording.hpp"
#include "runtime/runtime_state.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry {

detail::RuntimeState& detail::state_of(const Runtime& runtime) noexcept { return *runtime.state_; }

Runtime::~Runtime() {
  if (detail::other_threads_are_gone()) {
    std::ignore = state_.release();
  } else {
    state_->stop();  // while `state_` is whole, because a flush callback may use it
  }
}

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

Config Runtime::config() const { return *state_->config.get(); }
void Runtime::reload(const Config& config) { state_->reload(config); }
ListenerPorts Runtime::ports() const noexcept { return state_->ports; }
Snapshot Runtime::snapshot() const { return state_->inspector.snapshot(); }

RecordingSnapshot Runtime::start_recording(ConnectionId connection) {
  try {
    return state_->start_recording(connection)->describe();
  } catch (const detail::RecordingRefused& refused) {
    return {.connection = connection, .state = "refused", .error = refused.reason};
  }
}

bool Runtime::stop_recording(ConnectionId connection) {
  return state_->shared.recorder.end(connection, "stopped");
}

ShutdownReport Runtime::shutdown(Duration deadline) {
  if (detail::other_threads_are_gone()) return {.stuck = {"the process is ending"}};
  return state_->shutdown(deadline);
}

}  // namespace tickferry
