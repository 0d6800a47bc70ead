#pragma once
#include "http/message.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {

inline constexpr const char* health_path = "/healthz";

/// `GET /`, `/snapshot`, `/metrics`, `/timeline` and `/healthz`. Any thread.
Response answer_inspection(RuntimeState& runtime, const Request& request);

}  // namespace tickferry::detail::http
