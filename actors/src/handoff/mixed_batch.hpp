#pragma once
// How a connection's batch takes in its groups' packets without a copy.
//
// The endpoint logs each packet for a group once. An entry is the position of that group's next entry, the
// SendOptions, and the packet as in a batch. A mixed batch is the connection's own packets with markers
// between them (open_batch.hpp), then a LogRun for each group that it followed, then a MixedBatchEnd.
#include <cstdint>
#include <cstring>

#include "tickferry/peer.hpp"

namespace tickferry::detail {

inline constexpr std::size_t log_options_offset = sizeof(std::uint32_t);
inline constexpr std::size_t log_packet_offset = log_options_offset + sizeof(SendOptions);

/// The positions of two entries of one group. The game thread may still write the link in `last`.
struct LogRun {
  std::uint32_t first;
  std::uint32_t last;

  static constexpr LogRun none() noexcept { return {1, 0}; }
  [[nodiscard]] bool empty() const noexcept { return first > last; }
};

struct MixedBatchEnd {
  const std::uint8_t* log;
  std::uint32_t runs;
  std::uint32_t bytes;  // of all its packets
};

// Nothing here is aligned.
template <class T>
void store_at(std::uint8_t* place, const T& value) noexcept {
  std::memcpy(place, &value, sizeof value);
}

template <class T>
T load_at(const std::uint8_t* place) noexcept {
  T value{};
  std::memcpy(&value, place, sizeof value);
  return value;
}

}  // namespace tickferry::detail
