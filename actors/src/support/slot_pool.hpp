#pragma once
#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// Keeps objects side by side, so that visiting them all walks few pages. Any thread. Each object keeps the
/// pool alive, and the pool keeps the memory of as many as it ever held.
template <class T>
class SlotPool : public std::enable_shared_from_this<SlotPool<T>> {
 public:
  struct Destroy {
    std::shared_ptr<SlotPool> pool;
    void operator()(T* object) const noexcept {
      object->~T();
      pool->give_back(object);
    }
  };
  using Pointer = std::unique_ptr<T, Destroy>;

  template <class... Arguments>
  Pointer make(Arguments&&... arguments) {
    void* const slot = take();
    try {
      return {new (slot) T(std::forward<Arguments>(arguments)...), Destroy{this->shared_from_this()}};
    } catch (...) {
      give_back(slot);
      throw;
    }
  }

 private:
  // With an even number of lines, the same field of every object would crowd into a part of the cache's sets.
  static constexpr std::size_t lines_per_slot = ((sizeof(T) + cache_line_size - 1) / cache_line_size) | 1U;
  struct alignas(cache_line_size) Slot {
    std::array<std::byte, lines_per_slot * cache_line_size> bytes;
  };
  static constexpr std::size_t slots_per_block = 128;
  using Block = std::array<Slot, slots_per_block>;

  /// What a slot holds while it is free.
  struct Vacancy {
    Vacancy* next;
  };

  void* take() {
    const std::lock_guard lock{mutex_};
    if (free_ == nullptr) {
      Block& block = *blocks_.emplace_back(std::make_unique<Block>());
      for (auto slot = block.rbegin(); slot != block.rend(); ++slot) free_ = new (&*slot) Vacancy{free_};
    }
    return std::exchange(free_, free_->next);
  }

  void give_back(void* slot) noexcept {
    const std::lock_guard lock{mutex_};
    free_ = new (slot) Vacancy{free_};
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
  Vacancy* free_ = nullptr;
};

}  // namespace tickferry::detail
