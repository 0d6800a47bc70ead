#pragma once
#include <cstddef>
#include <map>
#include <string>

#include "net/tcp/tls.hpp"
#include "platform/sockets.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {

inline constexpr std::string_view https_prefix = "https://";

/// Asks one server's inspector. Any thread.
class HttpClient {
 public:
  struct Query {
    std::string target;
    Duration timeout;
    std::size_t max_mib;                         ///< Of the answer.
    std::string if_not_http;                     ///< Advice for when the port speaks something else.
    std::map<unsigned, std::string> refusals{};  ///< What a status other than 200 means here.
  };

  /// `server` is HOST:PORT, or https://HOST:PORT, whose certificate must come from `ca_file` or, if that is
  /// empty, from one of the system's authorities. An empty `token_file` means TICKFERRY_TOKEN, if that is
  /// set. Throws std::runtime_error if any of them cannot be used.
  HttpClient(const std::string& server, const std::string& token_file, const std::string& ca_file);

  /// The body of the answer, within the query's bounds whatever the server does. Raising `interrupt` ends the
  /// wait. Throws std::runtime_error with the cause.
  [[nodiscard]] std::string get(const Query& query, const detail::platform::Event& interrupt) const;

 private:
  detail::Address address_;
  std::string token_;
  detail::tls::Context trust_;  // null without TLS
};

/// Throws std::runtime_error unless it is HOST:PORT.
detail::Address server_address(const std::string& text);

}  // namespace tickferry::cli
