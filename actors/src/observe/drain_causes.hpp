#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "observe/meter_context.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// What took the time of the drain or the tick in hand, in a fixed amount of memory. Game thread.
class DrainCauses {
 public:
  struct Entry {
    const char* handler;  // the same name always has the same address
    std::uint64_t connection = 0;
    std::uint16_t type = no_packet_type;
    std::uint32_t runs = 1;
    Duration took{};
  };

  DrainCauses() { entries_.reserve(capacity); }

  void clear() noexcept { entries_.clear(); }
  void add(const Entry& entry) noexcept;
  /// Adds up the entries of each cause, and keeps those that took longest, in that order.
  std::span<const Entry> keep_longest(std::size_t most) noexcept;
  /// The eight that took longest. A type is as in an entry, and has no name yet.
  std::vector<DrainCause> describe(const MeterContext& context);

 private:
  static constexpr std::size_t capacity = 1024;

  std::vector<Entry> entries_;
};

}  // namespace tickferry::detail
