#pragma once
#include <ngtcp2/ngtcp2.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace tickferry::detail::quic {

/// The memory of one ngtcp2 connection, which it counts. Its connection's thread.
class Heap {
 public:
  Heap() noexcept;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() = default;

  [[nodiscard]] const ngtcp2_mem* allocator() const noexcept { return &allocator_; }
  /// What it has from the system.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  /// For the record of a packet that is on its way, or of a frame in it. A tick's need no allocation.
  struct alignas(std::max_align_t) Slot {
    std::array<std::byte, 128> bytes;
  };

  void* allocate(std::size_t size) noexcept;
  void* resize(void* block, std::size_t size) noexcept;
  void release(void* block) noexcept;
  [[nodiscard]] bool is_slot(const void* block) const noexcept;

  ngtcp2_mem allocator_;
  std::size_t size_ = 0;
  std::uint8_t taken_ = 0;  // a bit for each slot
  std::array<Slot, 8> slots_{};
};

}  // namespace tickferry::detail::quic
