#pragma once
#include <algorithm>
#include <atomic>
#include <cstddef>

namespace tickferry::detail {

/// What a listener's links hold of their peers' bytes, before those are frames. Any thread.
class HeldBytes {
 public:
  explicit HeldBytes(std::size_t most) noexcept : most_{most} {}

  /// `charged` is the link's own count. False if all hold too much, and this one more than its share.
  bool charge(std::size_t& charged, std::size_t memory) noexcept {
    constexpr std::size_t usual = std::size_t{64} << 10U;  // which the limit on connections bounds
    const std::size_t before = charged;
    charged = std::max(memory, usual) - usual;
    if (before == 0 && charged == 0) return true;
    const std::size_t holders = holders_ +=
        static_cast<std::size_t>(charged != 0) - static_cast<std::size_t>(before != 0);
    const std::size_t held = held_ += charged - before;
    return held <= most_ || charged <= most_ / std::max<std::size_t>(holders, 1);
  }

 private:
  const std::size_t most_;
  std::atomic<std::size_t> held_{0};
  std::atomic<std::size_t> holders_{0};
};

}  // namespace tickferry::detail
