#pragma once
// Not API: a runtime builds batches on one thread and encodes them on another, so it drives a codec by
// batches.
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "tickferry/chain.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/format.hpp"
#include "tickferry/detail/prefetch.hpp"
#include "tickferry/detail/workspace.hpp"

namespace tickferry::detail {

class CompressionPeer;
class SeenHellos;

inline constexpr std::size_t max_goodbye_text = 128;

/// What a batch holds, which decides how it is best compressed.
enum class Content : std::uint8_t {
  small_packets,
  one_large_packet,  // which may have been seen before
  mixed,
};

/// What a codec's stages share with each other and with whoever drives it.
struct CodecState {
  // The driver's to set.
  const WireFormat& format;
  const Side side;
  Workspace* workspace;
  NamedLimit max_batch;
  NamedLimit max_packets;
  std::size_t cut_unreliable_bytes;
  const std::size_t piece_size;
  SeenHellos* seen_salts = nullptr;  // with it, a salt that another connection has sent is refused

  // The stages', for sending.
  std::size_t largest_batch = SIZE_MAX;      // that one frame can hold
  std::size_t compressed_from = SIZE_MAX;    // the size of the smallest batch that is compressed
  std::uint16_t unreliable_packets = 0;      // in the frame being sent, if it is unreliable
  Content content = Content::small_packets;  // of the batch being sent
  bool carries_unreliable = true;
  Cipher stream_cipher = Cipher::none;  // one that makes every frame reliable, and puts it on channel 0
  bool guards_secrets = false;          // `compressible = false` is exact, and only what is public is cached

  // The stages', for receiving.
  std::uint8_t channel = 0;  // of the frame in hand, as its transport or else the frame itself says
  bool decompresses = false;
  bool secured = false;                          // the peer has shown that it has the handshake's keys
  std::size_t joining = 0;                       // the bytes of a frame whose last piece has not come
  std::uint64_t discarded = 0;                   // unreliable frames that were repeated, late or damaged
  std::unique_ptr<const CloseReason> goodbye{};  // the peer's, with its text as it came
};

/// Turns one connection's batches into frames and back, through compression, its format's framing and the
/// host's peers. It is itself the last of those stages. One thread at a time. Broken input throws Fault.
class Codec final : private Peer {
 public:
  /// With a `key`, it must be sent no batch until it is secured.
  Codec(Transport& transport, ChainOptions options, Workspace& workspace, const HandshakeKey* key = nullptr);
  ~Codec() override;

  /// `only_small` saves it the search for large packets.
  void send_batch(ByteView batch, SendOptions options, bool only_small = false);
  /// `frame` must stay valid until receive_batch() returns nothing. With none, it asks the transport.
  void feed(ByteView frame) noexcept { fed_ = frame; }
  /// Checked whole, so that no packet of a broken one is delivered. Valid until the workspace is next used.
  std::optional<CheckedBatch> receive_batch();

  /// `change`, with what it does not set. Throws std::invalid_argument for what the format lacks.
  [[nodiscard]] CompressionOptions complete(const CompressionChange& change) const;
  void enable_compression(const CompressionOptions& options, Direction direction);
  [[nodiscard]] Framing& framing() const noexcept { return *framing_; }
  void add_footprint(Direction direction, Footprint& footprint) const noexcept;

  CodecState state;

 private:
  void send(ByteView frame, SendOptions options) override;
  void flush() override { transport_.flush(); }
  std::optional<ByteView> receive() override;
  void send_datagrams(ByteView batch, SendOptions options);
  void pass_on(ByteView batch, SendOptions options, Content content);

  Transport& transport_;
  Peer* first_ = this;
  std::optional<ByteView> fed_;
  const std::unique_ptr<CompressionPeer> compression_;
  const std::unique_ptr<Framing> framing_;
  const std::vector<HostPeer> host_peers_;
};

/// Whether later switches take what they do not set from this one.
inline bool sets_the_default(const CompressionOptions& options, Direction direction) noexcept {
  return direction != Direction::inbound && options.algorithm != Compression::off;
}

/// Two digits, for a fault's detail.
std::string hex_of(std::uint8_t byte);

/// Whether this build deflates batches of small packets with ISA-L.
bool has_isal() noexcept;

}  // namespace tickferry::detail
