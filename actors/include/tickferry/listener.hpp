#pragma once
/// @file
/// Listening and connecting by URL, with Endpoint::listen() and Endpoint::connect().
/// A URL is SCHEME://HOST:PORT, where the host is a name, an IPv4 address or [an IPv6 one]. To have a scheme,
/// link its component, such as tickferry::enet.
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/clock.hpp"
#include "tickferry/codec_options.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/link_simulation.hpp"

namespace tickferry {

namespace detail {
class ListenerState;
}

/// For Endpoint::listen(). Set fields by name, because more may be added.
struct ListenOptions {
  std::string name{};  ///< For Runtime::listener() and the inspector; cut at 64 bytes. Empty: its URL.
  std::string pool{};  ///< Of its connections. Empty: the site's pool.
  /// Makes each connection secure, with no further call, or gives `nethernet` its lasting key. Unset: the
  /// `[handshake]` table's.
  std::optional<Identity> identity{};
  std::optional<Format> format{};  ///< Unset: native, but bedrock for `raknet`, and nethernet for that.
  /// For a game that has a handshake of its own, and so calls Connection::activate() itself.
  std::optional<Cipher> cipher{};
  std::string certificate_file{};  ///< For `wss`, `quic` and offers by HTTPS: PEM, with its chain.
  std::string key_file{};          ///< Its key: PEM.
  /// For a peer that is connecting, or has gone silent. Unset: 10 s, or 30 s for `quic` and for a WebRTC peer
  /// that has connected.
  std::optional<Duration> timeout{};
  /// The web pages that may connect, with spaces between them, such as "https://example.com", or "*" for any.
  /// Empty: any over WebSocket, and over `webrtc` none but those of the address that they call.
  std::string origins{};
  bool text = false;  ///< For `raw` over WebSocket: a packet that is UTF-8 leaves as a text message.
  /// Asked on the I/O thread about each new peer's address, such as "203.0.113.7:5000", so it must be quick.
  /// False, or an exception, refuses that peer. Over UDP the address may be forged.
  std::function<bool(std::string_view address)> admit{};
  /// For `quic`, `wss` and `webrtc`: only a peer with a token gets in. The file holds a shared secret for
  /// HS256, or a PEM key for ES256.
  std::string token_key_file{};
  std::string audience{};     ///< What a token's `aud` must name. It goes with `token_key_file`.
  LinkSimulation simulate{};  ///< For `quic`: a bad link to each peer.
  /// For `webrtc` and `nethernet` behind NAT: where peers are to send their datagrams, such as "203.0.113.7"
  /// or "203.0.113.7:7777", with spaces between several. Empty: the address that the offer was sent to.
  std::string advertise{};
  bool offline = false;  ///< For `nethernet`: admits players who are not signed in, under any name.
  /// For `nethernet`: gives the issuer's key set, as JSON, in place of the `[bedrock]` table's file or URL.
  /// It is called on a thread of its own, and may block or throw.
  std::function<std::string()> key_set{};
};

/// For Endpoint::connect(). Set fields by name, because more may be added.
struct ConnectOptions {
  std::string name{};  ///< For logs and the inspector; cut at 64 bytes.
  std::string pool{};  ///< Empty: the site's pool.
  /// Makes the connection secure, with no further call. Unset: the `[handshake]` table's.
  std::optional<PublicKey> server_key{};
  std::optional<Format> format{};  ///< As ListenOptions::format.
  std::optional<Cipher> cipher{};  ///< As ListenOptions::cipher.
  /// For `wss`, and for `quic` with no server_key: PEM, of those who may vouch for the server. Empty: the
  /// system's.
  std::string ca_file{};
  /// For looking up a name, again for connecting, and for a server that has gone silent. Unset: 10 s, or 30 s
  /// once a `quic` server has answered.
  std::optional<Duration> timeout{};
  bool text = false;    ///< As ListenOptions::text.
  std::string token{};  ///< For `quic` and `wss`, which send it only once they have checked the server.
  std::optional<LinkSimulation> simulate{};  ///< For `quic`. Unset: the `[simulate]` table.
};

/// A handle to a listener. Any thread. The runtime owns the listener and keeps its port until ~Runtime, so
/// dropping a handle changes nothing. It may outlive the runtime, and then accepts nobody, like a
/// default-constructed one.
class Listener {
 public:
  Listener() = default;
  /// For the library.
  explicit Listener(std::shared_ptr<detail::ListenerState> state) noexcept : state_{std::move(state)} {}

  /// The port in use, which matters when port 0 was asked for.
  [[nodiscard]] std::uint16_t port() const noexcept;
  /// With that port.
  [[nodiscard]] std::string url() const;

  [[nodiscard]] bool is_accepting() const;
  /// New peers are refused from now on. Those that have connected stay, also if no drain has opened them yet.
  /// Over `wss` a peer is told no reason, since it gets no TLS handshake.
  void stop_accepting() const;
  /// Undoes stop_accepting(). After a shutdown it does nothing.
  void start_accepting() const;

  /// What a client's list of servers is told: for `raknet`, the text of RakNetHost::set_ping_reply(), and for
  /// `nethernet`, a JSON object. Throws std::invalid_argument if it is too long or malformed, or the scheme
  /// has no such thing.
  void set_status(std::string_view text) const;

 private:
  std::shared_ptr<detail::ListenerState> state_;
};

}  // namespace tickferry
