#include "document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "source_text.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/utf8.hpp"
#include "toml_library.hpp"

namespace tickferry::settings {
namespace {

namespace toml = tickferry_toml;

std::string decimal_text(double value) {
  const std::string text = fmt::format("{:.15g}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

Node convert(const toml::node& from) {
  using Kind = Node::Kind;
  if (const auto* value = from.as_string()) return {.kind = Kind::string, .text = value->get()};
  if (const auto* value = from.as_boolean()) {
    return {.kind = Kind::boolean, .text = value->get() ? "true" : "false"};
  }
  if (const auto* value = from.as_integer()) {
    return {.kind = Kind::integer, .text = std::to_string(value->get())};
  }
  if (const auto* value = from.as_floating_point()) {
    return {.kind = Kind::decimal, .text = decimal_text(value->get())};
  }
  const toml::table* table = from.as_table();
  if (table == nullptr) return {.kind = Kind::other, .text = from.is_array() ? "an array" : "a date or time"};

  Node node{.text = "a table"};
  for (const auto& [key, value] : *table) {
    Node& child = node.children.emplace_back(convert(value));
    child.name = key.str();
    child.line = key.source().begin.line;
  }
  std::stable_sort(node.children.begin(), node.children.end(),
                   [](const Node& a, const Node& b) { return a.line < b.line; });
  return node;
}

}  // namespace

Node parse_document(std::string_view text, std::string_view source) {
  text = detail::without_bom(text);
  if (const auto problem = screen(text)) throw ConfigError{source, {*problem}};
  try {
    return convert(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw ConfigError{source, {syntax_problem(text, error.source().begin.line, error.description())}};
  }
}

}  // namespace tickferry::settings
