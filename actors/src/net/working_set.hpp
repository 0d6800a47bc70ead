#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// The many small allocations that a connection's turn touches. They are cold by its next tick, and to fetch
/// them all at once is several times as quick as to miss one after another. An address that has gone stale
/// does no harm. One thread at a time.
class WorkingSet {
 public:
  enum Use : std::uint8_t { reading = 1, writing = 2, both = 3 };

  void clear() noexcept { count_ = 0; }
  void add(Use use, const void* memory, std::size_t size) noexcept {
    if (memory == nullptr || size == 0 || count_ == places_.size()) return;
    places_[count_] = memory;
    shapes_[count_++] = {static_cast<std::uint16_t>(size), use};
  }
  void prefetch(Use use) const noexcept {
    for (std::size_t index = 0; index < count_; ++index) {
      if ((shapes_[index].use & use) != 0) detail::prefetch(places_[index], shapes_[index].size);
    }
  }

 private:
  struct Shape {
    std::uint16_t size;
    Use use;
  };
  static constexpr std::size_t most = 48;

  std::size_t count_ = 0;
  std::array<Shape, most> shapes_{};
  std::array<const void*, most> places_{};
};

}  // namespace tickferry::detail
