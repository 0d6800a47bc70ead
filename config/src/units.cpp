#include "units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <numeric>
#include <optional>
#include <span>

#include "text.hpp"

namespace tickferry::settings {
namespace {

struct Unit {
  std::int64_t factor;
  std::string_view printed;
  std::string_view spellings;  // lower case, each between spaces
};

constexpr std::int64_t second = 1'000'000'000;

constexpr std::array size_units{
    Unit{std::int64_t{1} << 40U, "TiB", " tib ti t tebibyte tebibytes "},
    Unit{1'000'000'000'000, "TB", " tb terabyte terabytes "},
    Unit{std::int64_t{1} << 30U, "GiB", " gib gi g gibibyte gibibytes "},
    Unit{1'000'000'000, "GB", " gb gigabyte gigabytes "},
    Unit{std::int64_t{1} << 20U, "MiB", " mib mi m mebibyte mebibytes "},
    Unit{1'000'000, "MB", " mb megabyte megabytes "},
    Unit{1024, "KiB", " kib ki k kibibyte kibibytes "},
    Unit{1000, "kB", " kb kilobyte kilobytes "},
    Unit{1, "B", " b byte bytes "},
};

constexpr std::array time_units{
    Unit{86'400 * second, "d", " d day days "},
    Unit{3600 * second, "h", " h hr hrs hour hours "},
    Unit{60 * second, "min", " m min mins minute minutes "},
    Unit{second, "s", " s sec secs second seconds "},
    Unit{1'000'000, "ms", " ms msec msecs millis millisecond milliseconds "},
    // The micro sign and the Greek letter look alike, and keyboards give either.
    Unit{1000, "us", " us \xC2\xB5s \xCE\xBCs usec usecs micros microsecond microseconds "},
    Unit{1, "ns", " ns nsec nsecs nanos nanosecond nanoseconds "},
};

std::span<const Unit> units_of(Measure measure) {
  if (measure == Measure::bytes) return size_units;
  return time_units;
}

std::optional<std::int64_t> factor_of(std::string_view unit, Measure measure) {
  if (unit.find(' ') != std::string_view::npos) return std::nullopt;
  const std::string word = ' ' + lower_case(unit) + ' ';
  for (const Unit& known : units_of(measure)) {
    if (known.spellings.find(word) != std::string_view::npos) return known.factor;
  }
  return std::nullopt;
}

/// Text pasted from a document often has a no-break space before its unit.
std::string with_plain_spaces(std::string_view text) {
  std::string out{text};
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"}) {
    for (std::size_t at = 0; (at = out.find(space, at)) != std::string::npos;) {
      out.replace(at, space.size(), space.size(), ' ');
    }
  }
  return out;
}

/// `number` is digits, with underscores and at most one point.
Amount multiply(std::string number, std::int64_t factor, Measure measure) {
  const char* const fractional =
      measure == Measure::bytes ? "is not a whole number of bytes" : "is not a whole number of nanoseconds";
  std::erase(number, '_');
  std::int64_t divisor = 1;
  if (const std::size_t point = number.find('.'); point != std::string::npos) {
    number.erase(number.find_last_not_of('0') + 1);
    number.erase(point, 1);
    if (number.size() - point > std::numeric_limits<std::int64_t>::digits10) return {.fault = fractional};
    for (std::size_t i = point; i < number.size(); ++i) divisor *= 10;
  }
  number.insert(0, 1, '0');
  std::int64_t digits = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), digits).ec != std::errc{}) {
    return {.fault = divisor == 1 ? "is too large" : "has too many digits"};
  }
  const std::int64_t common = std::gcd(factor, divisor);
  factor /= common;
  divisor /= common;
  if (digits % divisor != 0) return {.fault = fractional};
  digits /= divisor;
  if (digits > std::numeric_limits<std::int64_t>::max() / factor) return {.fault = "is too large"};
  return {.value = digits * factor};
}

}  // namespace

Amount parse_amount(std::string_view text, Measure measure) {
  const std::string plain = with_plain_spaces(text);
  text = trim(plain);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789._"));
  const std::string_view unit = trim(text.substr(number.size()));
  if (number.find_first_of("0123456789") == std::string_view::npos ||
      std::count(number.begin(), number.end(), '.') > 1) {
    return {.fault = "does not start with a number"};
  }
  if (negative) return {.fault = "is negative"};
  if (unit.starts_with(',')) return {.fault = "has a comma, which is ambiguous: write 1.5 or 1500"};
  if (unit.empty()) {
    const bool zero = number.find_first_of("123456789") == std::string_view::npos;
    if (measure == Measure::bytes || zero) return multiply(std::string{number}, 1, measure);
    const std::string digits{number};
    return {.fault = "needs a unit: write " + excerpt(digits + " ms") + " or " + excerpt(digits + " s")};
  }
  if (const auto factor = factor_of(unit, measure)) return multiply(std::string{number}, *factor, measure);
  std::vector<std::string> names;
  for (const Unit& known : units_of(measure)) names.emplace(names.begin(), known.printed);
  return {.fault = "has an unknown unit: use " + one_of(names)};
}

std::string format_amount(std::int64_t value, Measure measure) {
  if (value == 0) return measure == Measure::bytes ? "0 B" : "0 s";
  const auto units = units_of(measure);
  const auto unit =
      std::find_if(units.begin(), units.end(), [&](const Unit& known) { return value % known.factor == 0; });
  return fmt::format("{} {}", value / unit->factor, unit->printed);
}

}  // namespace tickferry::settings
