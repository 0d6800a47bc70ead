#include "cells.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "log.hpp"

namespace tickferry::cli {
namespace {

/// The columns of the character that `byte` starts. Any from U+1000 up may be wide, and counts as such, so
/// that no line overflows whatever the terminal's font and locale.
std::size_t columns_of(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  if (value >= 0x80 && value < 0xc0) return 0;
  return value > 0xe0 ? 2 : 1;
}

/// The bytes of `text` that fit.
std::size_t fitting(std::string_view text, std::size_t columns) {
  std::size_t bytes = 0;
  for (std::size_t used = 0; bytes < text.size(); ++bytes) {
    used += columns_of(text[bytes]);
    if (used > columns) break;
  }
  return bytes;
}

std::string padding(std::string_view text, std::size_t columns) {
  for (const char byte : text) columns -= columns_of(byte);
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

std::string decimal(double value, int places) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f", places, value);
  return text.data();
}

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
