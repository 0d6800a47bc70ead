#pragma once
/// @file
/// The limits on a connection's queues, sizes and rates.
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "tickferry/clock.hpp"

namespace tickferry {

/// What happens to a send at a limit.
enum class SendOverflow : std::uint8_t {
  close,   ///< The connection closes, so its stream never has a gap.
  refuse,  ///< send() answers `full`, and the caller must deal with the packet.
};

/// What happens to a received frame at a limit.
enum class ReceiveOverflow : std::uint8_t {
  close,
  pause,  ///< A transport that can hold frames back is asked to; any other connection closes.
};

/// The `[limits]` table; docs/limits.md says what happens at each. A plain value; set fields by name.
/// Limits are per connection unless their name says `total`.
struct Limits {
  static constexpr std::size_t KiB = 1024;
  static constexpr std::size_t MiB = 1024 * KiB;

  std::size_t max_connections = 16384;  ///< A connection counts until its close event.
  /// Of server-side connections, whatever the port. 0: no limit.
  std::size_t max_connections_per_address = 0;
  /// The same, counting only those whose first packet the game has not yet accepted.
  std::size_t max_strangers_per_address = 1000;

  /// @name One inbound batch, decompressed
  /// No larger packet is sent, either.
  /// @{
  std::size_t max_batch = 16 * MiB;
  std::size_t max_packets = 8192;
  /// @}

  /// @name Before activation, and for a secure connection before its login
  /// Each also yields to its general limit, if that is lower.
  /// @{
  std::size_t handshake_max_batch = 8 * MiB;
  std::size_t handshake_receive_bytes = 9 * MiB;  ///< Room for such a batch that did not compress.
  std::size_t handshake_receive_frames = 1024;
  /// If it is `forever`, a connection that is not spliced stops being a stranger at its first packet, but
  /// keeps the three limits above until it is active.
  Duration handshake_timeout = std::chrono::seconds{30};
  /// @}

  /// @name Where an outbound batch is cut
  /// Each also yields to max_batch or max_packets.
  /// @{
  std::size_t cut_batch_bytes = 1 * MiB;
  std::size_t cut_batch_packets = 800;
  std::size_t cut_unreliable_bytes = 1200;  ///< To fit one datagram. A frame adds at most 26 bytes.
  std::size_t broadcast_threshold = 512;    ///< From this size, a broadcast is compressed once.
  /// @}

  std::size_t channels = 4;  ///< SendOptions::channel must be below it.
  /// How long an unreliable packet may wait for a transport that is full. It may wait ten times as long for
  /// its loop.
  Duration unreliable_lifetime = std::chrono::milliseconds{100};

  /// @name Accepted from the game, and not yet gone from the transport
  /// An open batch counts towards a total once it is sealed, and with what its groups add, it is one batch. A
  /// transport's backlog may go uncounted up to `low_watermark`. More unfinished flush callbacks than
  /// `send_batches` always close the connection.
  /// @{
  std::size_t low_watermark = 256 * KiB;
  std::size_t high_watermark = 1 * MiB;
  std::size_t send_bytes = 32 * MiB;
  std::size_t send_batches = 8192;
  std::size_t total_send_bytes = 1024 * MiB;
  std::size_t total_send_batches = 1'000'000;
  SendOverflow on_send_overflow = SendOverflow::close;
  Duration close_timeout = std::chrono::seconds{5};
  /// @}

  /// @name Frames received, and not yet decoded
  /// A polled transport pauses by not being read, and may overshoot by one frame. A frame that exceeds a
  /// limit on its own closes the connection under `pause` too.
  /// @{
  std::size_t receive_bytes = 32 * MiB;
  std::size_t receive_frames = 32768;
  std::size_t total_receive_bytes = 512 * MiB;
  std::size_t total_receive_frames = 1'000'000;
  ReceiveOverflow on_receive_overflow = ReceiveOverflow::close;
  /// @}

  /// @name Batches decoded, and not yet delivered
  /// Decoding waits at these, and overshoots by at most one batch. A codec on the game thread decodes
  /// nothing ahead, so a flood meets the receive limits. Input that is held within a large batch
  /// before activation closes as `receive_overflow` while `total_decoded_bytes` is reached.
  /// @{
  std::size_t decoded_bytes = 4 * MiB;
  std::size_t decoded_batches = 256;  ///< In the raw format, at least `max_packets`.
  std::size_t total_decoded_bytes = 512 * MiB;
  std::size_t total_decoded_batches = 1'000'000;
  /// @}

  /// @name Inbound rates per second, after decompression
  /// 0: no limit. The defaults are for players, and do not apply to a client's connection to its server.
  /// @{
  std::size_t packet_rate = 10'000;
  std::size_t byte_rate = 8 * MiB;
  Duration rate_burst = std::chrono::seconds{5};  ///< How much of its rate a peer may use at once.
  /// @}

  bool operator==(const Limits&) const = default;
};

}  // namespace tickferry
