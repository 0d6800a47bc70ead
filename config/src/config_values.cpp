#include "tickferry/detail/config_values.hpp"

#include "units.hpp"

namespace tickferry::detail {

std::optional<Duration> parse_duration(std::string_view text) {
  const settings::Amount amount = settings::parse_amount(text, settings::Measure::nanoseconds);
  if (!amount.fault.empty()) return std::nullopt;
  return Duration{amount.value};
}

}  // namespace tickferry::detail
