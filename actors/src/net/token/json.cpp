#include "net/token/json.hpp"

namespace tickferry::detail::token {

std::optional<Json> parse_object(std::string_view text) {
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep = too_deep || depth > deepest_json;
    return true;
  };
  Json parsed = Json::parse(text, keep, /*allow_exceptions=*/false);
  if (too_deep || !parsed.is_object()) return std::nullopt;
  return std::optional<Json>{std::in_place, std::move(parsed)};
}

}  // namespace tickferry::detail::token
