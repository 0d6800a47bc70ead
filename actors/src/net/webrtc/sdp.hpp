#pragma once
// An offer of data channels and nothing else, and its answer (RFC 8841). Any thread.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/bedrock/offer_gate.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::webrtc {

/// All that matters of one. Its candidates do not, since the peer calls us.
struct Offer {
  static constexpr std::size_t longest = std::size_t{32} << 10U;

  std::string ice_name{};
  std::vector<Fingerprint> fingerprints{};
  Side own_role = Side::client;  // in DTLS
  std::string mid{};
  bool bundles = false;
  std::uint16_t sctp_port = 5000;
  std::uint32_t max_message = 65536;
  std::string identity{};

  /// Throws std::invalid_argument, whose text quotes none of it.
  static Offer parse(std::string_view text);
};

struct Answer {
  std::string ice_name;
  std::string ice_password;
  Fingerprint fingerprint;
  std::vector<Address> candidates;
  std::string attribute;  // one more for the session, without its "a="

  [[nodiscard]] std::string text(const Offer& offer) const;
};

}  // namespace tickferry::detail::webrtc
