#pragma once
// Not API: the parts of a connection and its endpoint that send() touches, kept here so that it inlines.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/prefetch.hpp"
#include "tickferry/detail/thread_tag.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

/// For each first byte of a packet, whether a hook may want that packet.
using HookedBytes = std::array<bool, 256>;

/// What a send must know of its endpoint. Handles keep it alive. Game thread, but for the atomics.
struct SendGate {
  std::atomic<const void*> game_thread{nullptr};  // its tag, or null until it has begun
  std::atomic<bool> gone{false};                  // with its runtime
  std::uint32_t log_position = 0;                 // of the next packet for a group
  bool busy = false;                              // inside another outbound call, which must finish first
  HookedBytes hooked{};

  [[nodiscard]] bool on_game_thread() const noexcept {
    return game_thread.load(std::memory_order_relaxed) == this_thread_tag();
  }
};

/// In a batch that reads the group log, a zero and a position: the log's packets before there come first.
inline constexpr std::size_t marker_size = 1 + sizeof(SendGate::log_position);

/// Game thread. `limit` is at `cursor` whenever a send needs more than a copy: no buffer yet, back-pressure
/// or a closed connection.
struct OpenBatch {
  static constexpr std::size_t max_overhead = marker_size + max_varint_size;
  static constexpr std::uint8_t neither = 2;

  std::uint8_t* cursor = nullptr;
  std::uint8_t* limit = nullptr;
  std::atomic<const SendGate*> home_gate{
      nullptr};  // any thread reads it, to learn whether the rest is its own
  std::uint32_t packets_left = 0;
  std::uint32_t incompressible = 0;  // bytes
  std::uint32_t log_seen = 0;        // the position in its last marker
  std::uint32_t markers = 0;
  Reliability reliability = Reliability::reliable_ordered;
  std::uint8_t channel = 0;
  std::uint8_t shuns = neither;  // the value of SendOptions::compressible that needs another batch
  bool only_small = true;
  bool reads_log = false;
  bool gated = false;  // it reads the log, or the endpoint has send hooks

  [[nodiscard]] const SendGate& gate() const noexcept { return *home_gate.load(std::memory_order_relaxed); }

  [[nodiscard]] bool must_wait(ByteView packet) const noexcept {
    if (!gated) [[likely]]
      return false;
    const SendGate& own = gate();
    return own.hooked[packet.front()] || own.busy;
  }

  [[nodiscard]] bool suits(SendOptions options) const noexcept {
    return options.reliability == reliability && options.channel == channel &&
           static_cast<std::uint8_t>(options.compressible) != shuns;
  }

  [[nodiscard]] bool fits(ByteView packet, SendOptions options) const noexcept {
    return packet.size() + max_overhead <= static_cast<std::size_t>(limit - cursor) && packets_left != 0 &&
           suits(options) && (is_short(packet) || !packet.empty());
  }

  /// Any thread: whether a send is a copy, unless it must wait.
  [[nodiscard, gnu::always_inline]] bool takes(ByteView packet, SendOptions options) const noexcept {
    return gate().on_game_thread() && fits(packet, options);
  }

  [[gnu::always_inline]] void copy(ByteView packet, SendOptions options) noexcept {
    if (gated && reads_log && log_seen != gate().log_position) [[unlikely]] {
      log_seen = gate().log_position;
      ++markers;
      *cursor = 0;
      std::memcpy(cursor + 1, &log_seen, sizeof log_seen);
      cursor += marker_size;
    }
    prefetch_to_write(cursor + cache_line_size);
    --packets_left;
    if (!options.compressible) incompressible += static_cast<std::uint32_t>(framed_size(packet));
    if (!is_short(packet) && packet.size() >= large_packet) only_small = false;
    cursor = write_packet(cursor, packet);
  }
};

}  // namespace tickferry::detail
