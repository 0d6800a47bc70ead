// The calls of Endpoint, Runtime and Listener that go to the runtime's listeners.
#include "game/opening.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry {

Listener Endpoint::listen(std::string_view url, ListenOptions options) {
  return static_cast<detail::RuntimeState&>(state_.runtime).listen(state_, url, std::move(options));
}

Connection Endpoint::connect(std::string_view url, ConnectOptions options) {
  state_.require_game_thread("connect");
  auto& runtime = static_cast<detail::RuntimeState&>(state_.runtime);
  auto dialled = runtime.listeners.connect(url, std::move(options), *runtime.config.get());
  return detail::open_connection(state_, std::move(dialled.transport), std::move(dialled.options),
                                 std::move(dialled.provenance));
}

Listener Runtime::listener(std::string_view name) const { return state_->listeners.find(name); }

std::uint16_t Listener::port() const noexcept { return state_ ? state_->url.address.port : std::uint16_t{0}; }
std::string Listener::url() const { return state_ ? state_->url.text() : std::string{}; }
bool Listener::is_accepting() const { return state_ && state_->queue->is_accepting(); }

void Listener::stop_accepting() const {
  if (state_) state_->queue->set_accepting(false);
}

void Listener::start_accepting() const {
  if (state_) state_->queue->set_accepting(true);
}

void Listener::set_status(std::string_view text) const {
  if (state_) state_->set_status(text);
}

}  // namespace tickferry
