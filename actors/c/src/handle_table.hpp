#pragma once
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "boundary.hpp"

namespace tickferry::c {

struct Kind {
  std::uintptr_t number;  // which each of its handles carries
  const char* name;       // for messages
};

constexpr Kind kind_of(const tickferry_site* /*handle*/) { return {0, "site"}; }
constexpr Kind kind_of(const tickferry_owner* /*handle*/) { return {1, "owner"}; }
constexpr Kind kind_of(const tickferry_ticket* /*handle*/) { return {2, "ticket"}; }
constexpr Kind kind_of(const tickferry_promise* /*handle*/) { return {3, "promise"}; }
constexpr Kind kind_of(const tickferry_runtime* /*handle*/) { return {4, "runtime"}; }
constexpr Kind kind_of(const tickferry_server* /*handle*/) { return {20, "server"}; }
constexpr Kind kind_of(const tickferry_identity* /*handle*/) { return {5, "identity"}; }
constexpr Kind kind_of(const tickferry_transport* /*handle*/) { return {6, "transport"}; }
constexpr Kind kind_of(const tickferry_inlet* /*handle*/) { return {7, "inlet"}; }
constexpr Kind kind_of(const tickferry_enet* /*handle*/) { return {8, "ENet host"}; }
constexpr Kind kind_of(const tickferry_endpoint* /*handle*/) { return {9, "endpoint"}; }
constexpr Kind kind_of(const tickferry_connection* /*handle*/) { return {10, "connection"}; }
constexpr Kind kind_of(const tickferry_group* /*handle*/) { return {11, "group"}; }
constexpr Kind kind_of(const tickferry_listener* /*handle*/) { return {12, "listener"}; }
constexpr Kind kind_of(const tickferry_token_key* /*handle*/) { return {13, "token key"}; }
constexpr Kind kind_of(const tickferry_login* /*handle*/) { return {16, "login"}; }

/// The objects behind one type of handle. A handle is a count of its slot's uses, its type, the slot's index
/// and a set bit. So one that was freed, never made or made by another table is told from a live one without
/// touching freed memory, and none is the address of a Lent object. Any thread, with no lock.
/// A table is static, starts as zeros and has no destructor, so it works during a process's start and its
/// exit. Its first block is part of it, so a host with few handles leaves no memory behind at an unload.
template <class Handle, class Object, std::uint32_t BlockSize = 256, class Aside = std::monostate>
class HandleTable {
 public:
  template <class... Arguments>
  Handle* make(Arguments&&... arguments) {
    const std::uint32_t index = take_index();
    Slot& slot = slot_at(index);
    try {
      new (slot.storage.data()) Object(std::forward<Arguments>(arguments)...);
    } catch (...) {
      give_back(index);
      throw;
    }
    std::uintptr_t& uses = history_of(index).uses;
    if ((++uses << (type_bits + index_bits + 1)) == 0) uses = 1;
    const std::uintptr_t bits = ((uses << type_bits | kind.number) << index_bits | index) << 1U | 1U;
    slot.handle.store(bits, std::memory_order_release);
    return reinterpret_cast<Handle*>(bits);  // NOLINT(performance-no-int-to-ptr): it is never dereferenced
  }

  /// Null unless it is live.
  [[nodiscard]] Object* find(const Handle* handle) noexcept {
    const auto bits = reinterpret_cast<std::uintptr_t>(handle);
    if (bits == 0) [[unlikely]]
      return nullptr;
    // The first block is tried without a look at `blocks_`, which would be one more load to wait for.
    Slot* slot = &first_block_.slots[index_in(bits) % BlockSize];
    if (slot->handle.load(std::memory_order_acquire) != bits) [[unlikely]] {
      Block* const block = blocks_[index_in(bits) / BlockSize].load(std::memory_order_acquire);
      if (block == nullptr) return nullptr;
      slot = &block->slots[index_in(bits) % BlockSize];
      if (slot->handle.load(std::memory_order_acquire) != bits) return nullptr;
    }
    return slot->object();
  }

  Object& at(const Handle* handle) {
    Object* const object = find(handle);
    if (object == nullptr) refuse(handle);
    return *object;
  }

  /// Null for one that has been freed. It still throws for null, and for what never was of this type.
  Object* unless_freed(const Handle* handle) {
    if (Object* const object = find(handle)) return object;
    const auto bits = reinterpret_cast<std::uintptr_t>(handle);
    const std::uintptr_t type = (bits >> (index_bits + 1)) % (1U << type_bits);
    if ((bits & 1U) == 0 || type != kind.number || index_in(bits) >= used_.load()) refuse(handle);
    return nullptr;
  }

  /// A value for each handle that is seldom read, and so must not widen the slots. Whoever makes one sets it.
  Aside& aside(const Handle* handle) {
    at(handle);
    return history_of(index_in(reinterpret_cast<std::uintptr_t>(handle))).aside;
  }

  /// The handle is stale before the object's destructor runs, which may call the host.
  void destroy(const Handle* handle) {
    Object& object = at(handle);
    auto bits = reinterpret_cast<std::uintptr_t>(handle);
    const std::uint32_t index = index_in(bits);
    if (!slot_at(index).handle.compare_exchange_strong(bits, 0)) refuse(handle);
    object.~Object();
    give_back(index);
  }

 private:
  static constexpr unsigned index_bits = 20;
  static constexpr std::uint32_t max_slots = std::uint32_t{1} << index_bits;
  static constexpr unsigned type_bits = 5;
  static constexpr Kind kind = kind_of(static_cast<Handle*>(nullptr));
  static_assert(kind.number >> type_bits == 0);

  static std::uint32_t index_in(std::uintptr_t bits) noexcept {
    return static_cast<std::uint32_t>((bits >> 1U) % max_slots);
  }

  struct Slot {
    std::atomic<std::uintptr_t> handle{0};
    alignas(Object) std::array<std::byte, sizeof(Object)> storage{};

    Object* object() noexcept { return std::launder(reinterpret_cast<Object*>(storage.data())); }
  };
  struct History {
    std::uintptr_t uses = 0;
    std::atomic<std::uint32_t> next_free{0};
    Aside aside{};
  };
  /// What a look-up does not read stands apart, since each send makes one.
  struct alignas(64) Block {
    std::array<Slot, BlockSize> slots{};
    std::array<History, BlockSize> histories{};
  };

  [[noreturn]] static void refuse(const Handle* handle) {
    if (handle == nullptr) refuse_null(kind.name);
    throw Refusal{TICKFERRY_STALE_HANDLE,
                  std::string{"this "} + kind.name + " has been freed, or never was one"};
  }

  Block& block_of(std::uint32_t index) noexcept { return *blocks_[index / BlockSize].load(); }
  Slot& slot_at(std::uint32_t index) noexcept { return block_of(index).slots[index % BlockSize]; }
  History& history_of(std::uint32_t index) noexcept { return block_of(index).histories[index % BlockSize]; }

  /// The free list's head is an index plus one, under a count of changes so that a stale head never matches.
  static std::uint64_t new_head(std::uint64_t old_head, std::uint32_t first) noexcept {
    return ((old_head >> 32U) + 1) << 32U | first;
  }

  std::uint32_t take_index() {
    for (std::uint64_t head = free_.load(); static_cast<std::uint32_t>(head) != 0;) {
      const std::uint32_t index = static_cast<std::uint32_t>(head) - 1;
      const std::uint32_t next = history_of(index).next_free.load(std::memory_order_relaxed);
      if (free_.compare_exchange_weak(head, new_head(head, next))) return index;
    }
    const std::uint64_t index = used_.fetch_add(1);
    if (index >= max_slots) {
      throw Refusal{TICKFERRY_NO_MEMORY,
                    std::string{"at most 1,048,576 handles of one type can be live; free a "} + kind.name};
    }
    std::atomic<Block*>& block = blocks_[index / BlockSize];
    if (index < BlockSize) {
      block.store(&first_block_);
    } else if (Block* none = block.load(); none == nullptr) {
      auto made = std::make_unique<Block>();
      if (block.compare_exchange_strong(none, made.get())) std::ignore = made.release();
    }
    return static_cast<std::uint32_t>(index);
  }

  void give_back(std::uint32_t index) noexcept {
    std::uint64_t head = free_.load(std::memory_order_relaxed);
    do {
      history_of(index).next_free.store(static_cast<std::uint32_t>(head), std::memory_order_relaxed);
    } while (!free_.compare_exchange_weak(head, new_head(head, index + 1)));
  }

  std::array<std::atomic<Block*>, max_slots / BlockSize> blocks_{};
  Block first_block_{};
  std::atomic<std::uint64_t> free_{0};
  std::atomic<std::uint64_t> used_{0};
};

/// The first word of what a callback is lent by its address, which is too often to go through a table.
enum class Lent : std::uint32_t { call = 0x6C6C6163, event = 0x746E7665 };

/// Throws if it is null, a handle, or lent as something else.
template <class Object>
Object& lent_as(Lent expected, Object* object, const char* argument) {
  const bool is_handle = (reinterpret_cast<std::uintptr_t>(required(object, argument)) & 1U) != 0;
  if (is_handle || std::memcmp(object, &expected, sizeof expected) != 0)
    throw Refusal{TICKFERRY_STALE_HANDLE,
                  std::string{"this is not the "} + argument + " that a callback was given"};
  return *object;
}

}  // namespace tickferry::c
