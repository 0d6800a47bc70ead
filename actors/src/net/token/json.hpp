#pragma once
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace tickferry::detail::token {

using Json = nlohmann::json;

inline constexpr int deepest_json = 32;

/// Whether it is an object that nests no deeper than that, since copying and printing one recurse.
bool is_object(std::string_view text);
/// Nothing unless it is such an object.
std::optional<Json> parse_object(std::string_view text);

/// Null if it is absent.
const Json& member(const Json& object, const char* name);
/// Empty unless it is a string.
std::string_view text_in(const Json& value) noexcept;
/// Whether it is a number of seconds since 1970.
bool is_time(const Json& value);
/// Whether an `aud`, which is a string or an array, has that one.
bool names(const Json& audiences, std::string_view audience);

}  // namespace tickferry::detail::token
