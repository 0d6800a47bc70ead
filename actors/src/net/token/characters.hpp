#pragma once
#include <algorithm>
#include <string_view>

namespace tickferry::detail::token {

/// Whether it has only what a JWT has: the alphabet of base64url, and dots.
inline bool has_token_characters(std::string_view text) noexcept {
  return std::all_of(text.begin(), text.end(), [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') || (each >= '0' && each <= '9') ||
           each == '-' || each == '_' || each == '.';
  });
}

}  // namespace tickferry::detail::token
