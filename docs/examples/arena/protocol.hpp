#pragma once
// What the server and its bots both know, and web/main.js too. Any thread.
#include <chrono>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <tickferry/runtime.hpp>

namespace arena {

using namespace std::chrono_literals;

inline constexpr auto tick_length = 16'667us;  // 60 Hz
inline constexpr auto patience = 2min;         // generous, because both ends share one machine

/// A packet's first byte. Each number that follows has four bytes, the lowest first.
enum Kind : std::uint8_t {
  snapshot,   // to a player: as in snapshots.hpp
  welcome,    // to a player: its id, and the name of the zone that it has entered
  neighbour,  // to a player: the id and the name of another in that zone
  news,       // to a player: a line of text
  map_piece,  // to a bot: the next bytes of the map
  hello,      // to the server: this is a bot, which takes the map and deltas
  walk_to,    // to the server: a position
  goodbye,    // to the server: this bot has seen everything
};

/// A zone is a square.
inline constexpr int zone_size = 1000;

struct Position {
  int x = 0;
  int y = 0;

  [[nodiscard]] std::uint32_t packed() const { return static_cast<std::uint32_t>(x + (y << 16)); }
  static Position unpack(std::uint32_t number) {
    return {static_cast<int>(number & 0xffffU), static_cast<int>(number >> 16U)};
  }
};

inline constexpr Position portal{880, 500};  // each zone's leads to the other

inline void put(tickferry::Bytes& packet, std::uint32_t number) {
  for (unsigned shift = 0; shift < 32; shift += 8)
    packet.push_back(static_cast<std::uint8_t>(number >> shift));
}

/// What a packet handler throws closes that connection, with `handler_error`.
inline std::uint32_t take(tickferry::ByteView& rest) {
  if (rest.size() < 4) throw std::runtime_error{"a packet is cut off"};
  std::uint32_t number = 0;
  for (unsigned index = 0; index < 4; ++index) number |= std::uint32_t{rest[index]} << (8 * index);
  rest = rest.subspan(4);
  return number;
}

inline tickferry::Bytes packet_of(Kind kind, std::uint32_t number, const std::string& text = {}) {
  tickferry::Bytes packet{kind};
  put(packet, number);
  packet.insert(packet.end(), text.begin(), text.end());
  return packet;
}

// A lost snapshot is not worth sending again, and a late one is of no use.
inline constexpr tickferry::SendOptions as_snapshot{.reliability =
                                                        tickferry::Reliability::unreliable_sequenced};
// The map has its own channel, so that a lost piece holds up nothing else.
inline constexpr tickferry::SendOptions as_download{.compressible = false, .channel = 1};

inline constexpr const char* audience = "arena-1";  // the name of this server in a token
inline constexpr std::uint32_t match_over = 7;      // close codes are the game's own
inline constexpr const char* farewell = "thanks for playing";

/// It stands for a file. The bots make it too, to check what they download.
inline const tickferry::Bytes map = [] {
  tickferry::Bytes bytes(tickferry::Limits::MiB);
  std::minstd_rand random;
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}();

}  // namespace arena
