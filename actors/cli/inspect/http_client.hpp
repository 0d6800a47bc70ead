#pragma once
#include <cstddef>
#include <stdexcept>
#include <string>

#include "platform/sockets.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {

/// An answer other than 200.
class HttpRefusal : public std::runtime_error {
 public:
  HttpRefusal(unsigned status, const std::string& message) : std::runtime_error{message}, status_{status} {}
  [[nodiscard]] unsigned status() const noexcept { return status_; }

 private:
  unsigned status_;
};

/// Asks one server's inspector. Any thread.
class HttpClient {
 public:
  struct Query {
    std::string target;
    Duration timeout;
    std::size_t max_mib;      ///< Of the answer.
    std::string if_not_http;  ///< Advice for when the port speaks something else.
  };

  /// An empty `token_file` means TICKFERRY_TOKEN, if that is set. Throws std::runtime_error for a bad token.
  HttpClient(detail::Address address, const std::string& token_file);

  /// The body of the answer, within the query's bounds whatever the server does. Raising `interrupt` ends the
  /// wait. Throws HttpRefusal, or std::runtime_error with the cause.
  [[nodiscard]] std::string get(const Query& query, const detail::platform::Event& interrupt) const;

 private:
  detail::Address address_;
  std::string token_;
};

/// Throws std::runtime_error unless it is HOST:PORT.
detail::Address server_address(const std::string& text);

}  // namespace tickferry::cli
