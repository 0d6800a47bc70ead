#include "cells.hpp"

#include <fmt/core.h>

#include "support/log.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::cli {
namespace {

/// The bytes of `text` that fit.
std::size_t fitting(std::string_view text, std::size_t columns) {
  std::size_t bytes = 0;
  for (std::size_t used = 0; !text.empty();) {
    const detail::Character character = detail::take_character(text);
    used += character.columns();
    if (used > columns) break;
    bytes += character.bytes.size();
  }
  return bytes;
}

std::string padding(std::string_view text, std::size_t columns) {
  while (!text.empty()) columns -= detail::take_character(text).columns();
  return std::string(columns, ' ');
}

}  // namespace

std::string clipped(std::string_view text, std::size_t columns) {
  if (columns == 0) return {};
  std::string safe = detail::printable(text, 4096);
  if (fitting(safe, columns) == safe.size()) return safe;
  return safe.substr(0, fitting(safe, columns - 1)) + '~';
}

std::string left_cell(std::string_view text, std::size_t columns) {
  const std::string cell = clipped(text, columns);
  return cell + padding(cell, columns);
}

std::string right_cell(std::string_view text, std::size_t columns) {
  const std::string cell = clipped(text, columns);
  return padding(cell, columns) + cell;
}

std::vector<std::string> wrapped(std::string_view text, std::size_t columns, std::size_t max_lines) {
  const std::string indent = "      ";
  std::vector<std::string> lines;
  std::string rest = detail::printable(text);
  while (lines.size() + 1 < max_lines && fitting(rest, columns) < rest.size()) {
    const std::size_t space = rest.rfind(' ', fitting(rest, columns));
    if (space == std::string::npos || space <= indent.size()) break;
    lines.push_back(rest.substr(0, space));
    rest.replace(0, space + 1, indent);
  }
  lines.push_back(clipped(rest, columns));
  return lines;
}

std::string decimal(double value, int places) { return fmt::format("{:.{}f}", value, places); }

std::string short_count(double value) {
  if (value < 9999.5) return decimal(value, 0);
  for (const char unit : std::string_view{"kMGTPE"}) {
    value /= 1000;
    if (value < 999.5) return decimal(value, value < 99.95 ? 1 : 0) + unit;
  }
  return "huge";
}

std::string short_time(double seconds) {
  if (seconds <= 0) return "0";
  if (seconds < 999.5e-6) return decimal(seconds * 1e6, 0) + "us";
  if (seconds < 0.9995) return decimal(seconds * 1e3, 0) + "ms";
  if (seconds < 99.95) return decimal(seconds, 1) + "s";
  if (seconds < 5400) return decimal(seconds / 60, 1) + "m";
  if (seconds < 172'800) return decimal(seconds / 3600, 1) + "h";
  return short_count(seconds / 86'400) + "d";
}

}  // namespace tickferry::cli
