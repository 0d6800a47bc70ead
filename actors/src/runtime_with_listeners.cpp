// The constructor of tickferry::tickferry.
#include "endpoint_state.hpp"
#include "http/services.hpp"
#include "remote.hpp"
#include "runtime_state.hpp"

namespace tickferry {

Runtime::Runtime(const Config& config, RuntimeOptions options)
    : state_{std::make_unique<detail::RuntimeState>(config, std::move(options))} {
  detail::start_with_remoting(*state_);
  detail::start_http_services(*state_);
}

}  // namespace tickferry
