#pragma once
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/counters.hpp"

namespace tickferry::detail {

/// The spans of one name. Times are a Stopwatch's counts.
struct SpanKind {
  explicit SpanKind(std::string_view given);

  // Any thread may read these.
  const std::string key;   // as it was given
  const std::string name;  // fit to be shown
  Counter runs;
  Counter total;
  Counter self;
  Counter longest;

  /// Its share of the last tick that it had a part in.
  struct InTick {
    std::uint64_t id = 0;
    std::uint64_t runs = 0;
    std::uint64_t total = 0;
    std::uint64_t self = 0;
  } in_tick;
  std::uint32_t open = 0;  // more than 1 in a recursion, whose time must count once
};

/// Finds a kind by its name, which it copies, since the code that holds the name may be unloaded. Game
/// thread.
class SpanTable {
 public:
  SpanTable() { find("other"); }

  /// A name that is empty, too long or one too many gives "other".
  SpanKind& find(std::string_view name) {
    for (std::size_t slot = std::hash<std::string_view>{}(name);; ++slot) {
      SpanKind*& kind = slots_[slot % slots_.size()];
      if (kind == nullptr) [[unlikely]]
        return add(name, kind);
      if (kind->key == name) return *kind;
    }
  }

  /// Any thread. In the order in which they were first seen.
  [[nodiscard]] std::span<const std::unique_ptr<SpanKind>> all() const noexcept {
    return {kinds_.data(), count_.load(std::memory_order_acquire)};
  }

 private:
  static constexpr std::size_t most = 256 + 3;  // the game's, and "drain", "flush" and "other"

  SpanKind& add(std::string_view name, SpanKind*& slot);

  std::array<SpanKind*, 1024> slots_{};
  std::array<std::unique_ptr<SpanKind>, most> kinds_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace tickferry::detail
