#pragma once
#include <cstddef>
#include <map>
#include <string>

#include "platform/sockets.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {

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

  /// An empty `token_file` means TICKFERRY_TOKEN, if that is set. Throws std::runtime_error for a bad token.
  HttpClient(detail::Address address, const std::string& token_file);

  /// The body of the answer, within the query's bounds whatever the server does. Raising `interrupt` ends the
  /// wait. Throws std::runtime_error with the cause.
  [[nodiscard]] std::string get(const Query& query, const detail::platform::Event& interrupt) const;

 private:
  detail::Address address_;
  std::string token_;
};

/// Throws std::runtime_error unless it is HOST:PORT.
detail::Address server_address(const std::string& text);

}  // namespace tickferry::cli
