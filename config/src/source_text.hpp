#pragma once
// A configuration as raw text: reading it, and what can be said of it without a parser.
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/config.hpp"

namespace tickferry::settings {

/// Stops once it has more than screen() accepts, so an endless device ends too. Throws ConfigError.
std::string read_source(const std::filesystem::path& file);

/// Why the parser must not see this text: its size, encoding or nesting. The parser recurses on each
/// part of a dotted key, with no limit of its own.
std::optional<ConfigProblem> screen(std::string_view text);

/// Adds the key on that line, and a remedy for the usual slips, to the parser's complaint.
ConfigProblem syntax_problem(std::string_view text, std::size_t line, std::string_view complaint);

}  // namespace tickferry::settings
