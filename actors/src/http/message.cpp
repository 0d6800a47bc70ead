#include "http/message.hpp"

#include <fmt/core.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/write.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "http/text.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail::http {

std::optional<std::string> Request::header(std::string_view name) const {
  std::optional<std::string> found;
  for (const auto& [each, value] : headers) {
    if (same_ignoring_case(each, name) && std::exchange(found, value))
      throw Refusal{400, fmt::format("the {} header is repeated", name)};
  }
  return found;
}

Response response_to_current_exception() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return {.status = refusal.status,
            .body = json_line({{"outcome", "refused"}, {"ran", false}, {"error", refusal.reason}}),
            .headers = refusal.headers};
  } catch (...) {
    // Nothing is known here of how far the route got, so there is no "ran".
    return {500, json_line({{"outcome", "unknown"}, {"error", current_exception_text()}})};
  }
}

std::string serialize(const Response& response, bool with_body) {
  boost::beast::http::response<boost::beast::http::empty_body> head;
  head.result(static_cast<unsigned>(response.status));
  head.keep_alive(false);
  head.content_length(response.body.size());
  head.set("Content-Type", response.content_type);
  head.set("Cache-Control", "no-store");
  head.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) head.set(name, value);
  std::ostringstream text;
  text << head.base();
  return with_body ? text.str() + response.body : text.str();
}

}  // namespace tickferry::detail::http
