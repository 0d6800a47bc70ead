#include "text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tickferry::settings {
namespace {

constexpr std::size_t longest_excerpt = 64;

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::size_t width = b.size() + 1;
  std::vector<std::size_t> cells((a.size() + 1) * width);
  const auto at = [&](std::size_t i, std::size_t j) -> std::size_t& { return cells[i * width + j]; };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        at(i, j) = i + j;
        continue;
      }
      const std::size_t replace = at(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1);
      at(i, j) = std::min({at(i - 1, j) + 1, at(i, j - 1) + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return cells.back();
}

/// "Max-Batch", "maxBatch" and "max_batch" are all one spelling.
std::string spelling(std::string_view word) {
  std::string text = lower_case(word.substr(0, 2 * longest_excerpt));
  std::erase_if(text, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return text;
}

}  // namespace

std::string in_quotes(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const detail::Character character = detail::take_character(text);
    if (character.bytes == "\"" || character.bytes == "\\") out += '\\';
    if (character.is_printable()) {
      out += character.bytes;
    } else if (character.valid) {
      out += fmt::format("\\u{:04X}", std::uint32_t{character.code});
    } else {
      out += fmt::format("\\x{:02X}", static_cast<unsigned char>(character.bytes.front()));
    }
  }
  return out + '"';
}

std::string excerpt(std::string_view text) {
  if (text.size() <= longest_excerpt) return in_quotes(text);
  return in_quotes(std::string{text.substr(0, longest_excerpt)} + "...");
}

bool is_bare_key(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
  });
}

std::string dotted(std::string_view table, std::string_view name) {
  const std::string last =
      is_bare_key(name) && name.size() <= longest_excerpt ? std::string{name} : excerpt(name);
  return table.empty() ? last : std::string{table} + '.' + last;
}

std::string lower_case(std::string_view text) {
  std::string out{text};
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string one_of(const std::vector<std::string>& words) {
  std::string out;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) out += i + 1 == words.size() ? " or " : ", ";
    out += words[i];
  }
  return out;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string typed = spelling(word);
  std::string best;
  std::size_t best_distance = std::numeric_limits<std::size_t>::max();
  for (const std::string& candidate : candidates) {
    const std::string meant = spelling(candidate);
    const std::size_t distance = edit_distance(typed, meant);
    const bool part = std::min(typed.size(), meant.size()) >= 3 &&
                      (typed.find(meant) != std::string::npos || meant.find(typed) != std::string::npos);
    const bool close = part || distance <= std::max<std::size_t>(1, meant.size() / 3);
    if (close && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace tickferry::settings
