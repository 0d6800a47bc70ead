#pragma once
#include <cstddef>
#include <cstdint>

#include "tickferry/bytes.hpp"

namespace tickferry::detail {

/// The caller has checked that it is there.
template <class Number>
Number big_endian_at(ByteView bytes, std::size_t offset) noexcept {
  Number number = 0;
  for (const std::uint8_t byte : bytes.subspan(offset, sizeof number))
    number = static_cast<Number>(number << 8U | byte);
  return number;
}

template <class Number>
void append_big_endian(Bytes& bytes, Number number) {
  for (std::size_t left = sizeof number; left != 0; --left)
    bytes.push_back(static_cast<std::uint8_t>(number >> (8 * (left - 1))));
}

/// How far one 32-bit counter is ahead of another, where both wrap.
constexpr std::int32_t lead_of(std::uint32_t counter, std::uint32_t other) noexcept {
  return static_cast<std::int32_t>(counter - other);
}

}  // namespace tickferry::detail
