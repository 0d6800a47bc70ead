#include "formats/diagnosis.hpp"

#include <algorithm>
#include <array>

#include "core/compressors.hpp"
#include "formats/native/lanes.hpp"
#include "formats/stream_framing.hpp"
#include "tickferry/detail/noise.hpp"

namespace tickferry::detail {
namespace {

constexpr std::array algorithms{Compression::none, Compression::deflate, Compression::snappy,
                                Compression::lz4};

bool holds_batch(Compression algorithm, ByteView data, const CodecState& state) {
  // Room for a login. A stranger gets no more time than that, since this may be the game thread.
  constexpr std::size_t most_compressed = std::size_t{64} << 10U;
  const NamedLimit most{std::min(state.max_batch.value, std::size_t{1} << 20U), {}};
  if (algorithm != Compression::none && data.size() > most_compressed) return false;
  try {
    if (algorithm != Compression::none) {
      Workspace& workspace = *state.workspace;
      workspace.compressors->decompress(algorithm, data, most, workspace.decompressed);
      data = workspace.decompressed.view();
    }
    return check_batch(data, most, state.max_packets).packets != 0;
  } catch (const Fault&) {
    return false;
  }
}

/// The algorithm that its id byte names, if that yields a batch.
std::optional<Compression> algorithm_by_id(ByteView payload, const CodecState& state) {
  for (const Compression algorithm : algorithms) {
    if (!payload.empty() && payload[0] == id_of(algorithm) &&
        holds_batch(algorithm, payload.subspan(1), state))
      return algorithm;
  }
  return std::nullopt;
}

bool is_payload(ByteView bytes, const CodecState& state) {
  return holds_batch(Compression::none, bytes, state) || algorithm_by_id(bytes, state);
}

bool is_behind(std::uint8_t first, ByteView frame, const CodecState& state) {
  return !frame.empty() && frame[0] == first && is_payload(frame.subspan(1), state);
}

// RFC 1950: deflate with a 32 KiB window, and a check on the first two bytes.
bool has_zlib_header(ByteView data) {
  return data.size() > 2 && data[0] == 0x78 && (data[0] * 256 + data[1]) % 31 == 0;
}

std::string quoted(Compression algorithm) { return '"' + std::string{to_string(algorithm)} + '"'; }

std::string likeness(ByteView payload, Layout expected, const CodecState& state) {
  if (has_zlib_header(payload)) {
    return "; it looks like zlib-wrapped data from Bedrock before 1.16, which needs format = \"custom\" and "
           "a "
           "peer of your own";
  }
  if (&state.format == &wire_format(Format::nethernet) && state.piece_size == 0) {
    if (payload[0] == bedrock_header) return looks_like_bedrock;
    if (is_behind(0, payload, state))
      return "; it looks like a message that still has its counter: try a piece_size above 0";
  }
  if (expected != Layout::plain && holds_batch(Compression::none, payload, state))
    return "; it looks like a plain batch with no compression id: try compression = \"off\", or switch later";
  if (expected != Layout::with_id) {
    if (const auto algorithm = algorithm_by_id(payload, state))
      return "; it looks like a compression id: try compression = " + quoted(*algorithm) +
             " with id_byte = true";
  }
  for (const Compression algorithm : {Compression::deflate, Compression::snappy}) {
    if (!holds_batch(algorithm, payload, state)) continue;
    return "; it looks like Bedrock before protocol 649, with no compression id: try compression = " +
           quoted(algorithm) + " with id_byte = false";
  }
  return {};
}

}  // namespace

std::string diagnose_frame(ByteView frame, const CodecState& state) {
  if (frame[0] == bedrock_header) return looks_like_bedrock;
  if (frame[0] == datagram_header && frame.size() == 2 + NoiseNK::overhead &&
      Lane{frame[1]} == lane_of(FrameKind::hello))
    return "; it looks like the hello of a secure handshake: give this end an identity";
  if (frame[0] == datagram_header && &state.format == &wire_format(Format::native))
    return "; it may be version 2: try cipher = \"aes-gcm-datagram\", with the key set by now";
  if (frame[0] == salted_header && &state.format == &wire_format(Format::native))
    return "; it may be version 3: try cipher = \"aes-gcm-salted\", with the key set by now";
  if (is_behind(0, frame, state)) return "; it looks like a NetherNet message: try format = \"nethernet\"";
  if (is_behind(native_header, frame, state))
    return "; it looks like a native frame: try format = \"native\"";
  if (is_payload(frame, state))
    return "; it looks like NetherNet with no counter: try format = \"nethernet\" with piece_size = 0";
  // A first piece cannot be decoded, but it has an id byte behind its counter.
  if (frame.size() > 1 && frame[0] != 0 &&
      (frame[1] == id_of(Compression::deflate) || frame[1] == id_of(Compression::none)))
    return "; it may be the first piece of a NetherNet frame: try format = \"nethernet\"";
  return {};
}

std::string diagnose_payload(ByteView payload, Layout expected, const CodecState& state) {
  if (payload.empty()) return {};
  const std::string like = likeness(payload, expected, state);
  return like.empty() ? like : "; the payload starts with " + hex_of(payload[0]) + ", and" + like.substr(1);
}

bool is_bedrock_frame(ByteView frame, const CodecState& state) {
  return is_behind(bedrock_header, frame, state) ||
         (frame[0] == bedrock_header &&
          (has_zlib_header(frame.subspan(1)) || holds_batch(Compression::deflate, frame.subspan(1), state)));
}

}  // namespace tickferry::detail
