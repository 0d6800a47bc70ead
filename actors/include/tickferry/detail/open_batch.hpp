#pragma once
// Not API: the part of a connection that send() touches, kept here so that it inlines.
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "tickferry/detail/batch.hpp"

namespace tickferry::detail {

/// Tells threads apart with one load, where std::this_thread::get_id() makes a call.
inline const void* this_thread_tag() noexcept { return __builtin_thread_pointer(); }

/// The tag of an endpoint's game thread, or null until that has begun. Any thread.
using GameThread = std::atomic<const void*>;

/// Game thread. `limit` is at `cursor` whenever a send needs more than a copy: no buffer yet, hooks,
/// back-pressure or a closed connection.
struct OpenBatch {
  std::uint8_t* cursor = nullptr;
  std::uint8_t* limit = nullptr;
  std::size_t packets_left = 0;
  const GameThread* game_thread = nullptr;  // any other thread takes the checked path

  [[nodiscard]] bool on_game_thread() const noexcept {
    return game_thread->load(std::memory_order_relaxed) == this_thread_tag();
  }

  bool try_append(ByteView packet) noexcept {
    if (!on_game_thread()) return false;
    const auto room = static_cast<std::size_t>(limit - cursor);
    if (packet.size() + max_varint_size > room || packets_left == 0) return false;
    if (!is_short(packet) && packet.empty()) return false;
    --packets_left;
    cursor = write_packet(cursor, packet);
    return true;
  }
};

}  // namespace tickferry::detail
