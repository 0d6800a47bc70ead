#include "bedrock/packets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "net/bedrock/refusal.hpp"
#include "tickferry/bedrock.hpp"

namespace tickferry::detail::login {
namespace {

ByteView take(ByteView& rest, std::uint64_t count) {
  if (count > rest.size()) throw authority::Refusal{"a packet is cut off"};
  const ByteView taken = rest.first(static_cast<std::size_t>(count));
  rest = rest.subspan(taken.size());
  return taken;
}

/// Bytes that follow their count, which is a varint.
ByteView take_string(ByteView& rest) {
  std::uint64_t size = 0;
  for (unsigned shift = 0; shift < 35; shift += 7) {
    const std::uint64_t byte = take(rest, 1)[0];
    size |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return take(rest, size);
  }
  throw authority::Refusal{"a length has more than five bytes"};
}

/// The same, where the count is four bytes, the lowest first.
std::string_view take_block(ByteView& rest) {
  std::uint64_t size = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) size |= std::uint64_t{take(rest, 1)[0]} << shift;
  return text_of(take(rest, size));
}

void put_string(Bytes& body, std::string_view text) {
  std::size_t size = text.size();
  for (; size >= 0x80; size >>= 7U) body.push_back(static_cast<std::uint8_t>(size | 0x80U));
  body.push_back(static_cast<std::uint8_t>(size));
  for (const char each : text) body.push_back(static_cast<std::uint8_t>(each));
}

Bytes packet_of(PacketId id, const Bytes& body) {
  return bedrock::make_packet({.id = static_cast<std::uint16_t>(id)}, body);
}

}  // namespace

ByteView body_of(ByteView packet, PacketId expected) {
  const auto parts = bedrock::split_packet(packet);
  const bedrock::PacketHeader header{.id = static_cast<std::uint16_t>(expected)};
  if (!parts || parts->header != header)
    throw authority::Refusal{fmt::format("another packet came in place of packet {}", header.id)};
  return parts->body;
}

std::int32_t read_protocol(ByteView body) {
  std::uint32_t protocol = 0;
  for (const std::uint8_t byte : take(body, 4)) protocol = (protocol << 8U) | byte;
  return static_cast<std::int32_t>(protocol);
}

LoginParts read_login(ByteView body) {
  take(body, 4);
  ByteView blocks = take_string(body);
  const std::string_view identity = take_block(blocks);
  return {identity, take_block(blocks)};
}

// After NetworkSettings, a client either names the algorithm in each frame, or compresses them all.
CompressionOptions compression_for(std::int32_t protocol, CompressionOptions configured) {
  configured.id_byte = protocol >= since::compression_id;
  if (configured.algorithm != Compression::deflate && configured.algorithm != Compression::snappy) {
    configured.algorithm = Compression::deflate;
    configured.threshold = 0;
  }
  if (!configured.id_byte) configured.threshold = 1;
  return configured;
}

Bytes network_settings(const CompressionOptions& compression) {
  const std::size_t threshold = std::min<std::size_t>(compression.threshold, UINT16_MAX);
  Bytes body(10);  // the last six bytes switch throttling off
  body[0] = static_cast<std::uint8_t>(threshold);
  body[1] = static_cast<std::uint8_t>(threshold >> 8U);
  body[2] = compression.algorithm == Compression::snappy ? 1 : 0;
  return packet_of(PacketId::network_settings, body);
}

Bytes play_status(PlayStatus status) {
  return packet_of(PacketId::play_status, {0, 0, 0, static_cast<std::uint8_t>(status)});
}

Bytes server_handshake(std::string_view token) {
  Bytes body;
  put_string(body, token);
  return packet_of(PacketId::server_handshake, body);
}

Bytes disconnect(std::int32_t protocol, DisconnectReason reason, std::string_view message) {
  Bytes body;
  if (protocol >= since::disconnect_reason)
    body.push_back(static_cast<std::uint8_t>(2 * static_cast<unsigned>(reason)));  // zigzag
  body.push_back(0);                                                               // do not hide the message
  put_string(body, message);
  if (protocol >= since::filtered_message) put_string(body, message);
  return packet_of(PacketId::disconnect, body);
}

}  // namespace tickferry::detail::login
