#pragma once
#include "http/message.hpp"
#include "monitoring/inspector.hpp"

namespace tickferry::detail::http {

inline constexpr const char* health_path = "/healthz";

/// `GET /snapshot`, `/metrics` and `/healthz`. Any thread.
Response answer_inspection(Inspector& inspector, const Request& request);

}  // namespace tickferry::detail::http
