#include "packets.hpp"

#include <stdexcept>

#include "tickferry/bedrock.hpp"

namespace bedrock_server {
namespace {

ByteView take(ByteView& rest, std::size_t count) {
  if (count > rest.size()) throw std::runtime_error{"the packet is cut off"};
  const ByteView taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

std::size_t take_varint(ByteView& rest) {
  std::size_t value = 0;
  for (unsigned shift = 0; shift < 35; shift += 7) {
    const std::size_t byte = take(rest, 1)[0];
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
  throw std::runtime_error{"a length has more than five bytes"};
}

std::size_t take_u32(ByteView& rest) {
  std::size_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) value |= std::size_t{take(rest, 1)[0]} << shift;
  return value;
}

void put_string(Bytes& body, std::string_view string) {
  std::size_t size = string.size();
  for (; size >= 0x80; size >>= 7U) body.push_back(static_cast<std::uint8_t>(size | 0x80U));
  body.push_back(static_cast<std::uint8_t>(size));
  for (const char letter : string) body.push_back(static_cast<std::uint8_t>(letter));
}

Bytes make(PacketId id, const Bytes& body) { return tickferry::bedrock::make_packet({.id = id}, body); }

}  // namespace

Bytes make_network_settings(const tickferry::CompressionOptions& compression) {
  const std::size_t threshold = compression.threshold < UINT16_MAX ? compression.threshold : UINT16_MAX;
  Bytes body(10);  // the last six bytes switch throttling off
  body[0] = static_cast<std::uint8_t>(threshold);
  body[1] = static_cast<std::uint8_t>(threshold >> 8U);
  body[2] = compression.algorithm == tickferry::Compression::snappy ? 1 : 0;
  return make(network_settings, body);
}

Bytes make_play_status(PlayStatus status) {
  return make(play_status, {0, 0, 0, static_cast<std::uint8_t>(status)});
}

Bytes make_handshake(std::string_view token) {
  Bytes body;
  put_string(body, token);
  return make(server_handshake, body);
}

Bytes make_kick(std::string_view message) {
  constexpr std::uint8_t reason_kicked = 55 * 2;  // zigzag
  constexpr std::uint8_t show_message = 0;
  Bytes body{reason_kicked, show_message};
  put_string(body, message);
  put_string(body, message);  // as the profanity filter would leave it
  return make(disconnect, body);
}

LoginTokens read_login(ByteView body) {
  take(body, 4);  // the protocol number
  ByteView tokens = take(body, take_varint(body));
  const ByteView identity = take(tokens, take_u32(tokens));
  return {tickferry::text_of(identity), tickferry::text_of(take(tokens, take_u32(tokens)))};
}

std::optional<std::string_view> read_chat(ByteView body) {
  constexpr std::uint8_t chat = 1;
  if (take(body, 2)[0] != chat) return std::nullopt;
  take(body, take_varint(body));  // the speaker
  return tickferry::text_of(take(body, take_varint(body)));
}

}  // namespace bedrock_server
