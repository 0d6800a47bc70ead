#pragma once
/// @file
/// How a packet is sent, and the interface of a host's own codec stage.
#include <cstdint>
#include <memory>
#include <optional>

#include "tickferry/bytes.hpp"
#include "tickferry/fault.hpp"

namespace tickferry {

namespace detail {
class Codec;
}

/// Whether a packet may be lost, and whether it keeps its order. docs/real-time.md describes each.
enum class Reliability : std::uint8_t { reliable_ordered, reliable, unreliable_sequenced, unreliable };

/// The most that `limits.channels` can be.
inline constexpr std::uint8_t max_channels = 32;

/// How to send a packet. Set fields by name, because more may be added.
struct SendOptions {
  /// Bedrock's ciphers and `aes_gcm` ignore this and the channel.
  Reliability reliability = Reliability::reliable_ordered;
  /// Under a native cipher, false means that the packet is never compressed. Otherwise a batch is sent plain
  /// if at most a fifth of its bytes are compressible.
  bool compressible = true;
  /// Below `limits.channels`. Order holds within a channel, and one does not wait for another.
  std::uint8_t channel = 0;
};

/// One stage of a connection's codec. Each call forwards to the next peer, so a wrapper overrides only what
/// it changes. A peer needs no lock: the game thread calls it until activation, and the connection's actor
/// from then on; whichever has it last destroys it. What it throws closes its connection.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  /// Towards the transport. `data` is valid during the call.
  virtual void send(ByteView data, SendOptions options) { next().send(data, options); }
  /// Follows each batch.
  virtual void flush() { next().flush(); }
  /// From the transport: called for each frame until it returns nothing. The bytes must stay valid until
  /// the next receive(). Those that next() returns are valid until this call's caller is done with them.
  virtual std::optional<ByteView> receive() { return next().receive(); }

 protected:
  /// Valid once the peer is in a chain.
  [[nodiscard]] Peer& next() const noexcept { return *next_; }

 private:
  friend class detail::Codec;
  Peer* next_ = nullptr;
};

/// Where a host's peer stands, and so what it sees.
enum class Position : std::uint8_t {
  above_compression,  ///< Plain batches.
  below_compression,  ///< Payloads, before the cipher.
  below_cipher,       ///< Frames, as on the wire, but not cut into pieces.
};

/// One of the host's peers, and its place in the chain.
struct HostPeer {
  std::unique_ptr<Peer> peer{};
  Position position = Position::above_compression;
};

}  // namespace tickferry
