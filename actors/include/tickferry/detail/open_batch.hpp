#pragma once
// Not API: the parts of a connection and its endpoint that send() touches, kept here so that it inlines.
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/prefetch.hpp"
#include "tickferry/detail/thread_tag.hpp"
#include "tickferry/peer.hpp"

namespace tickferry {
class Connection;
class PacketEvent;
}  // namespace tickferry

namespace tickferry::detail {

class GameClosure;

/// For each first byte of a packet, whether a hook may want that packet.
using HookedBytes = std::array<bool, 256>;

/// What a list of hooks shows of itself.
struct HookSummary {
  using Hook = std::function<void(const Connection&, PacketEvent&)>;

  bool any_removed = false;           // while it was running, and so not yet destroyed
  const GameClosure* only = nullptr;  // if there is one hook, and it wants every packet
  const Hook* function = nullptr;     // in that closure
  HookedBytes hooked{};
};

/// For each first byte of a packet, how many more calls of the send hooks need not be timed.
struct UntimedCalls {
  std::array<std::uint8_t, 256> left{};

  bool take(std::uint8_t first_byte) noexcept {
    if (left[first_byte] == 0) [[unlikely]]
      return false;
    --left[first_byte];
    return true;
  }
};

/// What a send must know of its endpoint. Handles keep it alive. Game thread, but for the atomics.
struct SendGate {
  std::atomic<const void*> game_thread{nullptr};  // its tag, or null until it has begun
  std::atomic<bool> gone{false};                  // with its runtime
  std::uint32_t log_position = 0;                 // of the next packet for a group
  alignas(8) bool busy = false;                   // inside another outbound call, which must finish first
  alignas(8) bool in_drain = false;
  bool has_waiting = false;  // calls that were put off while it was busy
  HookSummary hooks;
  UntimedCalls untimed;

  [[nodiscard]] bool on_game_thread() const noexcept {
    return game_thread.load(std::memory_order_relaxed) == this_thread_tag();
  }
};

/// In a batch that reads the group log, a zero and a position: the log's packets before there come first.
inline constexpr std::size_t marker_size = 1 + sizeof(SendGate::log_position);

/// The sends that a batch takes. It is one word, so that a send tests it at once.
struct alignas(std::uint32_t) BatchMode {
  Reliability reliability = Reliability::reliable_ordered;
  std::uint8_t channel = 0;
  // Where there are secrets to guard, one of these is always set: the two kinds share no batch.
  bool shuns_compressible = false;
  bool shuns_incompressible = false;

  [[nodiscard]] constexpr std::uint32_t bits() const noexcept { return std::bit_cast<std::uint32_t>(*this); }
  void change_to(SendOptions options) noexcept {
    const bool guards = shuns_compressible || shuns_incompressible;
    *this = {options.reliability, options.channel, guards && !options.compressible,
             guards && options.compressible};
  }
};

/// Game thread. `limit` is at `cursor` whenever a send needs more than a copy: no buffer yet, no packets
/// left, back-pressure or a closed connection.
struct OpenBatch {
  static constexpr std::size_t max_overhead = marker_size + max_varint_size;

  std::uint8_t* cursor = nullptr;
  std::uint8_t* limit = nullptr;
  std::atomic<SendGate*> home_gate{nullptr};  // any thread reads it, to learn whether the rest is its own
  const Connection* handle = nullptr;         // for hooks
  std::uint32_t packets_left = 0;
  std::uint32_t incompressible = 0;  // bytes
  std::uint32_t log_seen = 0;        // the position in its last marker
  std::uint32_t markers = 0;
  BatchMode mode;
  bool only_small = true;
  bool reads_log = false;
  bool gated = false;  // it reads the log, or the endpoint has send hooks

  [[nodiscard]] SendGate& gate() const noexcept { return *home_gate.load(std::memory_order_relaxed); }

  [[nodiscard]] bool suits(SendOptions options) const noexcept {
    const BatchMode wanted{options.reliability, options.channel};
    const BatchMode tested{Reliability{0xff}, 0xff, options.compressible, !options.compressible};
    return (mode.bits() & tested.bits()) == wanted.bits();
  }

  [[nodiscard]] bool has_room(ByteView packet) const noexcept {
    return packet.size() + max_overhead <= static_cast<std::size_t>(limit - cursor);
  }

  // One test at a time, since a hint on several together is lost.
  [[nodiscard, gnu::always_inline]] bool fits(ByteView packet, SendOptions options) const noexcept {
    if (!has_room(packet)) [[unlikely]]
      return false;
    if (!suits(options)) [[unlikely]]
      return false;
    if (packet.empty()) [[unlikely]]
      return false;
    return true;
  }

  /// Any thread: whether a send is a copy, unless it is gated.
  [[nodiscard, gnu::always_inline]] bool takes(ByteView packet, SendOptions options) const noexcept {
    return gate().on_game_thread() && fits(packet, options);
  }

  [[gnu::always_inline]] void copy(ByteView packet, bool compressible) noexcept {
    follow_log();
    append_bytes(packet, compressible);
  }

  [[gnu::always_inline]] void follow_log() noexcept {
    if (reads_log && log_seen != gate().log_position) [[unlikely]] {
      log_seen = gate().log_position;
      ++markers;
      *cursor = 0;
      std::memcpy(cursor + 1, &log_seen, sizeof log_seen);
      cursor += marker_size;
    }
  }

  [[gnu::always_inline]] void append_bytes(ByteView packet, bool compressible) noexcept {
    prefetch_to_write(cursor + cache_line_size);
    if (!compressible) incompressible += static_cast<std::uint32_t>(framed_size(packet));
    // is_short(), as one comparison: GCC makes that two here, and moves the short copy out of line.
    if (packet.size() - 8 <= 32 - 8) [[likely]] {
      cursor = write_packet(cursor, packet);
    } else {
      if (packet.size() >= large_packet) only_small = false;
      cursor = write_packet(cursor, packet);
    }
    if (--packets_left == 0) [[unlikely]]
      limit = cursor;
  }
};

}  // namespace tickferry::detail
