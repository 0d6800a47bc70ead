#pragma once
// A request and a response as routes see them, free of the HTTP library.
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tickferry::detail::http {

struct Response {
  int status = 200;
  std::string body{};
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers{};
};

/// Thrown to answer a request that goes no further.
struct Refusal {
  int status = 400;
  std::string reason{};
  std::map<std::string, std::string> headers{};
};

/// Valid on the thread that serves it, until the route returns.
struct Request {
  std::string method{};
  std::string path{};
  std::multimap<std::string, std::string> parameters{};
  std::vector<std::pair<std::string, std::string>> headers{};
  /// Once. Throws a Refusal if the body is late, broken or larger than `max_body`.
  std::function<std::string(std::size_t max_body)> read_body{};

  /// After the headers, since a whole URL replaces their Host. Throws a Refusal if it is too long.
  void set_target(std::string_view target);
  /// Nothing if it is absent. Throws a Refusal if it is repeated.
  [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
  /// Nothing if the query is empty. Throws a Refusal if it has any other.
  [[nodiscard]] std::optional<std::string> only_parameter(const std::string& name) const;
  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
};

/// Called on several threads at once.
using Route = std::function<Response(const Request&)>;

/// Call inside a catch block.
Response response_to_current_exception();

}  // namespace tickferry::detail::http
