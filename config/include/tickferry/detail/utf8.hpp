#pragma once
// Not API: UTF-8, as the configuration, the log, the listeners and the command read it.
#include <cstddef>
#include <string>
#include <string_view>

namespace tickferry::detail {

/// A byte that is not UTF-8 counts as one character, which is not `valid`.
struct Character {
  std::string_view bytes;
  char32_t code = 0;
  bool valid = false;

  /// Valid, and neither a control character nor a mark that steers a terminal's lines or direction.
  [[nodiscard]] bool is_printable() const noexcept;
  /// Its width in a terminal.
  [[nodiscard]] std::size_t columns() const noexcept;
};

/// Removes the first character from `text`, which must not be empty.
Character take_character(std::string_view& text) noexcept;

/// The offset of the first byte that is not UTF-8, or npos.
std::size_t find_invalid_utf8(std::string_view text) noexcept;

/// `text` as valid UTF-8 with no control character, cut at `max_bytes`: safe in a log or a terminal.
std::string printable(std::string_view text, std::size_t max_bytes = 1024);

/// Without the spaces, tabs and line ends around it.
std::string_view trim(std::string_view text) noexcept;

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::string_view without_bom(std::string_view text) noexcept {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace tickferry::detail
