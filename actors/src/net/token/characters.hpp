#pragma once
#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::token {

inline constexpr std::size_t longest = 8192;

/// Whether it has only what a JWT has: the alphabet of base64url, and dots.
inline bool has_token_characters(std::string_view text) noexcept {
  return std::all_of(text.begin(), text.end(), [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') || (each >= '0' && each <= '9') ||
           each == '-' || each == '_' || each == '.';
  });
}

/// A host's token, without the white space around it. Throws std::invalid_argument, which quotes none of it.
inline std::string checked_text(std::string_view text) {
  text = trim(without_bom(text));
  if (text.size() > longest) throw std::invalid_argument{"token: it has over 8 KiB"};
  if (!has_token_characters(text))
    throw std::invalid_argument{
        "token: a JWT has only letters, digits, - and _, and the dots between its parts"};
  return std::string{text};
}

}  // namespace tickferry::detail::token
