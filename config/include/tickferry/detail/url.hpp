#pragma once
// Not API: the URLs of listeners and connections, and which settings suit each.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/config.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail {

/// What is known of a scheme, whether or not its component is linked.
struct Scheme {
  enum class Certificate : std::uint8_t { unused, optional, required };

  std::string_view name;
  std::string_view component;  // of tickferry::COMPONENT
  Format format = Format::native;
  bool udp = false;
  bool tcp = false;
  bool ipv6 = true;
  bool encrypted = false;
  bool proves_identity = false;  // in its own TLS
  bool webrtc = false;           // its peers are not this library, and bring an offer over HTTP
  bool simulates = false;        // a bad link
  Certificate certificate = Certificate::unused;
  std::uint16_t port = 0;  // for a URL without one; 0 if there must be one

  /// Its connections have no handshake or cipher of ours.
  [[nodiscard]] bool has_own_tls() const noexcept { return proves_identity || webrtc; }
};

struct Url {
  const Scheme* scheme = nullptr;
  Address address;
  std::string path;  // empty, or from its first slash on

  /// Throws std::invalid_argument, with the remedy.
  static Url parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// What a listener or a client says about protecting its connections.
struct Protection {
  Side side = Side::server;
  std::optional<Format> format{};
  std::optional<Cipher> cipher{};
  bool own_key = false;  // an identity, or for a client a server_key
  bool certificate_file = false;
  bool key_file = false;
  bool ca_file = false;
  std::string_view origins{};
  bool text = false;
  bool token = false;  // a token_key_file, or for a client a token
  bool audience = false;
  LinkSimulation simulate{};
  std::string_view advertise{};
  bool offline = false;

  /// Why it is unsafe or impossible, if it is. The key is the setting to blame, without its table.
  [[nodiscard]] std::optional<ConfigProblem> problem(const Scheme& scheme, const Config& config) const;
  /// Its connections' codec, which takes from `[codec]` what suits its format.
  [[nodiscard]] CodecOptions codec(const Scheme& scheme, const Config& config) const;
};

/// The words of a listener's `origins`, in lower case.
std::vector<std::string> origins_in(std::string_view list);
/// Whether they name that origin, or any.
bool has_origin(const std::vector<std::string>& origins, std::string_view origin);
/// Those of a listener's `advertise`, where port 0 is the listener's own. Throws std::invalid_argument.
std::vector<Address> advertised_in(std::string_view list);

Protection protection_of(const ListenerConfig& listener);

}  // namespace tickferry::detail
