#pragma once
// Sizes and times as people write them. The arithmetic is exact: no floating point, and no rounding.
#include <cstdint>
#include <string>
#include <string_view>

namespace tickferry::settings {

enum class Measure : std::uint8_t { bytes, nanoseconds };

struct Amount {
  std::int64_t value = 0;
  std::string fault{};  ///< Empty, or what is wrong with the text, such as "is negative".
};

Amount parse_amount(std::string_view text, Measure measure);

/// In the largest unit that keeps it whole.
std::string format_amount(std::int64_t value, Measure measure);

}  // namespace tickferry::settings
