#pragma once
// The packets of the login. Plain functions, for any thread. What is malformed throws a Refusal.
#include <cstdint>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry::detail::login {

enum class PacketId : std::uint16_t {
  login = 1,
  play_status = 2,
  server_handshake = 3,
  client_handshake = 4,
  disconnect = 5,
  network_settings = 143,
  request_network_settings = 193,
};

enum class PlayStatus : std::uint8_t { login_success = 0, outdated_client = 1, outdated_server = 2 };
enum class DisconnectReason : std::uint8_t { not_authenticated = 46, kicked = 55 };

/// Where the login has changed.
namespace since {
inline constexpr std::int32_t network_settings = 554;
inline constexpr std::int32_t disconnect_reason = 622;
inline constexpr std::int32_t compression_id = 649;
inline constexpr std::int32_t filtered_message = 712;
inline constexpr std::int32_t token_alone = 944;
}  // namespace since

/// Views into a Login.
struct LoginParts {
  std::string_view identity;     // JSON, with the tokens that say who the client is
  std::string_view client_data;  // the token in which it describes itself
};

/// The body of a packet, which must be that one.
ByteView body_of(ByteView packet, PacketId expected);
/// A RequestNetworkSettings and a Login both begin with it.
std::int32_t read_protocol(ByteView body);
LoginParts read_login(ByteView body);

/// What the host has configured, as far as a client of that protocol can follow it.
CompressionOptions compression_for(std::int32_t protocol, CompressionOptions configured);

Bytes network_settings(const CompressionOptions& compression);
Bytes play_status(PlayStatus status);
Bytes server_handshake(std::string_view token);
Bytes disconnect(std::int32_t protocol, DisconnectReason reason, std::string_view message);

}  // namespace tickferry::detail::login
