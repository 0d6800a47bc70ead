#pragma once
// What the demo sends. Both ends hold the same script, so each knows exactly what must arrive.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "trace.hpp"

namespace tickferry::cli {

/// A simulated packet's first byte. Clear of the login's steps, so that the two are counted apart.
enum class Kind : std::uint8_t { move = 16, chat, terrain, input, action };

/// What a server tells one player: entities that move, now and then chat, and terrain in bursts.
Trace simulate_world();
/// What a player tells the server: one input a tick, and now and then an action.
Trace simulate_input();

/// A trace, repeated for ever and packed tightly so that replaying it costs little. Any thread may read it.
class Script {
 public:
  explicit Script(const Trace& trace);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  [[nodiscard]] std::size_t ticks() const noexcept { return first_of_tick_.size(); }
  [[nodiscard]] const std::vector<ByteView>& packets() const noexcept { return packets_; }
  [[nodiscard]] std::uint64_t packets_before(std::uint64_t tick) const noexcept {
    return tick / ticks() * packets_.size() + first_of_tick_[tick % ticks()];
  }

 private:
  Bytes bytes_;
  std::vector<ByteView> packets_;
  std::vector<std::size_t> first_of_tick_;
};

/// One player's way through a script. Players start at different ticks, as if they stood in different places.
class Stream {
 public:
  Stream(const Script& script, std::size_t player, std::uint64_t ticks);

  /// Packets in the first `ticks` ticks, or in all if there are fewer.
  [[nodiscard]] std::uint64_t due(std::uint64_t ticks) const noexcept;
  [[nodiscard]] std::uint64_t total() const noexcept { return total_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  [[nodiscard]] ByteView packet() const noexcept { return *cursor_; }
  void advance() noexcept {
    ++position_;
    if (++cursor_ == script_->packets().end()) cursor_ = script_->packets().begin();
  }

 private:
  const Script* script_;
  std::uint64_t first_tick_;
  std::uint64_t ticks_;
  std::uint64_t total_;
  std::uint64_t position_ = 0;
  std::vector<ByteView>::const_iterator cursor_;
};

/// Compares what arrives with a stream. Both checks throw std::runtime_error.
class Verifier {
 public:
  explicit Verifier(const Stream& expected) : expected_{expected} {}

  void check(ByteView packet);
  void check_complete() const;

 private:
  Stream expected_;
};

}  // namespace tickferry::cli
