#pragma once
// Text for messages, which must stay one harmless line whatever a file or a host put in a name.
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::settings {

using detail::find_invalid_utf8;
using detail::printable;
using detail::trim;

/// As a TOML string, with escapes for what is not printable.
std::string in_quotes(std::string_view text);

/// in_quotes(), cut short if it is long.
std::string excerpt(std::string_view text);

/// Letters, digits, - and _ only, and at least one.
bool is_bare_key(std::string_view name);

/// `table.name`, with the name in quotes where TOML needs them.
std::string dotted(std::string_view table, std::string_view name);

std::string lower_case(std::string_view text);

/// "a, b or c"
std::string one_of(const std::vector<std::string>& words);

/// The candidate that `word` most likely misspells; empty when none is close.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace tickferry::settings
