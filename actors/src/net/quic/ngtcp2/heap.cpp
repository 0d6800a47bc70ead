#include "net/quic/ngtcp2/heap.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <functional>

namespace tickferry::detail::quic {
namespace {

/// It stands before each block.
struct alignas(std::max_align_t) BlockSize {
  std::size_t bytes;
};

#if defined(__SANITIZE_ADDRESS__)
constexpr bool uses_slots = false;  // which would hide a use after free
#elif defined(__has_feature)
constexpr bool uses_slots = !__has_feature(address_sanitizer);
#else
constexpr bool uses_slots = true;
#endif

}  // namespace

Heap::Heap() noexcept
    : allocator_{this, [](std::size_t size, void* heap) { return static_cast<Heap*>(heap)->allocate(size); },
                 [](void* block, void* heap) { static_cast<Heap*>(heap)->release(block); },
                 [](std::size_t count, std::size_t size, void* heap) {
                   void* const block = static_cast<Heap*>(heap)->resize(nullptr, count * size);
                   return block == nullptr ? block : std::memset(block, 0, count * size);
                 },
                 [](void* block, std::size_t size, void* heap) {
                   return static_cast<Heap*>(heap)->resize(block, size);
                 }} {}

bool Heap::is_slot(const void* block) const noexcept {
  return !std::less<>{}(block, slots_.data()) && std::less<>{}(block, slots_.data() + slots_.size());
}

// Smaller blocks tend to stay for the connection's life.
void* Heap::allocate(std::size_t size) noexcept {
  const auto vacant = static_cast<std::size_t>(std::countr_one(taken_));
  if (!uses_slots || size > sizeof(Slot) || size <= sizeof(Slot) - 16 || vacant == slots_.size())
    return resize(nullptr, size);
  taken_ |= static_cast<std::uint8_t>(1U << vacant);
  return &slots_[vacant];
}

// NOLINTBEGIN(cppcoreguidelines-no-malloc): ngtcp2 needs realloc()
void* Heap::resize(void* block, std::size_t size) noexcept {
  const bool leaves_slot = is_slot(block);
  BlockSize* const old = block == nullptr || leaves_slot ? nullptr : static_cast<BlockSize*>(block) - 1;
  const std::size_t before = old == nullptr ? 0 : old->bytes;
  auto* const moved = static_cast<BlockSize*>(std::realloc(old, sizeof(BlockSize) + size));
  if (moved == nullptr) return nullptr;
  moved->bytes = size;
  size_ += size - before;
  if (leaves_slot) std::memcpy(moved + 1, block, std::min(size, sizeof(Slot))), release(block);
  return moved + 1;
}

void Heap::release(void* block) noexcept {
  if (block == nullptr) return;
  if (is_slot(block)) {
    taken_ &= static_cast<std::uint8_t>(~(1U << (static_cast<Slot*>(block) - slots_.data())));
    return;
  }
  BlockSize* const header = static_cast<BlockSize*>(block) - 1;
  size_ -= header->bytes;
  std::free(header);
}
// NOLINTEND(cppcoreguidelines-no-malloc)

}  // namespace tickferry::detail::quic
