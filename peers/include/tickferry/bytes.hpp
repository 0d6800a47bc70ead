#pragma once
/// @file
/// Bytes, and views of them.
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tickferry {

/// Bytes that own their memory.
using Bytes = std::vector<std::uint8_t>;
/// A view of another's bytes.
using ByteView = std::span<const std::uint8_t>;

/// The same memory, seen as bytes.
inline ByteView bytes_of(std::string_view text) noexcept {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}
/// The same memory, seen as text.
inline std::string_view text_of(ByteView bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tickferry
