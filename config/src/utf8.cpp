#include "tickferry/detail/utf8.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace tickferry::detail {

bool Character::is_printable() const noexcept {
  const bool steers = code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
                      (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF;
  return valid && !steers && utf8proc_category(static_cast<utf8proc_int32_t>(code)) != UTF8PROC_CATEGORY_CC;
}

std::size_t Character::columns() const noexcept {
  return static_cast<std::size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(code)));
}

Character take_character(std::string_view& text) noexcept {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                 static_cast<utf8proc_ssize_t>(text.size()), &code);
  const Character character{text.substr(0, size > 0 ? static_cast<std::size_t>(size) : 1),
                            static_cast<char32_t>(code), size > 0};
  text.remove_prefix(character.bytes.size());
  return character;
}

std::size_t find_invalid_utf8(std::string_view text) noexcept {
  for (std::string_view rest = text; !rest.empty();) {
    if (!take_character(rest).valid) return text.size() - rest.size() - 1;
  }
  return std::string_view::npos;
}

std::string printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty()) {
    const Character character = take_character(text);
    const std::string_view shown = character.is_printable() ? character.bytes : "?";
    if (result.size() + shown.size() > max_bytes) break;
    result += shown;
  }
  return result;
}

std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace tickferry::detail
