#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "handoff/batch_arena.hpp"
#include "handoff/command.hpp"
#include "handoff/counters.hpp"
#include "support/fifo.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/chain_control.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::detail {

class EndpointState;
class Session;

constexpr bool is_queued(SendResult result) noexcept {
  return result == SendResult::queued || result == SendResult::congested;
}

/// What a congested connection's backlog must fall to.
inline QueueDepth writable_depth(const Limits& limits) noexcept {
  return {limits.send_batches / 2, limits.low_watermark};
}

/// A session's outbound half: send hooks, send limits, the open batch and flush callbacks. Game thread.
class SendQueue : public OpenBatch {
 public:
  SendQueue(Session& session, ConnectionState& connection, EndpointState& endpoint, Format format);

  [[nodiscard]] Session& session() const noexcept { return session_; }
  void set_handle(const Connection& handle) noexcept { handle_ = &handle; }

  // The calls of Connection.
  SendResult send(ByteView packet, SendOptions options);
  /// The same, for a packet that fits the open batch.
  SendResult send_hooked(ByteView packet, SendOptions options);
  bool flush(std::function<void(bool)> done);

  // Inside a turn of the endpoint's sequencer.
  /// Runs the send hooks and queues the packet. If `shared` is not null, it holds the same packet.
  SendResult send_in_turn(ByteView packet, SendOptions options, const std::shared_ptr<SharedBatch>* shared);
  /// Passes the open batch to the codec.
  void seal(bool notify = false);
  /// Counts a command that has no bytes against the limits on batches.
  void count_command();

  /// Makes the next Connection::send() call in here, and not only copy.
  void leave_fast_path() noexcept { limit = cursor; }
  void drop_open_batch() noexcept;

  // Events.
  /// A congested connection may have room again.
  void note_progress();
  void note_flushed();
  [[nodiscard]] bool has_flushed() const noexcept { return flushes_done_ != 0; }
  [[nodiscard]] bool has_event() const noexcept { return room_check_due_ || due_callbacks() != 0; }
  /// One, and only if has_event(). False if the host was not called.
  bool deliver_event();
  /// With the runtime going, and no actor left.
  void call_last_callbacks();
  void release() noexcept;

  // Any thread.
  [[nodiscard]] QueueDepth submitted() const noexcept { return submitted_.get(); }
  [[nodiscard]] std::uint64_t packets_sent() const noexcept { return packets_sent_.get(); }
  [[nodiscard]] bool has_open_batch() const noexcept {
    return has_open_batch_.load(std::memory_order_relaxed);
  }
  void note_large_backlog(bool large) noexcept { large_backlog_.store(large, std::memory_order_relaxed); }

 private:
  friend class EndpointState;  // for dirty_index_

  static constexpr std::size_t hot_bytes = 256;  // with the session's next fields: what a flush touches
  static constexpr std::uint32_t not_dirty = UINT32_MAX;

  [[nodiscard]] std::size_t open_size() const noexcept {
    return static_cast<std::size_t>(cursor - open_.begin);
  }
  [[gnu::noinline]] SendResult send_later(ByteView packet, SendOptions options);
  /// False if one threw, which has closed the connection.
  bool run_hooks(PacketEvent& event);
  [[gnu::noinline]] SendResult append_changed(const PacketEvent& event, SendOptions options);
  [[gnu::noinline]] SendResult append(ByteView packet, SendOptions options);
  SendResult append_shared(const std::shared_ptr<SharedBatch>& batch, SendOptions options);
  inline void count_submitted(std::size_t bytes);
  SendResult admit(std::size_t bytes);
  SendResult admit_near_limits(std::size_t bytes);
  [[nodiscard]] QueueDepth queued_estimate() const noexcept;
  void refresh_estimate() noexcept;
  [[nodiscard]] std::optional<NamedLimit> own_limit_met(QueueDepth queued) const;
  [[nodiscard]] std::optional<NamedLimit> total_met(QueueDepth queued, std::uint64_t times = 1) const;
  [[nodiscard]] std::optional<NamedLimit> press_total(QueueDepth queued, std::size_t bytes);
  void set_congested(bool congested) noexcept;
  [[nodiscard]] bool has_room();
  [[nodiscard]] std::size_t due_callbacks() const noexcept;
  void call_flush_callback();
  void begin_batch(std::size_t bytes);

  // With the open batch, these three fill the one cache line that a hooked send touches.
  const Format format_;
  const Connection* handle_ = nullptr;
  EndpointState& endpoint_;
  Session& session_;
  Region open_;
  ConnectionState& connection_;
  DepthCounter submitted_;
  QueueDepth completed_seen_;  // a stale copy of the outlet's counter, refreshed only near a limit
  std::size_t backlog_seen_ = 0;
  Counter packets_sent_;
  std::uint32_t dirty_index_ = not_dirty;
  std::uint16_t last_size_ = 0;  // of a batch, capped: the guess at the next one
  bool congested_ = false;
  bool room_check_due_ = false;
  std::atomic<bool> has_open_batch_{false};
  std::atomic<bool> large_backlog_{false};

  Fifo<std::function<void(bool)>> flush_callbacks_;
  std::size_t flushes_done_ = 0;  // confirmed, and not yet called
  std::uint64_t confirmations_seen_ = 0;
};

}  // namespace tickferry::detail
