#pragma once
#include <vector>

#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

/// Spare buffers, most recently used first, since those are still in the cache. One thread at a time.
class BufferPool {
 public:
  /// Empty, and with no memory if there is none to spare.
  Buffer take() noexcept {
    if (spare_.empty()) return {};
    Buffer buffer = std::move(spare_.back());
    spare_.pop_back();
    held_ -= buffer.capacity();
    return buffer;
  }

  /// Leaves `buffer` as it is if the pool has no use for it.
  void offer(Buffer& buffer) {
    if (buffer.capacity() == 0 || buffer.capacity() > max_buffer || held_ + buffer.capacity() > max_held)
      return;
    buffer.clear();
    held_ += buffer.capacity();
    spare_.push_back(std::move(buffer));
  }

 private:
  // Small, because each buffer in time grows to the largest use that any has had.
  static constexpr std::size_t max_buffer = std::size_t{1} << 20U;
  static constexpr std::size_t max_held = std::size_t{2} << 20U;

  std::vector<Buffer> spare_;
  std::size_t held_ = 0;
};

}  // namespace tickferry::detail
