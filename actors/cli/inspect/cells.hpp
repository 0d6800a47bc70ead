#pragma once
// Short texts for a terminal's columns.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tickferry::cli {

/// Printable and at most `columns` wide; `~` marks a cut.
std::string clipped(std::string_view text, std::size_t columns);
/// Exactly `columns` wide.
std::string left_cell(std::string_view text, std::size_t columns);
std::string right_cell(std::string_view text, std::size_t columns);
/// Broken at spaces into at most `max_lines` lines; those after the first are indented.
std::vector<std::string> wrapped(std::string_view text, std::size_t columns, std::size_t max_lines);

std::string decimal(double value, int places);
/// Such as "950", "12.3k" or "4.0G".
std::string short_count(double value);
inline std::string whole_count(std::uint64_t value) { return short_count(static_cast<double>(value)); }
/// Such as "0", "80us", "12ms", "3.4s" or "2.5h".
std::string short_time(double seconds);

}  // namespace tickferry::cli
