#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "net/quic/wire.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail::quic {

/// Whole frames, in the order in which they came.
struct Inbound {
  struct Frame {
    std::size_t end;  // in `bytes`, where the next begins
    std::uint8_t channel;
    bool reliable;
    std::optional<std::uint64_t> receipt{};  // what the sender waits to hear
  };

  [[nodiscard]] std::size_t size() const noexcept { return bytes.size() + (frames.size() * sizeof(Frame)); }

  std::vector<Frame> frames;
  Buffer bytes;
};

/// Turns the bytes of a peer's streams and datagrams into frames. Memory follows what has come, and not what
/// is announced. Its connection's thread.
class Receiver {
 public:
  struct Redirect {
    std::string url;
    std::string token;
  };

  Receiver(Side side, NamedLimit largest) : max_frame{largest}, side_{side} {}

  /// These throw Fault. A peer numbers its streams from 0.
  void take_stream(std::size_t number, ByteView bytes);
  void end_stream(std::size_t number) const;
  void take_datagram(ByteView datagram);

  /// What it holds.
  [[nodiscard]] std::size_t size() const noexcept { return inbound.size() + unfinished(); }
  [[nodiscard]] std::size_t unfinished() const noexcept;
  /// Once nothing more can come.
  void drop_unfinished() noexcept;

  NamedLimit max_frame;
  // For its owner to take.
  Inbound inbound;
  std::vector<std::uint64_t> receipts;
  std::optional<std::string> token;
  std::optional<Redirect> redirect;
  Duration patience{};  // the peer's latest offer

 private:
  struct Stream {
    std::optional<std::uint8_t> lane;
    std::optional<std::size_t> length;  // of the frame that has begun
    Buffer part;                        // of that frame, or before it, of its length
  };
  struct Header {
    std::uint8_t first;
    std::uint64_t number;
  };
  struct Pieces {
    std::uint8_t first = 0;
    std::uint64_t count = 0;
    std::size_t size = 0;
    std::map<std::uint64_t, Buffer> by_index;
  };

  void name_lane(Stream& stream, std::uint8_t lane);
  void take_length(Stream& stream, ByteView& bytes) const;
  void take_whole(std::uint8_t lane, ByteView frame);
  void take_message(ByteView message);
  void take_piece(Header header, ByteView rest);
  void take_unreliable(Header header, ByteView frame);

  const Side side_;
  std::vector<Stream> streams_;
  std::uint64_t lanes_seen_ = 0;
  bool has_token_ = false;
  bool has_redirect_ = false;
  std::vector<std::uint64_t> next_in_sequence_;  // for each channel
  std::map<std::uint64_t, Pieces> unfinished_;
};

}  // namespace tickferry::detail::quic
