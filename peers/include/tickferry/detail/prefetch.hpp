#pragma once
// Not API. Between two ticks a connection's state leaves the cache, and with small batches waiting for it
// costs more than the codec does. But the order of the work is known, so it can be asked for ahead.
#include <array>
#include <cstddef>
#include <cstdint>

namespace tickferry::detail {

inline constexpr std::size_t cache_line_size = 64;

/// Only a hint: the memory need not be valid any more.
inline void prefetch(const void* memory, std::size_t size = 1) noexcept {
#if defined(__GNUC__)
  const auto* bytes = static_cast<const char*>(memory);
  for (std::size_t offset = 0; offset < size; offset += cache_line_size) __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + size - 1);
#endif
}

/// One line, taken away from any other core that holds it.
inline void prefetch_to_write([[maybe_unused]] const void* memory) noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
  asm volatile("prefetchw (%0)" : : "r"(memory));  // the builtin needs a -m flag to mean this
#elif defined(__GNUC__)
  __builtin_prefetch(memory, 1);
#endif
}

/// The separate allocations that one piece of work touches.
class Footprint {
 public:
  void add(const void* memory, std::size_t size) noexcept {
    if (memory == nullptr || count_ == places_.size()) return;
    places_[count_] = memory;
    sizes_[count_++] = static_cast<std::uint16_t>(size);
  }

  void prefetch() const noexcept {
    for (std::size_t index = 0; index < count_; ++index) detail::prefetch(places_[index], sizes_[index]);
  }

 private:
  std::array<const void*, 12> places_{};
  std::array<std::uint16_t, 12> sizes_{};
  std::uint8_t count_ = 0;
};

}  // namespace tickferry::detail
