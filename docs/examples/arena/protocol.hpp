#pragma once
// What the server and its bots both know. Any thread.
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <tickferry/runtime.hpp>

namespace arena {

using namespace std::chrono_literals;

inline constexpr auto tick_length = 16'667us;  // 60 Hz
inline constexpr auto patience = 2min;         // generous, because both ends share one machine

/// A packet's first byte.
enum Kind : std::uint8_t {
  snapshot,   // to a bot: as in snapshots.hpp
  news,       // to a bot: a line of text
  map_piece,  // to a bot: the next bytes of the map
  step,       // to the server: walk on
  goodbye,    // to the server: this bot has seen everything
};

// A lost snapshot is not worth sending again, and a late one is of no use.
inline constexpr tickferry::SendOptions as_snapshot{.reliability =
                                                        tickferry::Reliability::unreliable_sequenced};
// The map has its own channel, so that a lost piece holds up nothing else.
inline constexpr tickferry::SendOptions as_download{.compressible = false, .channel = 1};

inline constexpr const char* audience = "arena-1";  // the name of this server in a token
inline constexpr std::uint32_t match_over = 7;      // close codes are the game's own
inline constexpr const char* farewell = "thanks for playing";

inline std::string arrival(const std::string& player, const std::string& zone) {
  return static_cast<char>(news) + player + " enters the " + zone;
}

/// It stands for a file. The bots make it too, to check what they download.
inline const tickferry::Bytes map = [] {
  tickferry::Bytes bytes(tickferry::Limits::MiB);
  std::minstd_rand random;
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}();

}  // namespace arena
