#pragma once
#include <string>

#include "platform/platform.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {

struct HttpAnswer {
  unsigned status = 0;
  std::string body;
};

/// One request, bounded in bytes and in time whatever the server does. An empty `token` sends none.
/// Raising `interrupt` ends the wait. Throws std::runtime_error with the cause.
HttpAnswer http_get(const detail::Address& address, const std::string& path, const std::string& token,
                    Duration timeout, const detail::platform::Event& interrupt);

}  // namespace tickferry::cli
