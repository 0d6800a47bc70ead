#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "net/webrtc/dcsctp/bundler.hpp"
#include "net/webrtc/dcsctp/guard.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/fault.hpp"

namespace tickferry::detail::sctp {

inline constexpr std::uint16_t own_port = 5000;
/// What this end offers to take, as browsers and Bedrock do.
inline constexpr std::size_t largest_message = std::size_t{256} << 10U;

struct Message {
  std::uint16_t stream = 0;
  std::uint32_t protocol = 0;
  Bytes payload{};
};

enum class Delivery : std::uint8_t { reliable, ordered_once, unordered_once };

/// One end of an SCTP association, by dcSCTP. It has no lock, clock or socket, and calls nobody back: its
/// caller looks at its members afterwards. After one of its calls has thrown, it must only be destroyed.
class Association {
 public:
  /// What was sent, and is not yet acknowledged or given up.
  struct InFlight {
    std::size_t messages = 0;
    std::size_t reliable_bytes = 0;
    std::size_t unreliable_bytes = 0;
  };

  /// It begins the handshake, which both ends may do. `seed` need be no secret, since DTLS is below it.
  static std::unique_ptr<Association> connect(std::uint16_t remote_port, std::uint32_t seed, TimePoint now);
  virtual ~Association() = default;

  /// Throws Fault if the peer breaks the rules.
  virtual void receive(ByteView packet) = 0;
  /// The payload is not empty. It leaves with the next advance().
  virtual void send(Message message, Delivery delivery) = 0;
  /// Closes this end's direction of these, and drops the messages that it has not begun to send on them.
  virtual void reset(std::span<const std::uint16_t> streams) = 0;
  /// The answer gives `rtt`.
  virtual void ping() = 0;
  /// Sends what may go, and runs the timers that are due. Returns when the next is.
  virtual TimePoint advance() = 0;

  /// The bytes that wait for the congestion window.
  [[nodiscard]] virtual std::size_t unsent(std::uint16_t stream) const = 0;
  [[nodiscard]] virtual std::size_t congestion_window() const = 0;
  /// Whether all of the peer's chunks up to that one have come, or were given up.
  [[nodiscard]] virtual bool has_all_through(std::uint32_t tsn) const = 0;
  /// Of what the peer has sent, and is no whole message yet.
  [[nodiscard]] virtual std::size_t memory() const = 0;

  TimePoint now{};  // the caller keeps it up
  Guard guard;
  Bundler output;
  std::vector<Message> messages;
  std::vector<std::uint16_t> closed_by_peer;
  bool is_connected = false;
  std::size_t resets_pending = 0;
  std::optional<CloseReason> end;
  InFlight in_flight;
  Duration rtt{};
};

}  // namespace tickferry::detail::sctp
