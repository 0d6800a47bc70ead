#pragma once
// The demo's login, which has the shape of Bedrock's:
//
//   client  hello (player number)   server  settings            both switch compression on
//   client  login (public key)      server  welcome (salt, key) both switch encryption on
//   client  ready                   server  start               once all are ready; scripts play from here
//
// Under the secure handshake, or over QUIC, the library does the switching, and the second line is left out.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "demo/script.hpp"
#include "tickferry/config.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::cli {

inline constexpr std::chrono::milliseconds tick_length{50};
inline constexpr std::size_t salt_size = 16;
inline constexpr const char* loopback = "127.0.0.1";
/// Both ends share one machine, where a peer that seems silent is only short of a core.
inline constexpr std::chrono::minutes peer_timeout{2};

enum class Step : std::uint8_t { hello = 1, settings, login, welcome, ready, start, playing };

/// What the server and its clients both know. Any thread may read it.
struct Plan {
  const Script& world;
  const Script& input;
  std::size_t players;
  std::uint64_t ticks;
  std::optional<Identity> identity{};  ///< Set: the secure handshake. Clients take only its public key.
  std::string transport = "enet";      ///< Or "quic", which needs the identity.

  [[nodiscard]] std::string url(std::uint16_t port) const;
};

/// Both throw std::runtime_error.
void send_step(const Connection& connection, Step step, std::initializer_list<ByteView> body = {});
ByteView body_of(ByteView packet, Step expected, std::size_t least_size = 0);

/// Plays a stream into a connection, and holds back while that is congested.
class Sender {
 public:
  explicit Sender(const Stream& stream) : stream_{stream} {}

  /// Sends what is due in the first `ticks` ticks. Throws std::runtime_error for a packet that can never go.
  void send_due(const Connection& connection, std::uint64_t ticks);
  /// Reads those packets into the cache, where they would be if a game had just built them.
  void fetch_due(std::uint64_t ticks) const noexcept;
  void writable() noexcept { congested_ = false; }
  [[nodiscard]] std::uint64_t sent() const noexcept { return stream_.position(); }

 private:
  Stream stream_;
  bool congested_ = false;
};

std::string describe(const CloseReason& reason);

/// Adds the demo's own packets to `[packet_types]`. It leaves out a type or a name that the configuration has
/// already, and a type that `replayed`, if not null, uses for packets of its own.
void name_packet_types(Config& config, const Script* replayed);

}  // namespace tickferry::cli
