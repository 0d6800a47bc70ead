#pragma once
// Not API.
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

/// The part of a splice that does not depend on the host's types. Sends go through a connection, and what the
/// host's peers have decoded meets that connection's limits and hooks. Game thread, except where it says.
class SpliceLink {
 public:
  /// With `compression`, it compresses from activation on.
  SpliceLink(Endpoint& game, std::unique_ptr<Transport> transport, std::unique_ptr<Peer> host_codec,
             ConnectionOptions options, const std::optional<CompressionOptions>& compression);
  SpliceLink(const SpliceLink&) = delete;
  SpliceLink& operator=(const SpliceLink&) = delete;
  /// Any thread.
  ~SpliceLink();

  [[nodiscard]] const Connection& connection() const noexcept { return connection_; }
  [[nodiscard]] bool is_open() const noexcept { return connection_.is_open(); }

  /// The host cannot be told of a refusal, so one ends the connection and leaves no gap.
  void send(ByteView packet, bool compressible) {
    if (packet.empty()) return refuse(Cause::empty_packet);
    const SendResult result = connection_.send(packet, {.compressible = compressible});
    if (result == SendResult::too_large) refuse(Cause::too_large);
    if (result == SendResult::full) refuse(Cause::send_overflow);
  }
  /// These two may also come from the host's own worker, until take_over() has had its effect.
  void send_batch(const std::string& batch, bool compressible);
  void flush(std::function<void()> done);
  /// `flush_host` is given a callback, to call when the host's worker has made all its calls. The game
  /// thread's calls wait until then.
  void take_over(const std::function<void(std::function<void()>)>& flush_host);
  /// Makes the calls that wait, as far as their order allows.
  void catch_up();

  /// The host switches its own peers between frames then, so nothing may wait for the end of the tick.
  void flush_during_login() {
    if (!active_) connection_.flush();
  }
  /// Sends what is queued through the login's codec. True if activate() must follow.
  bool end_login() { return !active_ && try_to_end_login(); }
  void activate();

  /// Checks and counts a decoded batch, which must then stay as it is. False if that ended the connection.
  bool admit(const std::string& batch, std::size_t wire_bytes);
  void note_all_read();
  /// The next packet of that batch that passes the hooks.
  bool take_packet(std::string& packet);
  /// Or all at once, in place. False if none is left.
  bool pass_hooks(std::string& batch);

  /// Closes the connection, and waits until the transport has all that was sent. False if something would be,
  /// or has been, lost.
  bool finish();

 private:
  struct State;

  void refuse(Cause cause);
  bool try_to_end_login();
  void send_packets(ByteView batch, bool compressible);
  void flush_here(std::function<void()> done);

  Connection connection_;
  bool active_ = false;
  std::shared_ptr<State> state_;  // callbacks watch it, since they may outlive the link
};

}  // namespace tickferry::detail
