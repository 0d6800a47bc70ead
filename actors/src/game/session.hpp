#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "game/codec_port.hpp"
#include "game/login.hpp"
#include "game/receive/receive_queue.hpp"
#include "game/send/send_queue.hpp"
#include "game/sequencer.hpp"
#include "game/session_table.hpp"
#include "game/usher.hpp"
#include "observe/activity.hpp"
#include "support/fair_queue.hpp"
#include "support/slot_pool.hpp"

namespace tickferry::detail {

/// How far a connection has come, as its game thread sees it. It only goes forward, and may leave any out.
enum class Phase : std::uint8_t {
  handshake,
  active,
  close_requested,  // it takes no more calls, but those that a hook put off may still send
  close_queued,     // the close has its place among the commands, so nothing more is sent
  lingering,        // the transport has everything, and stays open for a while
  ended,            // the driver has made its last report
  finished,         // the endpoint has let go of it
};

/// The game thread's half of a connection: its parts, and its way from a close to the close event.
class Session {
 public:
  Session(ConnectionState& owner, EndpointState& endpoint, Login::Kind kind, const CodecOptions& codec,
          std::uint16_t pool);

  /// The session behind a handle, or null if the handle is empty or the endpoint has let go of it.
  /// Throws std::logic_error, naming `call`, off the game thread.
  static Session* of(const Connection& handle, const char* call);
  /// Any thread. The handle is not empty.
  static Session& behind(const Connection& handle) noexcept {
    return static_cast<SendQueue*>(handle.batch())->session();
  }

  [[nodiscard]] const Connection& handle() const noexcept { return receiver.handle; }
  [[nodiscard]] EndpointState& endpoint() const noexcept { return send_queue.endpoint(); }
  /// Any thread.
  [[nodiscard]] bool reached(Phase phase) const noexcept {
    return phase_.load(std::memory_order_acquire) >= phase;
  }
  /// Any thread: whether that endpoint has it. A callback may have moved it.
  [[nodiscard]] bool is_at(const EndpointState& here) const noexcept;
  void advance_to(Phase phase) noexcept;
  /// Tells observers that the game thread is in this callback, for this connection.
  [[nodiscard]] Activity::Scope enter(Callback callback) const noexcept;

  /// Makes the call now, or after the outbound call that this one is inside.
  template <class Call>
  void in_order(Call call) {
    Sequencer& order = sequencer();
    order.busy() ? order.run([alive = handle(), call = std::move(call)]() mutable { call(); })
                 : order.run(std::move(call));
  }
  /// Gives `control` to the driver, after the batches sealed so far.
  void command(Control control);
  /// The same, and it counts against the limits on batches.
  void counted_command(Control control);

  // Each of these ends still delivers the packets that have come, unless the receive queue drops them.
  void close(CloseReason reason, Duration linger = {});
  void abort(CloseReason reason);
  /// False if it is closing, or has no client that could follow.
  bool redirect(std::string url, std::string token);
  /// Call inside a catch block. What was queued before the failure still goes out.
  [[gnu::noinline]] void close_for_throw(const char* thrower);
  /// Likewise, but it only logs. Any thread.
  void log_throw(const char* thrower) const;

  void set_rate_limits(const RateLimits& limits);

  /// It is kept among the `values`, so that it costs other connections nothing. Null takes it away.
  void set_usher(std::shared_ptr<Usher> next);
  /// Only if it is `ushered`.
  [[nodiscard]] std::shared_ptr<Usher> usher() const noexcept;

  // In tasks.cpp.
  /// They are kept among the `values` too.
  TaskGroup& tasks();
  /// Only if it `has_tasks`.
  void end_tasks() noexcept;

  // In move.cpp.
  bool move_to(EndpointState& destination, std::function<void(const Connection&)> arrived);
  /// On the game thread of `here`: whether the session is that endpoint's. If it was on its way there, it has
  /// now arrived.
  bool claim(EndpointState& here);
  /// Calls the callback of the last move_to(), if that is still to do.
  bool deliver_arrival();

  // For the dispatcher.
  void absorb(const Report& report, ByteView payload);
  /// It has arrived, its driver has input on this thread, or its transport has made room.
  void on_ready();
  [[nodiscard]] bool must_be_announced() const noexcept {
    return unannounced && !ushered && !receive_queue.dropping() &&
           (login.is_past_handshake() || receive_queue.has_packet());
  }
  [[nodiscard]] bool has_event() const noexcept {
    return must_be_announced() || receiver.arriving || send_queue.has_event() || has_news();
  }
  /// False if the host was not called.
  bool deliver_event();
  void deliver_to_usher(ByteView packet);
  /// Delivers the close event. It may destroy the session.
  void finish();

  // For its parts, the endpoint and the runtime.
  void start(std::optional<CloseReason> refusal);
  void renew_deadline();
  void on_deadline();
  /// After a reload.
  void follow_limits();
  void shut_down();
  /// With the runtime going, and no actor left: first for every session, then release_resources().
  void detach() noexcept;
  void release_resources() noexcept;
  void release_values() noexcept {
    ushered = has_tasks = false;
    std::exchange(values, {});
  }

  // The send queue is first, so that a send touches one cache line, and the rest of a tick these three.
  [[no_unique_address]] SendQueue send_queue;

 private:
  std::atomic<Phase> phase_{Phase::handshake};  // in its padding

 public:
  CodecPort port;
  Memberships memberships;
  FlushCallbacks flushes;
  std::unique_ptr<Receipts> receipts;  // from its first tracked packet on
  ConnectionState& connection;
  const SlotPool<Receiver>::Pointer owned_receiver;
  Receiver& receiver{*owned_receiver};
  ReceiveQueue receive_queue;
  Login login;
  SessionTable::Entry entry;
  FairQueue<Session*>::Place turn;
  /// Only for a splice, whose input does not pass the driver.
  std::unique_ptr<InboundRates> splice_rates;
  std::vector<std::pair<const std::type_info*, std::shared_ptr<void>>> values;  // the host's
  bool unannounced = false;  // it came by a listener, and the game has not heard of it
  bool ushered = false;
  bool has_tasks = false;

 private:
  /// What it needs once it has been moved.
  struct Journey {
    std::function<void(const Connection&)> arrived;
    /// The last to drop it lets go of the session's own handle, which a handler that moved it may still be
    /// using.
    std::shared_ptr<const void> handle_lease;
  };

  [[nodiscard]] Sequencer& sequencer() const noexcept;
  [[nodiscard]] bool has_news() const noexcept { return ushered && usher()->has_news(); }
  /// As greet(), where the host then has no packet if it has thrown.
  void introduce(const std::function<void(const Connection&)>& host, const char* thrower);
  /// Tells the host that it has come. What that throws closes it, unless the host has moved it on.
  void greet(const std::function<void(const Connection&)>& host, const char* thrower);
  void stop_sending(Phase phase) noexcept;
  void close_by(TimePoint deadline);
  void conclude();
  void prepare_to_leave();

  bool closed_here_ = false;  // by this side, also for a fault
  bool redirected_ = false;
  Duration linger_{};
  TimePoint close_by_ = never;  // of the close, or of its linger
  std::unique_ptr<Journey> journey_;
};

}  // namespace tickferry::detail
