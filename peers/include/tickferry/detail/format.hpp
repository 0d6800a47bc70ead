#pragma once
// Not API: all that the rest of the library knows of a wire format. Each is a folder of peers/src/formats.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tickferry/codec_options.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

class Footprint;
struct CodecState;
struct HandshakeKey;

/// A format's own stage in one connection's codec. It may change the CodecState that it was made with.
class Framing : public Peer {
 public:
  /// The cipher is one of the format's, or `none`, which says that no key will come.
  virtual void enable_encryption(Cipher /*cipher*/, const Key& /*key*/, Direction /*direction*/) {}
  /// The client's first frame of the secure handshake.
  virtual void send_hello() {}
  /// Whether it can tell the peer of this end, and has not yet.
  [[nodiscard]] virtual bool owes_goodbye(Cause /*cause*/) const noexcept { return false; }
  virtual void send_goodbye(std::uint32_t /*code*/, std::string_view /*text*/) {}
  /// No frame will follow. Throws Fault if the last one is not whole.
  virtual void end_input() const {}
  /// What it touches for a frame, beyond its first cache line.
  virtual void add_footprint(Direction /*direction*/, Footprint& /*footprint*/) const noexcept {}
};

/// Where a packet's type stands.
enum class Typing : std::uint8_t { first_byte, varint_id };
inline constexpr std::size_t packet_type_count = 1024;

/// The packet is not empty. An id is read as leniently as any server might, so that no spelling of it passes
/// its hook. It has no branch, since types follow each other at random.
inline std::uint16_t type_of(Typing typing, ByteView packet) noexcept {
  const unsigned first = packet[0];
  const unsigned continues = (first >> 7U) & static_cast<unsigned>(typing);
  const unsigned has_second = continues & (packet.size() > 1 ? 1U : 0U);
  return static_cast<std::uint16_t>(first - (continues << 7U) +
                                    (packet[has_second] & 7U) * (has_second << 7U));
}

/// How a payload holds its batch.
enum class Layout : std::uint8_t { plain, with_id, without_id };

struct WireFormat {
  std::string_view name;
  /// `key` is null unless the connection is secure.
  std::unique_ptr<Framing> (*make_framing)(CodecState& state, const HandshakeKey* key);
  Position position = Position::below_compression;  // its stage follows the host's peers there
  Typing typing = Typing::first_byte;
  std::span<const Compression> compressions{};  // the first is the default
  std::span<const Cipher> ciphers{};            // likewise
  std::string_view why_no_cipher{};
  bool always_has_id_byte = false;
  bool has_batches = true;   // or else each frame holds one packet
  bool has_switches = true;  // or else there is nothing for the host to do before activation
  bool secure = false;       // it has the secure handshake, and its ciphers must guard secrets
  /// Whether a frame itself says that it may be lost.
  bool (*may_be_lost)(ByteView frame) noexcept = nullptr;
  /// The end of a fault's detail, for a payload that could not be read as `expected`.
  std::string (*diagnose)(ByteView payload, Layout expected, const CodecState& state) = nullptr;
};

/// In the order of the enum.
std::span<const WireFormat* const> wire_formats() noexcept;
/// Throws std::out_of_range for a number that is no format.
const WireFormat& wire_format(Format format);
/// The one that a connection gets by bringing an identity or a server's key.
Format secure_format() noexcept;
/// Whether it would be in the clear without a key, which nobody has asked for.
inline bool needs_key(const CodecOptions& codec) {
  return wire_format(codec.format).secure && codec.effective_cipher() != Cipher::none;
}

/// Throw std::invalid_argument for what the format lacks.
void check_supported(const WireFormat& format, const CompressionOptions& options);
void check_supported(const WireFormat& format, Cipher cipher);
[[noreturn]] void refuse_key(const WireFormat& format);

}  // namespace tickferry::detail
