#pragma once
// Turns one player's trace into what a whole server sends in a tick.
#include <cstdint>
#include <span>
#include <vector>

#include "tickferry/detail/buffer.hpp"

namespace tickferry::bench {

using Packets = std::span<const ByteView>;
/// One entry for each tick, repeated as needed.
using Recording = std::vector<std::vector<ByteView>>;

/// One call by the game.
struct Send {
  static constexpr std::uint32_t everyone = UINT32_MAX;

  const std::uint8_t* data;
  std::uint32_t size;
  std::uint32_t to;

  [[nodiscard]] ByteView packet() const noexcept { return {data, size}; }
};
using Sends = std::span<const Send>;

struct Tick {
  std::vector<Send> sends;
  std::vector<std::vector<ByteView>> packets;  // what those come to, for each connection
  detail::Buffer bytes;

  [[nodiscard]] std::size_t packet_count() const;
  /// Brings it into the cache, where a packet is when a game has just built it.
  void touch() const;
};

/// What different connections have in common. All else differs in some bytes.
enum class Sharing : std::uint8_t {
  nothing,
  nothing_in_runs,  // and each connection is sent all of its packets before the next
  chunks,           // each gets the same large packets, in its own ticks; only ticks that have one are played
  crowd,            // nine packets in ten go to everyone
  everything,       // every packet does
};

class Traffic {
 public:
  Traffic(const Recording& recording, std::size_t connections, Sharing sharing);

  /// Valid until the next call.
  const Tick& next();

 private:
  [[nodiscard]] Packets packets_at(std::size_t place) const { return ticks_[place % ticks_.size()]; }
  [[nodiscard]] std::size_t place_of(std::size_t connection) const;
  void add(std::uint32_t to, ByteView packet, std::size_t place);
  void add_own_packets();
  void add_runs();
  void add_shared_packets();

  std::vector<Packets> ticks_;
  const Sharing sharing_;
  std::size_t number_ = 0;
  Tick tick_;
};

}  // namespace tickferry::bench
