#pragma once
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace tickferry::detail::token {

using Json = nlohmann::json;

inline constexpr int deepest_json = 32;

/// Nothing unless it is an object that nests no deeper than that, since copying and printing one recurse.
std::optional<Json> parse_object(std::string_view text);

}  // namespace tickferry::detail::token
