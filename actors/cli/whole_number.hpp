#pragma once
#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <charconv>
#include <cstdint>
#include <string>

namespace tickferry::cli {

/// For Option::transform(). CLI11 alone would read 010 as octal, and wrap -1 around.
inline CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  const std::string range = fmt::format("{} to {}", least, most);
  const auto check = [=](std::string& text) -> std::string {
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end || value < least || value > most) {
      return "'" + text + "' is not a whole number from " + range;
    }
    text = std::to_string(value);
    return {};
  };
  return {check, range};
}

}  // namespace tickferry::cli
