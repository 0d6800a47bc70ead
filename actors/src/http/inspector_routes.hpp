#pragma once
#include "../inspector.hpp"
#include "message.hpp"

namespace tickferry::detail::http {

/// `GET /snapshot`, `/metrics` and `/healthz`. Any thread.
Response answer_inspection(Inspector& inspector, const Request& request);

}  // namespace tickferry::detail::http
