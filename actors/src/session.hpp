#pragma once
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "batch_arena.hpp"
#include "command.hpp"
#include "counters.hpp"
#include "fifo.hpp"
#include "receiver.hpp"
#include "report.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/chain_control.hpp"

namespace tickferry::detail {

class EndpointState;
class Lane;
class Session;

using Deadlines = std::multimap<TimePoint, Session*>;

/// The game thread's half of a connection: its open batch, its undelivered packets and its events.
/// session_send.cpp, session_receive.cpp and session.cpp (opening, switching and ending) implement it.
class Session : public OpenBatch {
 public:
  Session(Link& link, EndpointState& endpoint, const CodecOptions& codec, std::string pool);

  /// The session behind a handle, or null if the handle is empty or the endpoint has let go of it.
  /// Throws std::logic_error, naming `call`, off the game thread.
  static Session* of(const Connection& connection, const char* call);
  /// Any thread.
  static const Link* link_of(const Connection& connection) noexcept;

  [[nodiscard]] const Connection& handle() const noexcept { return receiver_.handle; }
  [[nodiscard]] Receiver& receiver() const noexcept { return receiver_; }
  [[nodiscard]] Link& link() const noexcept { return link_; }
  [[nodiscard]] EndpointState& endpoint() const noexcept { return *endpoint_; }
  [[nodiscard]] const CodecOptions& codec() const noexcept { return codec_; }
  [[nodiscard]] const std::optional<CloseReason>& reason() const noexcept { return reason_; }

  // The calls of Connection.
  SendResult send(ByteView packet, SendOptions options);
  bool flush(std::function<void(bool)> done);
  Received receive();
  void switch_codec(Control control);
  void hold_input(bool hold);
  void activate();
  void close(CloseReason reason, Duration linger);
  void abort(CloseReason reason);

  // Sending, for the endpoint, inside a turn of its sequencer.
  /// Runs the send hooks and queues the packet. If `shared` is not null, it holds the same packet.
  SendResult send_in_turn(ByteView packet, SendOptions options, const std::shared_ptr<SharedBatch>* shared);
  void seal(bool notify = false);
  [[nodiscard]] bool accepts_calls() const noexcept { return !close_requested_; }
  /// If a congested connection has room again, schedules its event and returns true.
  bool check_writable();

  // Receiving, for the dispatcher.
  void deliver(Packet packet);
  /// Call inside a catch block.
  void fail_in_handler(const char* what);
  /// Keeps what is left of a batch of `batch_bytes` for a later turn.
  void park(ByteView packets, TimePoint arrival, std::size_t batch_bytes);
  void absorb(const Report& report, ByteView payload);
  void take_news();
  /// Returns how many packets and events it delivered. It may end the session.
  std::size_t take_turn(std::size_t quota, std::uint32_t drain);
  /// Empties a polled transport. True if a fence now follows the frames.
  bool poll(TimePoint now, bool fence);

  // Its life.
  void start(std::optional<CloseReason> refusal);
  void on_deadline();
  void shut_down();
  /// With the runtime going, and no actor left: first for every session, then release_resources().
  void detach() noexcept;
  void release_resources() noexcept;

  // Any thread.
  [[nodiscard]] Load submitted() const noexcept { return submitted_.get(); }
  [[nodiscard]] std::uint64_t packets_sent() const noexcept { return packets_sent_.get(); }
  [[nodiscard]] bool has_open_batch() const noexcept {
    return has_open_batch_.load(std::memory_order_relaxed);
  }
  void note_large_backlog(bool large) noexcept { large_backlog_.store(large, std::memory_order_relaxed); }

 private:
  friend class EndpointState;  // for dirty_index_ and deadline_
  friend class Dispatcher;     // for scheduled_

  static constexpr std::size_t send_bytes = 3 * cache_line_size - 1;  // the members that sending touches

  static constexpr std::uint32_t turns_per_drain = 256;
  static constexpr std::uint32_t not_dirty = UINT32_MAX;

  struct Parked {
    Buffer packets;
    TimePoint arrival;
    std::size_t batch_bytes = 0;
  };

  [[nodiscard]] std::size_t open_size() const noexcept {
    return static_cast<std::size_t>(cursor - open_.begin);
  }
  SendResult append(ByteView packet, SendOptions options);
  SendResult append_shared(const std::shared_ptr<SharedBatch>& batch, SendOptions options);
  SendResult admit(std::size_t bytes);
  SendResult admit_near_limits(std::size_t bytes);
  [[nodiscard]] Load queued_estimate() const noexcept;
  void refresh_estimate() noexcept;
  [[nodiscard]] std::optional<NamedLimit> limit_met(Load queued) const;
  void begin_batch(std::size_t bytes, Reliability reliability);
  void count_submitted(std::size_t bytes);
  void drop_open_batch() noexcept;

  void count_delivered(std::size_t batch_bytes) noexcept;
  [[nodiscard]] bool can_decode_here() const noexcept;
  std::optional<Packet> next_packet();
  bool pass_receive_hooks(PacketEvent& event);
  std::size_t deliver_events();
  void drop_input();
  void after_reading();

  void command(Control control);
  void stop_accepting();
  void drive_outlet(const Report& call, ByteView frame);
  void conclude();
  void finish();

  // Each send of a new batch, and each flush, touches these.
  Region open_;
  EndpointState* endpoint_;  // null once finished
  std::uint32_t dirty_index_ = not_dirty;
  Reliability reliability_ = Reliability::reliable_ordered;
  bool close_requested_ = false;
  bool sealed_off_ = false;  // the close has taken its place in the stream
  bool congested_ = false;

  Link& link_;
  Lane* lane_ = nullptr;  // null while the codec is here
  LoadCounter submitted_;
  Load completed_seen_;  // a stale copy of the outlet's counter, refreshed only near a limit
  std::size_t backlog_seen_ = 0;
  Counter packets_sent_;
  std::uint32_t incompressible_ = 0;
  std::uint16_t last_size_ = 0;  // of a batch, capped: the guess at the next one
  std::atomic<bool> has_open_batch_{false};
  std::atomic<bool> large_backlog_{false};

  Receiver& receiver_;  // the endpoint's again once finished
  bool scheduled_ = false;
  bool dropping_ = false;
  bool activated_ = false;
  bool resume_due_ = false;
  bool writable_due_ = false;
  bool lingering_ = false;
  bool ended_ = false;
  bool outbound_key_ = false;
  bool inbound_key_ = false;
  Fifo<Parked> parked_;
  Parked reading_;
  ByteView unread_;
  std::optional<PacketEvent> pulled_;  // keeps a hook's replacement alive for receive()
  Fifo<std::function<void(bool)>> flush_callbacks_;
  std::size_t flushes_done_ = 0;
  TimePoint polled_at_;
  Duration linger_{};
  std::optional<Deadlines::iterator> deadline_;
  std::optional<CloseReason> reason_;
  const CodecOptions codec_;
  const std::string pool_;
};

}  // namespace tickferry::detail
