#pragma once
// Not API.
#include <atomic>
#include <cstdint>

#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// Acts as if every thread of the process had run a full memory fence. The standard library has none.
using ProcessFence = void (*)() noexcept;

/// An OwnedClosure that only one site's game thread calls, and so often that an owner must add nothing to a
/// call. That thread marks the call and then reads `direct_`; a revocation clears `direct_` and then reads
/// the mark. Each needs a fence between its two steps, and the revocation runs one for both.
class GameClosure {
 public:
  /// Whether a call of it may be under way already.
  enum class Nesting : std::uint8_t { possible, none };

  /// As OwnedClosure's. With a null `fence`, or an owner of another site, no owned call is direct.
  GameClosure(const DrainSite& site, const Owner* owner, ProcessFence fence, void* object,
              void (*destroy)(void*));
  GameClosure(const GameClosure&) = delete;
  GameClosure& operator=(const GameClosure&) = delete;
  ~GameClosure();

  /// Gives the object to `use`, and holds a revocation back meanwhile. False if that takes guarded() instead.
  /// Its last step may finish a revocation, and so run the owner's destructors.
  template <class Object, class Use>
  [[gnu::always_inline]] bool lend_directly(Use use, Nesting nesting = {}) const {
    const Call call{*this, nesting == Nesting::possible && calling_.load(std::memory_order_relaxed)};
    if (!is_direct()) [[unlikely]]
      return false;
    use(*static_cast<const Object*>(object_));
    return true;
  }
  [[nodiscard]] const OwnedClosure& guarded() const noexcept { return closure_; }
  /// Whether a direct call is under way. Any thread.
  [[nodiscard]] bool in_call() const noexcept { return calling_.load(std::memory_order_acquire); }
  /// To be used only inside a call.
  [[nodiscard]] const void* address() const noexcept { return object_; }

 private:
  friend class OwnerState;

  class Call {
   public:
    [[gnu::always_inline]] Call(const GameClosure& closure, bool nested) noexcept
        : closure_{closure}, nested_{nested} {
      closure_.mark(true);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    [[gnu::always_inline]] ~Call() {
      closure_.mark(nested_);
      if (!closure_.is_direct()) [[unlikely]]
        closure_.tell_owner();
    }

   private:
    const GameClosure& closure_;
    bool nested_;
  };

  [[nodiscard]] bool is_direct() const noexcept { return direct_.load(std::memory_order_acquire); }
  void mark(bool calling) const noexcept {
    calling_.store(calling, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  [[gnu::cold]] void tell_owner() const;

  const void* const object_;
  mutable std::atomic<bool> calling_{false};
  const ProcessFence fence_;
  std::atomic<bool> direct_;
  OwnerState* watcher_ = nullptr;  // the owner, if it has listed this
  OwnedClosure closure_;
};

}  // namespace tickferry::detail
