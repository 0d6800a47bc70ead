#pragma once
// A parsed TOML file, in types of our own, so that only document.cpp compiles the parser.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tickferry::settings {

struct Node {
  enum class Kind : std::uint8_t { table, boolean, integer, decimal, string, other };

  Kind kind = Kind::table;
  std::string name{};
  std::size_t line = 0;
  std::string text{};  ///< A scalar's value, spelt out. For the rest, what it is: "an array".
  std::vector<Node> children{};
};

/// Throws ConfigError, which names `source`.
Node parse_document(std::string_view text, std::string_view source);

}  // namespace tickferry::settings
