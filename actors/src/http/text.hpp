#pragma once
#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::http {

bool same_ignoring_case(std::string_view first, std::string_view second);

/// One line of ASCII, with its newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const nlohmann::ordered_json& value);

/// Why `text` is not one JSON value nested at most `max_depth` deep. It builds nothing and does not recurse.
std::optional<std::string> json_fault(std::string_view text, std::size_t max_depth);

}  // namespace tickferry::detail::http
