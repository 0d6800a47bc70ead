#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>

#include "net/webrtc/dcsctp/chunks.hpp"

namespace tickferry::detail::sctp {

/// dcSCTP bounds the bytes that it keeps for a peer, but not the chunks or streams, each of which costs it
/// memory and time. So it sees only what has passed here. One thread at a time.
class Guard {
 public:
  /// How far a chunk may be ahead of the first that is not yet part of a whole message.
  static constexpr std::int32_t window = 4096;
  /// dcSCTP searches a message's fragments for each new one.
  static constexpr std::size_t most_fragments_in_packet = 8;

  /// How far dcSCTP has got.
  struct Progress {
    std::uint32_t assembled;     // all up to this TSN is delivered or given up
    std::uint32_t acknowledged;  // all up to this has come
    std::size_t held_bytes;
  };

  /// The packet without the chunks that are to count as lost, and with no valid checksum. Empty if none is
  /// left. There is no progress before the handshake. Throws Fault for what no fair peer sends.
  Bytes screen(ByteView packet, const std::optional<Progress>& progress);
  /// At least the memory that dcSCTP holds of the peer's data.
  [[nodiscard]] std::size_t memory(const Progress& progress) const noexcept;

  [[nodiscard]] std::optional<std::uint32_t> highest_tsn() const noexcept { return highest_; }

  /// dcSCTP cannot close its window, so a peer that must wait loses its data, and sends it again.
  bool takes_data = true;

 private:
  bool passes(const Chunk& chunk, const std::optional<Progress>& progress);
  bool passes_data(const Chunk& chunk, const std::optional<Progress>& progress);
  bool passes_skip(ByteView value, const Progress& progress);

  std::optional<std::uint32_t> highest_;
  std::size_t stranded_ = 0;   // at most so many chunks are still held from before a skip
  std::size_t fragments_ = 0;  // of the packet in hand
};

}  // namespace tickferry::detail::sctp
