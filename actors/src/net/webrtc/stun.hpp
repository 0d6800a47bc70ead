#pragma once
// ICE's connectivity checks (RFC 8445), which are STUN binding requests (RFC 8489). Any thread.
#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/udp_socket.hpp"
#include "tickferry/bytes.hpp"

namespace tickferry::detail::webrtc {

/// A view into its datagram.
struct Check {
  ByteView transaction{};
  std::string_view own_name{};  // the two parts of its user name
  std::string_view peer_name{};
  bool nominates = false;
  ByteView covered{};  // what stands before its signature
  ByteView signature{};

  /// Nothing unless it is a binding request with a user name and a signature.
  static std::optional<Check> parse(ByteView datagram) noexcept;
  [[nodiscard]] bool is_signed_with(std::string_view password) const;
  [[nodiscard]] Bytes answer(const platform::SocketAddress& caller, std::string_view password) const;
};

/// Makes one STUN message.
class StunWriter {
 public:
  StunWriter(std::uint16_t type, ByteView transaction);
  void add(std::uint16_t attribute, ByteView value);
  /// Adds its signature and its fingerprint.
  Bytes finish(std::string_view password);

 private:
  Bytes bytes_;
};

}  // namespace tickferry::detail::webrtc
