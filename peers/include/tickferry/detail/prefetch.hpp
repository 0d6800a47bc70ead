#pragma once
// Not API. Between two ticks a connection's state leaves the cache, and with small batches waiting for it
// costs more than the codec does. But the order of the work is known, so it can be asked for ahead.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace tickferry::detail {

inline constexpr std::size_t cache_line_size = 64;

/// Only a hint: the memory need not be valid any more.
inline void prefetch_line([[maybe_unused]] const void* memory) noexcept {
#if defined(__GNUC__)
  __builtin_prefetch(memory);
  asm volatile("");  // or GCC finds that a function which only prefetches has no effect, and drops its calls
#endif
}

inline void prefetch(const void* memory, std::size_t size = 1) noexcept {
  const auto* bytes = static_cast<const char*>(memory);
  for (std::size_t offset = 0; offset < size; offset += cache_line_size) prefetch_line(bytes + offset);
  prefetch_line(bytes + size - 1);
}

/// One line, taken away from any other core that holds it.
inline void prefetch_to_write([[maybe_unused]] const void* memory) noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
  asm volatile("prefetchw (%0)" : : "r"(memory));  // the builtin needs a -m flag to mean this
#elif defined(__GNUC__)
  __builtin_prefetch(memory, 1);
#endif
}

/// The separate allocations that one piece of work touches, in the order in which it touches them.
class Footprint {
 public:
  enum class Part : std::uint8_t { actor, driver, codec };

  /// What is added from now on belongs to that part.
  void begin(Part part) noexcept { part_ = part; }
  void add(const void* memory, std::size_t size) noexcept {
    const std::uint8_t count = ends_.back();
    if (memory == nullptr || count == places_.size()) return;
    const std::size_t offset = offset_in_line(memory);
    const std::size_t lines =
        std::min((offset + size + cache_line_size - 1) / cache_line_size, cache_line_size - 1);
    places_[count] = static_cast<const char*>(memory) - offset + lines;
    for (auto later = static_cast<std::size_t>(part_); later < ends_.size(); ++later) ++ends_[later];
  }

  void prefetch() const noexcept { prefetch(0, ends_.back()); }
  void prefetch(Part part) const noexcept {
    const auto index = static_cast<std::size_t>(part);
    prefetch(index == 0 ? 0 : ends_[index - 1], ends_[index]);
  }

 private:
  void prefetch(std::size_t from, std::size_t to) const noexcept {
    for (; from < to; ++from) {
      const std::size_t lines = offset_in_line(places_[from]);
      for (std::size_t line = 0; line < lines; ++line) prefetch_line(places_[from] + line * cache_line_size);
    }
  }
  static std::size_t offset_in_line(const void* memory) noexcept {
    return reinterpret_cast<std::uintptr_t>(memory) % cache_line_size;
  }

  std::array<const char*, 15> places_{};  // each points into its first line, as far as it has lines
  std::array<std::uint8_t, 3> ends_{};    // of each part
  Part part_ = Part::actor;
};

}  // namespace tickferry::detail
