#pragma once
/// @file
/// Minecraft Bedrock's login, for a server. Link `tickferry::bedrock`.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/bedrock.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry {
namespace detail::login {
class Desk;
}

namespace bedrock {

/// Who has logged in. A plain value; fields may be added.
struct Player {
  /// Printable UTF-8, of 1 to 64 bytes. An account may change its name, and a player who is not signed in
  /// chooses any.
  std::string name{};
  std::string xuid{};  ///< The account's number, in decimal. Empty unless `signed_in`.
  /// As 36 characters. It follows from the XUID, or else from the name, and the two kinds never meet.
  std::string uuid{};
  std::int32_t protocol = 0;  ///< One of LoginOptions::protocols.
  bool signed_in = false;     ///< The issuer vouches for the name and the XUID.
  /// A JSON object with the skin, the language and the device. The client writes it, so trust none of it.
  std::string client_data{};
};

/// For Login. Set fields by name, because more may be added. The runtime's `[bedrock]` table has the rest.
struct LoginOptions {
  /// The protocol versions that the game speaks, such as 2169: at least one, and none before 554.
  std::vector<std::int32_t> protocols{};
  /// Admits players who are not signed in, under any name. A `nethernet` listener's `offline` does so too,
  /// for its own connections.
  bool offline = false;
  /// Gives the issuer's key set, as JSON, in place of the `[bedrock]` table's file or URL. It is called on a
  /// thread of its own, and may block or throw. One that a listener has too may be called twice at once.
  std::function<std::string()> key_set{};
  /// The key at the root of an older client's chain, as DER in base64. Empty: Mojang's, or if
  /// `bedrock.issuer` is another, none.
  std::string chain_root{};
  std::size_t max_client_data = std::size_t{4} << 20U;  ///< In bytes, as sent. At most 32 MiB.
};

/// Takes connections from their first packet to activation, with the slow checks on a thread of its own.
///
/// It takes every connection in the bedrock or nethernet format that the endpoint's listeners bring, so make
/// it before the first drain. No receive hook or packet handler sees a connection that is logging in. One
/// that succeeds comes to on_player() in place of Endpoint::on_open(), and to Endpoint::on_close() in the
/// end. One that does not comes to on_failure() alone.
///
/// It is for the game thread, or for any one thread before that has started. Its handlers run inside a drain.
class Login {
 public:
  /// It fetches nothing. Throws std::invalid_argument for a bad option, std::runtime_error if the file or URL
  /// of the key set cannot be used, and std::logic_error if the endpoint has a Login already.
  Login(Endpoint& game, LoginOptions options);
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;
  /// Players stay. Those who are logging in are refused, as are newcomers until the endpoint has another
  /// Login. It waits for a call of `key_set`, or a lookup of the issuer's name. It may come after the
  /// runtime's end, but not after that of RuntimeOptions::clock.
  ~Login();

  /// Sets the handler of those who have logged in, without which all are refused. The connection is
  /// activated, and has been sent PlayStatus with `login_success`. If the handler throws, it is closed.
  void on_player(std::function<void(const Connection&, Player)> handler);
  /// Sets the handler of the connections that end before that: they were refused, took too long, or left.
  /// The detail of a refusal begins with "login refused: ", and names the check.
  void on_failure(std::function<void(const Connection&, const CloseReason&)> handler);

  /// Takes a connection from Endpoint::open(), before the next drain. As any such connection, it comes to
  /// Endpoint::on_close() even if it fails. For NetherNet, `offer_key` is the key that has signed the
  /// fingerprints of its offer, in the form of KeyPair::public_key(); without one, nobody counts as signed
  /// in. Throws std::invalid_argument for another format, side, endpoint or form of key, and std::logic_error
  /// if the connection is activated or logging in.
  void begin(const Connection& connection, ByteView offer_key = {});

 private:
  std::shared_ptr<detail::login::Desk> desk_;
};

/// For a login of your own: the key that a `nethernet` listener has found to have signed this connection's
/// offer, in the form of KeyPair::public_key(). Empty if there is none, or the connection is closed.
/// Game thread. Throws std::logic_error after Connection::activate().
Bytes offer_key(const Connection& connection);

/// Shows `message` to a client of that protocol, and closes its connection with a linger in which it can
/// read that. The message is also the close reason's detail. Game thread.
void kick(const Connection& connection, std::int32_t protocol, std::string_view message);

}  // namespace bedrock
}  // namespace tickferry
