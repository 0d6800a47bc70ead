#pragma once
/// @file
/// The interface of a transport, which carries one connection's frames.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/fault.hpp"
#include "tickferry/peer.hpp"

namespace tickferry {

namespace detail {
class ActorTransport;
struct OfferIdentity;
}  // namespace detail

/// What a peer's token says, once a listener has checked it. Fields may be added.
struct Claims {
  std::string subject{};     ///< `sub`: who the player is.
  std::string id{};          ///< `jti`
  std::int64_t expires = 0;  ///< `exp`, in seconds since 1970.
  std::string json{};        ///< All of its claims, the issuer's own too, as a JSON object.
};

/// What became of a frame that was given to Inlet::feed().
enum class FeedResult : std::uint8_t {
  accepted,
  paused,  ///< Not taken: feed it again after Transport::resume(). Only if the transport `can_pause`.
  closed,
};

/// A transport's way into its connection. Any thread, also from inside the transport's own methods; no call
/// blocks or calls the transport back. All but the two setters may run the host's wake callback, so hold no
/// lock that send() needs. It may outlive the connection and the runtime. Only the library implements it,
/// because methods may be added.
class Inlet {
 public:
  virtual ~Inlet() = default;

  /// One whole frame, which is copied.
  virtual FeedResult feed(ByteView frame) = 0;
  /// The same, with how it was sent. One that may be lost is dropped if many others are unread.
  virtual FeedResult feed_on(std::uint8_t /*channel*/, ByteView frame, Reliability /*reliability*/) {
    return feed(frame);
  }
  /// The other end has left. Frames fed before are still delivered.
  virtual void closed() = 0;
  /// As closed(), with the cause `transport_error`.
  virtual void failed(std::string_view what) = 0;
  /// As closed() or failed(), for a transport that knows more: the peer's code and text, or a fault's cause.
  virtual void ended(const CloseReason& reason) { reason.is_fault() ? failed(reason.detail) : closed(); }
  /// Whether the peer is still a stranger, for which the transport should hold little. It takes no lock.
  [[nodiscard]] virtual bool is_stranger() const { return false; }
  /// send() is worth trying again.
  virtual void writable() = 0;
  /// Bytes that send() took and the other end does not have yet. They count against the send limits. A
  /// shutdown waits for them, so go on reporting after close(), and report a loss as closed() or failed()
  /// first.
  virtual void set_backlog(std::size_t bytes) = 0;
  /// For Connection::info(). `loss` is from 0 to 1.
  virtual void set_quality(double /*rtt_seconds*/, double /*loss*/) {}
};

/// What the library may do with a transport. Set fields by name, because more may be added. The defaults are
/// the cautious ones. `worker_may_destroy` counts only with `worker_may_send`, and without `polled`.
struct TransportTraits {
  bool worker_may_send = false;  ///< Otherwise send(), flush(), resume() and close() run on the game thread.
  bool worker_may_destroy = false;  ///< Otherwise the destructor does.
  bool polled = false;              ///< Frames come from receive(), on the game thread, and not from feed().
  bool can_pause = false;           ///< It honours FeedResult::paused.
  bool for_bedrock = false;         ///< It is Bedrock's own, which asks for that format and its cipher.
  bool nearly_full = false;         ///< Its listener is short of places, so a stranger should give way to it.
  bool encrypted = false;           ///< It protects its frames itself, so the native format adds no cipher.
  bool skips_handshake = false;  ///< It is `encrypted`, and the keys of `[handshake]` are not for its peers.
  /// An unreliable batch is cut at this many bytes, if that is below `limits.cut_unreliable_bytes`. 0: no
  /// limit.
  std::uint16_t datagram_batch = 0;
  /// The largest message that its peer takes, which a format that cuts frames keeps to. 0: no limit.
  std::uint32_t max_message = 0;
};

/// Carries one connection's frames, whole. What its methods throw closes the connection, and a Fault gives
/// the cause.
/// send(), flush(), resume() and close() never overlap; receive() may overlap them if `worker_may_send`.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// What the library may do with it. Game thread; asked once.
  [[nodiscard]] virtual TransportTraits traits() const = 0;
  /// The peer's address, such as "203.0.113.7:5000" or "[2001:db8::7]:5000". Game thread; asked once.
  /// Its name leaves address() free for a subclass's own use.
  [[nodiscard]] virtual std::string describe_address() const { return {}; }
  /// Null unless the peer has shown a good token. One that has is no stranger. Game thread; asked once.
  [[nodiscard]] virtual std::shared_ptr<const Claims> proven_claims() const { return nullptr; }
  /// Gives it the way into its connection. Game thread; once, before any frame is sent.
  virtual void start(const std::shared_ptr<Inlet>& /*inlet*/) {}

  /// Takes a copy of the frame without blocking. False means "not now": call Inlet::writable() later, and
  /// the same frame is offered again, unless it is unreliable and has gone stale.
  virtual bool send(ByteView frame, Reliability reliability) = 0;
  /// The library sends through this one. Override it if channels can pass one another, or be full one at a
  /// time. Order must hold within each.
  virtual bool send_on(std::uint8_t /*channel*/, ByteView frame, Reliability reliability) {
    return send(frame, reliability);
  }
  /// Follows each batch's frames.
  virtual void flush() {}
  /// Only for a transport that lets frames pass one another, since a frame cannot be decoded on the wrong
  /// side of a switch of the codec. Until the first call, all frames are on channel 0, and none may pass a
  /// `reliable_ordered` one or be passed by it. After each call, no frame may pass the reliable ones sent
  /// before it, on any channel. Called where send() is.
  virtual void barrier() {}
  /// Game thread, if `polled`: the next frame, valid until the next call.
  virtual std::optional<ByteView> receive() { return std::nullopt; }
  /// There is room for frames again after FeedResult::paused.
  virtual void resume() {}
  /// Why the connection ends, for a transport that can tell the peer. It comes before close() or abandon(),
  /// and again if a fault follows a close. A fault's detail may tell of the host's insides.
  virtual void set_close_reason(const CloseReason& /*reason*/) {}
  /// Once, after the last send(). What send() took should still be delivered.
  virtual void close() {}
  /// In place of close(), after Connection::abort() or a fault. Override it to give up what send() took after
  /// a moment, in which a last word may get through, and to tell the peer the cause.
  /// A transport whose connection is refused gets this, and never start().
  virtual void abandon(Cause /*cause*/) { close(); }

  /// @private
  [[nodiscard]] virtual std::shared_ptr<const detail::OfferIdentity> offer_identity() const {
    return nullptr;
  }
  /// @private
  [[nodiscard]] virtual detail::ActorTransport* as_actor_transport() noexcept { return nullptr; }
};

}  // namespace tickferry
