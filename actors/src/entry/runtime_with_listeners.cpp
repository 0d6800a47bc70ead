// The constructor of tickferry::tickferry.
#include "http/services.hpp"
#include "remote/remote.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry {

Runtime::Runtime(const Config& config, RuntimeOptions options)
    : state_{detail::RuntimeState::make(config, std::move(options))} {
  detail::start_with_remoting(*state_);
  detail::start_http_services(*state_);
}

}  // namespace tickferry
