#pragma once
#include "http/message.hpp"
#include "monitoring/inspector.hpp"

namespace tickferry::detail::http {

/// `GET /snapshot`, `/metrics` and `/healthz`. Any thread.
Response answer_inspection(Inspector& inspector, const Request& request);

}  // namespace tickferry::detail::http
