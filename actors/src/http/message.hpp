#pragma once
// A request and a response as routes see them, free of the HTTP library.
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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

  [[nodiscard]] Response response() const;
  /// The whole answer, for a request that could not be parsed.
  [[nodiscard]] std::string on_the_wire() const;
};

/// Valid on the thread that serves it, until the route returns.
struct Request {
  std::string method{};
  std::string path{};
  std::multimap<std::string, std::string> parameters{};
  /// Nothing if it is absent. Throws a Refusal if it is repeated.
  std::function<std::optional<std::string>(const std::string& name)> header{};
  /// Once, for a POST. Throws a Refusal if the body is late, broken or larger than `max_body`.
  std::function<std::string(std::size_t max_body)> read_body{};
};

/// Called on several threads at once.
using Route = std::function<Response(const Request&)>;

}  // namespace tickferry::detail::http
