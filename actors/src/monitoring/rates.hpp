#pragma once
#include <array>
#include <cstdint>
#include <utility>

#include "observe/seconds.hpp"

namespace tickferry::detail {

/// The growth per second of some counters. It keeps two samples and measures from the older, which is at
/// least a second old, so that a rate is steady however often it is asked for.
template <std::size_t Count>
class Rates {
 public:
  using Values = std::array<std::uint64_t, Count>;

  explicit Rates(TimePoint start) : older_{start}, newer_{start} {}

  std::array<double, Count> sample(const Values& values, TimePoint now) {
    if (elapsed(newer_.time, now) >= std::chrono::seconds{1}) older_ = std::exchange(newer_, {now, values});
    const double span = seconds(elapsed(older_.time, now));
    std::array<double, Count> rates{};
    for (std::size_t index = 0; index < Count; ++index) {
      if (span > 0 && values[index] > older_.values[index])
        rates[index] = static_cast<double>(values[index] - older_.values[index]) / span;
    }
    return rates;
  }

 private:
  struct Sample {
    TimePoint time;
    Values values{};
  };

  Sample older_;
  Sample newer_;
};

}  // namespace tickferry::detail
