#pragma once
// The few packets of Bedrock 1.21.60 that this server reads and writes. A cut-off body throws.
#include <cstdint>
#include <optional>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace bedrock_server {

using tickferry::Bytes;
using tickferry::ByteView;

enum PacketId : std::uint16_t {
  login = 1,
  play_status = 2,
  server_handshake = 3,
  client_handshake = 4,
  disconnect = 5,
  text = 9,
  network_settings = 143,
  request_network_settings = 193,
};

enum class PlayStatus : std::uint8_t { login_success = 0, player_spawn = 3 };

Bytes make_network_settings(const tickferry::CompressionOptions& compression);
Bytes make_play_status(PlayStatus status);
Bytes make_handshake(std::string_view token);
Bytes make_kick(std::string_view message);

/// Views into a Login packet's body.
struct LoginTokens {
  std::string_view identity;     ///< JSON, with the tokens that say who the client is.
  std::string_view client_data;  ///< The token in which the client describes itself.
};
LoginTokens read_login(ByteView body);
/// The message, if a Text packet's body is a chat line.
std::optional<std::string_view> read_chat(ByteView body);

}  // namespace bedrock_server
