#include "packets.hpp"

#include <stdexcept>

#include "tickferry/bedrock.hpp"

namespace bedrock_server {
namespace {

using tickferry::Bytes;
using tickferry::ByteView;

constexpr std::uint16_t play_status_id = 2;
constexpr std::uint16_t text_id = 9;
constexpr std::uint8_t has_author = 1;  // a text's category
constexpr std::uint8_t chat = 1;        // and its type

ByteView take(ByteView& rest, std::size_t count) {
  if (count > rest.size()) throw std::runtime_error{"the packet is cut off"};
  const ByteView taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

std::string_view take_string(ByteView& rest) {
  std::size_t size = 0;
  for (unsigned shift = 0; shift < 14; shift += 7) {
    const std::size_t byte = take(rest, 1)[0];
    size |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return tickferry::text_of(take(rest, size));
  }
  throw std::runtime_error{"a text has 16 KiB or more"};
}

void put_string(Bytes& body, std::string_view string) {
  std::size_t size = string.size();
  for (; size >= 0x80; size >>= 7U) body.push_back(static_cast<std::uint8_t>(size | 0x80U));
  body.push_back(static_cast<std::uint8_t>(size));
  for (const char letter : string) body.push_back(static_cast<std::uint8_t>(letter));
}

}  // namespace

Bytes make_spawn() { return tickferry::bedrock::make_packet({.id = play_status_id}, Bytes{0, 0, 0, 3}); }

Bytes make_chat(std::string_view speaker, std::string_view xuid, std::string_view message) {
  Bytes body{0, has_author, chat};  // it needs no translation
  for (const std::string_view each : {speaker, message, xuid, std::string_view{}}) put_string(body, each);
  body.push_back(0);  // and has no filtered form
  return tickferry::bedrock::make_packet({.id = text_id}, body);
}

std::optional<std::string_view> read_chat(ByteView packet) {
  auto parts = tickferry::bedrock::split_packet(packet);
  if (!parts || parts->header.id != text_id || take(parts->body, 3)[2] != chat) return std::nullopt;
  take_string(parts->body);  // whom the client claims to be
  return take_string(parts->body);
}

}  // namespace bedrock_server
