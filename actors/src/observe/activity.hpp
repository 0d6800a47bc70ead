#pragma once
#include <atomic>
#include <cstdint>

#include "observe/track.hpp"

namespace tickferry::detail {

/// The host's code that a game thread calls for a connection.
enum class Callback : std::uint8_t {
  none,
  packets,
  receive_hooks,
  send_hooks,
  on_open,
  on_close,
  on_writable,
  on_receipt,
  on_flushed,
  on_arrival,
  login,
};

/// Which callback a game thread is in, so that observers can say where it is frozen. It is one word, since
/// the game thread writes it for each packet. Any thread reads it.
class Activity {
 public:
  struct Call {
    Callback callback = Callback::none;
    std::uint64_t connection = 0;
    std::uint16_t type = no_packet_type;

    bool operator==(const Call&) const = default;
  };

  /// For a call that may stand inside another.
  class Scope {
   public:
    Scope(Activity& activity, Call call) noexcept
        : word_{activity.word_}, outer_{word_.load(std::memory_order_relaxed)} {
      activity.set(call);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { word_.store(outer_, std::memory_order_relaxed); }

   private:
    std::atomic<std::uint64_t>& word_;
    std::uint64_t outer_;
  };

  void set(Call call) noexcept {
    word_.store(
        call.connection << 20U | std::uint64_t{call.type} << 4U | static_cast<std::uint8_t>(call.callback),
        std::memory_order_relaxed);
  }
  void clear() noexcept { word_.store(0, std::memory_order_relaxed); }

  [[nodiscard]] Call get() const noexcept {
    const std::uint64_t word = word_.load(std::memory_order_relaxed);
    if (word == 0) return {};
    return {static_cast<Callback>(word & 15U), word >> 20U, static_cast<std::uint16_t>(word >> 4U)};
  }

 private:
  std::atomic<std::uint64_t> word_{0};
};

}  // namespace tickferry::detail
