#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "tickferry/bytes.hpp"
#include "tickferry/peer.hpp"

namespace tickferry {

enum class FeedResult : std::uint8_t {
  accepted,
  paused,  ///< Not taken: feed it again after Transport::resume(). Only if the transport `can_pause`.
  closed,
};

/// A transport's way into its connection. Any thread, also from inside the transport's own methods; no call
/// blocks or calls the transport back. All but set_backlog() may run the host's wake callback, so hold no
/// lock that send() needs. It may outlive the connection and the runtime. Only the library implements it,
/// because methods may be added.
class Inlet {
 public:
  virtual ~Inlet() = default;

  /// One whole frame, which is copied.
  virtual FeedResult feed(ByteView frame) = 0;
  /// The other end has left. Frames fed before are still delivered.
  virtual void closed() = 0;
  /// As closed(), with the cause `transport_error`.
  virtual void failed(std::string_view what) = 0;
  /// send() is worth trying again.
  virtual void writable() = 0;
  /// Bytes that send() took and the other end does not have yet. They count against the send limits. A
  /// shutdown waits for them, so go on reporting after close(), and report a loss as closed() or failed()
  /// first.
  virtual void set_backlog(std::size_t bytes) = 0;
};

/// Set fields by name, because more may be added. The defaults are the cautious ones.
struct TransportTraits {
  bool worker_may_send = false;  ///< Otherwise send(), flush(), resume() and close() run on the game thread.
  bool worker_may_destroy = false;  ///< Otherwise the destructor does.
  bool polled = false;              ///< Frames come from receive(), on the game thread, and not from feed().
  bool can_pause = false;           ///< It honours FeedResult::paused.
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

  /// Game thread; asked once.
  [[nodiscard]] virtual TransportTraits traits() const = 0;
  /// Game thread; once, before any frame is sent.
  virtual void start(const std::shared_ptr<Inlet>& /*inlet*/) {}

  /// Takes a copy of the frame without blocking. False means "not now": call Inlet::writable() later, and
  /// the same frame is offered again.
  virtual bool send(ByteView frame, Reliability reliability) = 0;
  /// Follows each batch's frames.
  virtual void flush() {}
  /// Only for a transport that lets frames pass one another, since a frame cannot be decoded on the wrong
  /// side of a switch of the codec. Until the first call, no frame may pass a `reliable_ordered` one or be
  /// passed by it. After each call, no frame may pass the reliable ones sent before it. Called where send()
  /// is.
  virtual void barrier() {}
  /// Game thread, if `polled`: the next frame, valid until the next call.
  virtual std::optional<ByteView> receive() { return std::nullopt; }
  /// There is room for frames again after FeedResult::paused.
  virtual void resume() {}
  /// Once, after the last send(). What send() took should still be delivered.
  virtual void close() {}
};

}  // namespace tickferry
