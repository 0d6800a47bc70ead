// The calls of Endpoint that go to the runtime's offload pool.
#include "runtime/runtime_state.hpp"

namespace tickferry {

detail::Origin Endpoint::origin_for(const Owner* owner) const {
  return detail::SiteControl::origin_of(site_, owner);
}

detail::JobRef Endpoint::offload_job(detail::Origin origin, detail::Job* job, Duration timeout,
                                     const OffloadOptions& options) {
  return static_cast<detail::RuntimeState&>(state_.runtime)
      .offload.submit(origin, job,
                      {.timeout = timeout, .extra_bytes = options.extra_bytes, .name = options.name});
}

}  // namespace tickferry
