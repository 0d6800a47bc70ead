#include "tickferry/detail/utf8.hpp"

#include <utf8proc.h>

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

}  // namespace tickferry::detail
