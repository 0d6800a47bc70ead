#include "http/message.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "http/text.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail::http {
namespace {

/// Removes from `text` what is before `separator`, and that too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string percent_decoded(std::string_view text, char plus_means) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    std::uint8_t byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += escaped ? static_cast<char>(byte) : text[0] == '+' ? plus_means : text[0];
    if (escaped) text.remove_prefix(2);
  }
  return decoded;
}

}  // namespace

void Request::set_target(std::string_view target) {
  if (target.size() > (8 << 10)) throw Refusal{414, "the path and query exceed 8 KiB"};
  target = target.substr(0, target.find('#'));
  if (const std::size_t scheme = target.find("://"); scheme < target.find('/')) {  // as proxies send it
    target.remove_prefix(scheme + 3);
    std::erase_if(headers, [](const auto& each) { return same_ignoring_case(each.first, "Host"); });
    target.remove_prefix(
        headers.emplace_back("Host", target.substr(0, target.find_first_of("/?"))).second.size());
  }
  path = percent_decoded(take_until(target, '?'), '+');
  if (path.empty()) path = "/";
  while (!target.empty()) {
    std::string_view parameter = take_until(target, '&');
    const std::string name = percent_decoded(take_until(parameter, '='), ' ');
    if (!name.empty()) parameters.emplace(name, percent_decoded(parameter, ' '));
  }
}

std::optional<std::string> Request::header(std::string_view name) const {
  std::optional<std::string> found;
  for (const auto& [each, value] : headers) {
    if (same_ignoring_case(each, name) && std::exchange(found, value))
      throw Refusal{400, fmt::format("the {} header is repeated", name)};
  }
  return found;
}

std::optional<std::string> Request::only_parameter(const std::string& name) const {
  if (parameters.empty()) return std::nullopt;
  if (parameters.size() > 1 || !parameters.contains(name))
    throw Refusal{400, "the only query parameter is " + name + ", once"};
  return parameters.begin()->second;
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

}  // namespace tickferry::detail::http
