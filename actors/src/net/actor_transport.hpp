#pragma once
// A transport whose protocol runs in its connection's actor, and which orders its own backlog.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tickferry/clock.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// Numbers a connection's tracked packets, from 1 and in the order of their sending.
using ReceiptNumber = std::uint64_t;

/// The inlet that every transport is started with. Any thread.
class ActorInlet : public Inlet {
 public:
  struct Link {
    std::uint64_t send_rate = 0;
    std::uint64_t sent_bytes = 0;
    TimePoint heard{};  // by the real clock, whatever the runtime's is
  };

  // These call nobody back, so the transport may hold its lock.
  /// Has the actor call ActorTransport::work() soon. False if there is none, yet or any more.
  virtual bool request_work() = 0;
  /// What of that channel has never been sent. The watermarks go by this, and not by set_backlog(), which
  /// also counts what is on its way.
  virtual void set_unsent(std::uint8_t channel, std::size_t bytes) = 0;
  virtual void set_link(const Link& link) = 0;
  virtual void count_stale(std::size_t packets) = 0;

  // These may run the host's wake callback.
  /// As feed_on(), for a frame that may be lost. True only if it is kept for the game.
  virtual bool offer(std::uint8_t channel, ByteView frame) = 0;
  /// At most once for each number. Those that it leaves out count as lost when the connection ends.
  virtual void give_receipt(ReceiptNumber number, bool arrived) = 0;
};

/// Its traits let a worker send on it and destroy it. It refuses no frame. On a loop, it gets work() in place
/// of flush(), after the last of the commands that wait for the actor. Before that, after its close, and with
/// no actor at all, it does its work on a thread of its own.
class ActorTransport : public Transport {
 public:
  /// What a native frame's batch is cut at, so that it fits one datagram.
  static constexpr std::size_t datagram_batch = 1180;
  /// And a reliable one, since none of its packets is delivered before its last byte has come.
  static constexpr std::size_t stream_batch = 8192;

  struct Sending {
    std::uint8_t channel = 0;
    Reliability reliability = Reliability::reliable_ordered;
    std::uint16_t packets = 0;  // only if it is unreliable
    ReceiptNumber receipt = 0;  // if it is tracked
    Duration lifetime{};        // of an unreliable one, while it waits
  };

  /// In place of send_on().
  virtual void take(ByteView frame, const Sending& how) = 0;
  /// Reads what has come, and sends what is due. It may call the inlet.
  virtual void work() = 0;
  virtual void set_priority(std::uint8_t channel, int priority) = 0;
  /// A server's last word. The client gets it after all the frames so far, and closes once its own have come.
  virtual void redirect(const std::string& url, const std::string& token) = 0;
  /// False while it holds more than it should deliver unwatched. It then calls Inlet::writable() later.
  [[nodiscard]] virtual bool is_ready_to_close() = 0;

  bool send(ByteView frame, Reliability reliability) final { return send_on(0, frame, reliability); }
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) final {
    return take(frame, {channel, reliability, 1, 0, Duration::max()}), true;
  }
  [[nodiscard]] ActorTransport* as_actor_transport() noexcept final { return this; }
};

}  // namespace tickferry::detail
