#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "game/send/group.hpp"
#include "game/send/receipts.hpp"
#include "game/send/send_limits.hpp"
#include "loop/batch_arena.hpp"
#include "loop/command.hpp"
#include "loop/report.hpp"
#include "support/counters.hpp"
#include "support/fifo.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

class EndpointState;
class Session;

struct FlushCallbacks {
  Fifo<std::function<void(bool)>> waiting;
  std::size_t done = 0;  // confirmed, and not yet called
  std::uint64_t confirmations_seen = 0;
};

/// A session's record on the way out: send hooks, the open batch, flush callbacks and receipts. Game thread.
class SendQueue : public OpenBatch {
 public:
  static constexpr std::size_t hot_bytes = 192;  // with the session's next fields: what a flush touches
  static constexpr std::uint32_t not_dirty = UINT32_MAX;

  /// What waits for a batch.
  enum class Sealed : std::uint8_t { plain, notifying, tracked };

  SendQueue(Session& session, ConnectionState& connection, EndpointState& endpoint,
            const CodecOptions& codec);

  [[nodiscard]] Session& session() const noexcept { return session_; }
  [[nodiscard]] SendLimits& limits() noexcept { return limits_; }
  [[nodiscard]] EndpointState& endpoint() const noexcept { return *endpoint_; }
  /// Its place among the endpoint's open batches, for that to set.
  [[nodiscard]] std::uint32_t& dirty_index() noexcept { return dirty_index_; }
  void set_handle(const Connection& own) noexcept { handle = &own; }

  // The calls of Connection.
  SendResult send(ByteView packet, SendOptions options);
  SendResult send_tracked(std::uint64_t tag, ByteView packet, SendOptions options);
  bool flush(std::function<void(bool)> done);
  [[nodiscard]] std::size_t backlog(std::uint8_t of_channel) const noexcept;
  void set_priority(std::uint8_t of_channel, int priority);

  // As in tickferry/detail/gated_send.hpp. The packet has the open batch's reliability and channel.
  SendResult send_through_hooks(ByteView packet, bool compressible);
  SendResult finish_hooked_send(PacketEvent& event, bool compressible, bool hook_ran);
  SendResult fail_hooked_send();

  // Inside a turn of the endpoint's sequencer.
  /// Runs the send hooks and queues the packet. If `shared` is not null, it holds the same packet.
  SendResult send_in_turn(ByteView packet, SendOptions options, const std::shared_ptr<SharedBatch>* shared);
  /// False if one threw, which has closed the connection.
  bool run_hooks(PacketEvent& event);
  /// Lets the open batch take in what its groups log. False near a limit, where each packet must be admitted
  /// on its own.
  bool read_log();
  /// Passes the open batch to the codec.
  void seal(Sealed how = Sealed::plain);
  /// Counts a command against the limits.
  void count_submitted(std::size_t bytes);

  /// Makes the next Connection::send() call in here, and not only copy.
  void leave_fast_path() noexcept { limit = cursor; }
  void drop_open_batch() noexcept;

  // For a move, with no open batch.
  void leave_endpoint() noexcept;
  void join_endpoint(EndpointState& endpoint) noexcept;

  // Events.
  void note_flushed();
  void note_verdict(Verdict verdict);
  [[nodiscard]] bool has_verdict() const noexcept;
  [[nodiscard]] bool has_event() const noexcept {
    return limits_.room_check_due() || due_callbacks() != 0 || has_verdict();
  }
  /// One, and only if has_event(). False if the host was not called.
  bool deliver_event();
  /// With the runtime going, and no actor left.
  void call_last_callbacks();
  void release() noexcept;

  // Any thread.
  [[nodiscard]] std::uint64_t packets_sent() const noexcept { return packets_sent_.get(); }
  [[nodiscard]] bool has_open_batch() const noexcept {
    return has_open_batch_.load(std::memory_order_relaxed);
  }

 private:
  [[nodiscard]] std::size_t open_size() const noexcept {
    return static_cast<std::size_t>(cursor - open_.begin);
  }
  [[gnu::noinline]] SendResult send_later(ByteView packet, SendOptions options,
                                          std::optional<std::uint64_t> tag = {});
  SendResult track_in_turn(std::uint64_t tag, ByteView packet, SendOptions options);
  void give_up_on(std::uint64_t tag);
  bool deliver_verdict();
  [[gnu::noinline]] SendResult append_event(const PacketEvent& event, SendOptions options);
  [[gnu::noinline]] SendResult append(ByteView packet, SendOptions options);
  SendResult append_shared(const std::shared_ptr<SharedBatch>& batch, SendOptions options);
  SendResult admit(std::uint8_t on_channel, std::size_t bytes);
  [[nodiscard]] bool has_margin(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t promised_to_groups() const noexcept;
  void begin_batch(std::size_t bytes);
  inline void reserve(std::size_t bytes);
  void enter_fast_path() noexcept;
  /// Returns its packets and their bytes, with those of its groups.
  QueueDepth end_mixed_batch(QueueDepth own);
  [[nodiscard]] std::size_t due_callbacks() const noexcept;
  void call_flush_callback();

  // In hooked.cpp.
  SendResult pass_on(const PacketEvent& event, bool compressible);
  [[gnu::noinline]] bool time_hooks(PacketEvent& event);
  bool call_hooks(PacketEvent& event);
  /// False if it has no bytes, which has closed the connection.
  [[gnu::noinline]] bool check_replacement(const PacketEvent& event);
  /// Call inside a catch block.
  [[gnu::noinline]] void close_for_hook();

  // With the open batch, these two fill the one cache line that a hooked send touches.
  const Typing typing_;
  EndpointState* endpoint_;
  Session& session_;
  Region open_;
  SendLimits limits_;
  Counter packets_sent_;
  std::uint32_t dirty_index_ = not_dirty;
  std::uint16_t last_size_ = 0;  // of a batch, capped: the guess at the next one
  std::atomic<bool> has_open_batch_{false};
};

}  // namespace tickferry::detail
