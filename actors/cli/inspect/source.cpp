#include "source.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "http/access.hpp"
#include "http/snapshot_json.hpp"
#include "http_get.hpp"
#include "remote/remote_inspector.hpp"
#include "support/log.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {
namespace {

namespace http = detail::http;

constexpr const char* token_variable = "TICKFERRY_TOKEN";

std::string token_of(const SourceOptions& options) {
  if (!options.token_file.empty()) return http::token_from_file(options.token_file, "--token-file");
  const char* const text = std::getenv(token_variable);
  return text != nullptr && *text != '\0' ? http::token_from_environment(token_variable, "the token") : "";
}

Snapshot snapshot_in(const HttpAnswer& answer, bool had_token) {
  if (answer.status == 200) return http::snapshot_from_json(answer.body);
  if (answer.status == 401) {
    throw std::runtime_error{had_token ? "it refused the token"
                                       : "it needs a token: give --token-file, or set TICKFERRY_TOKEN"};
  }
  throw std::runtime_error{
      fmt::format("it answered {}: {}", answer.status,
                  detail::printable(answer.body.substr(0, answer.body.find('\n')), 200))};
}

}  // namespace

Source make_source(const std::string& address, const SourceOptions& options,
                   const detail::platform::Event& interrupt) {
  const auto parsed = detail::parse_address(address);
  if (!parsed) throw std::runtime_error{detail::printable(address) + " is not HOST:PORT"};
  const Duration timeout = options.timeout;
  if (!options.remote.certificate_file.empty()) {
    return [remote = std::make_shared<detail::RemoteInspector>(options.remote), to = *parsed, timeout] {
      return remote->fetch(to.host, to.port, timeout);
    };
  }
  return [to = *parsed, token = token_of(options), timeout, &interrupt] {
    return snapshot_in(http_get(to, "/snapshot", token, timeout, interrupt), !token.empty());
  };
}

}  // namespace tickferry::cli
