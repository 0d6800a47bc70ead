#pragma once
/// @file
/// One connection's codec with no threads, for tools.
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "tickferry/codec_options.hpp"
#include "tickferry/peer.hpp"
#include "tickferry/transport.hpp"

namespace tickferry {

namespace detail {
class Codec;
struct Workspace;
}  // namespace detail

/// How to build a Chain. Set fields by name, because more may be added.
struct ChainOptions {
  Format format = Format::bedrock;
  Side side = Side::server;
  std::size_t max_batch = std::size_t{16} << 20U;  ///< Inbound, decompressed.
  std::size_t max_packets = 8192;                  ///< In one inbound batch.
  std::vector<HostPeer> peers{};                   ///< At one position, the first is furthest from the wire.
  std::size_t piece_size = CodecOptions{}.piece_size;  ///< As in CodecOptions.
  std::size_t cut_unreliable_bytes = 1200;  ///< Where an unreliable batch is cut, to fit a datagram.
};

/// One connection's codec: batching, compression, cipher and the host's peers, over a transport.
/// A Runtime does the same for each connection; use this in tools that need no threads.
/// One thread at a time. Broken input throws Fault, after which the chain is of no further use.
class Chain {
 public:
  /// `transport` must outlive the chain, and take every frame that it is offered. Leave `workspace` out.
  explicit Chain(Transport& transport, ChainOptions options = {}, detail::Workspace* workspace = nullptr);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain();

  /// Adds a packet to the open batch. Throws std::invalid_argument if it is empty, or for a channel of
  /// `max_channels` or more.
  void send(ByteView packet, SendOptions options = {});
  /// Sends the open batch, if there is one, as one frame.
  void flush();

  /// The next packet from the transport's receive(), valid until the next call.
  std::optional<ByteView> receive();
  /// Whether the packet last received was the last of its batch.
  [[nodiscard]] bool at_batch_end() const noexcept;

  /// The switch follows the packets sent before it, and applies to the next frame received.
  /// What `change` does not set stays as it was last set, or else is the format's default.
  /// Throws std::invalid_argument for an algorithm that the format lacks.
  void enable_compression(const CompressionChange& change, Direction direction = Direction::both);
  /// It takes effect as enable_compression() does. Throws std::invalid_argument for a cipher that the format
  /// lacks, and std::logic_error for a second key in one direction.
  void enable_encryption(Cipher cipher, const Key& key, Direction direction = Direction::both);

  /// @private
  [[nodiscard]] detail::Codec& codec() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickferry
