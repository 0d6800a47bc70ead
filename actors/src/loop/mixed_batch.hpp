#pragma once
// How a connection's batch takes in its groups' packets without a copy.
//
// The endpoint logs each packet for a group once. Packets that follow each other for one group, with the same
// options, form a stretch: a StretchLink, the SendOptions, and the packets as in a batch. A mixed batch is
// the connection's own packets with markers between them (open_batch.hpp), then a LogRun for each group that
// it followed, then a MixedBatchEnd. A position counts bytes from the start of the log's block.
#include <cstdint>
#include <cstring>

#include "support/counters.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

/// Written when the group's next stretch begins, so a loop must not read that of a run's last stretch.
struct StretchLink {
  std::uint32_t end;
  std::uint32_t next;
};

inline constexpr std::size_t stretch_header_size = sizeof(StretchLink) + sizeof(SendOptions);

/// One group's stretches from `first` to `last`, which is read up to `end`.
struct LogRun {
  std::uint32_t first;
  std::uint32_t last;
  std::uint32_t end;
};

struct MixedBatchEnd {
  const std::uint8_t* log;
  std::size_t runs;
  QueueDepth amount;  // all its packets, and their bytes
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

inline MixedBatchEnd end_of_mixed(ByteView batch) noexcept {
  return load_at<MixedBatchEnd>(batch.last(sizeof(MixedBatchEnd)).data());
}

}  // namespace tickferry::detail
