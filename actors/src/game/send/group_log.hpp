#pragma once
#include <algorithm>
#include <utility>

#include "loop/batch_arena.hpp"
#include "loop/mixed_batch.hpp"
#include "tickferry/detail/open_batch.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

/// The packets that an endpoint's groups were sent, in call order, one block at a time. Game thread; the
/// loops read the stretches that a sealed batch names.
class GroupLog {
 public:
  /// `position` is where Connection::send() looks.
  GroupLog(BatchArena& arena, std::uint32_t& position, const Limits& limits)
      : arena_{arena}, position_{position} {
    set_limits(limits);
  }

  /// Of a block, and so the most that an open batch can take from it.
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] const std::uint8_t* bytes() const noexcept { return block_.begin; }
  [[nodiscard]] std::uint32_t position() const noexcept { return position_; }
  [[nodiscard]] Slab* slab() const noexcept { return block_.slab; }

  [[nodiscard]] bool takes(ByteView packet) const noexcept {
    return entry_size(packet) <= capacity_ && framed_size(packet) <= max_batch_;
  }
  [[nodiscard]] bool has_room(ByteView packet) const noexcept {
    return position_ + entry_size(packet) <= block_.capacity();
  }

  /// Returns its position.
  std::uint32_t begin_stretch(SendOptions options) noexcept {
    store_at(block_.begin + position_ + sizeof(StretchLink), options);
    return std::exchange(position_, position_ + std::uint32_t{stretch_header_size});
  }
  /// Closes a stretch, and points it to the one that begins next.
  void link(std::uint32_t stretch, std::uint32_t end) noexcept {
    store_at(block_.begin + stretch, StretchLink{end, position_});
  }
  void append(ByteView packet) noexcept {
    prefetch_to_write(block_.begin + position_ + 4 * cache_line_size);
    position_ = static_cast<std::uint32_t>(write_packet(block_.begin + position_, packet) - block_.begin);
  }

  // Only while no open batch reads the log.
  void renew() {
    arena_.release(std::exchange(block_, arena_.allocate(capacity_)).slab);
    position_ = 0;
  }
  /// A block serves many ticks, but one that could fill in the middle of the next would cut its batches.
  void end_tick() {
    if (position_ > capacity_ / 2) drop_block();
  }
  void set_limits(const Limits& limits) {
    drop_block();
    capacity_ = std::min(largest_block, limits.high_watermark / 4);
    max_batch_ = limits.max_batch;
  }

 private:
  static constexpr std::size_t largest_block = std::size_t{256} << 10U;

  static std::size_t entry_size(ByteView packet) noexcept {
    return stretch_header_size + framed_size(packet);
  }

  void drop_block() {
    arena_.release(std::exchange(block_, {}).slab);
    position_ = 0;
  }

  BatchArena& arena_;
  std::uint32_t& position_;
  std::size_t capacity_ = 0;
  std::size_t max_batch_ = 0;
  Region block_;
};

}  // namespace tickferry::detail
