#pragma once
#include <functional>
#include <memory>
#include <vector>

#include "game/hook_list.hpp"
#include "game/host_handler.hpp"
#include "game/receive/receiver.hpp"
#include "game/receive/report_streams.hpp"
#include "game/usher.hpp"
#include "loop/report_queue.hpp"
#include "observe/drain_meter.hpp"
#include "support/fair_queue.hpp"
#include "support/fifo.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

class EndpointState;

/// An endpoint's way in: it delivers packets and events inside its site's drains. Game thread.
///
/// While drains keep up, most batches go from the loops' report streams straight to the handler. A connection
/// that cannot take one now, or has had its share, parks it and is served in turns, which go to whoever has
/// had the least time. After a drain that left others waiting, every batch is parked.
class Dispatcher final : public DrainSource {
  HookSummary hook_summary_;

 public:
  Dispatcher(EndpointState& endpoint, const DrainSite& site, SendGate& gate)
      : hooks{hook_summary_, site}, endpoint_{endpoint}, site_{site}, in_drain_{gate.in_drain} {}

  HookList hooks;
  HandlerSlot<void(const Connection&, Packet)> packet_handler;
  HandlerSlot<void(const Connection&)> open_handler;
  HandlerSlot<void(const Connection&, const CloseReason&)> close_handler;
  HandlerSlot<void(const Connection&)> writable_handler;
  HandlerSlot<void(const Connection&, std::uint64_t, bool)> receipt_handler;
  std::shared_ptr<Reception> reception;
  BufferPool buffers;  // for parked batches

  /// The old one is destroyed as soon as it cannot be running: its code may be about to be unmapped.
  template <class Signature>
  void set_handler(HandlerSlot<Signature>& slot, std::function<Signature>& handler, const Owner* owner) {
    auto next = handler ? std::make_unique<const HostHandler<Signature>>(handler, site_, owner) : nullptr;
    keep_while_delivering(std::exchange(slot, std::move(next)));
  }

  /// The one way in which a packet reaches the host, for the handler, receive() or a splice. It passes the
  /// receive hooks in `event`, which then has its bytes. False if it goes no further.
  [[gnu::always_inline]] bool take(Receiver& from, Batch& batch, PacketEvent& event) {
    event = PacketEvent{take_packet(batch.unread)};
    if (batch.unread.empty()) count_delivered(from, batch);
    if (hooks.may_want(event.bytes()) && !pass_hooks(from, event)) return false;
    return from.taken = true;
  }
  void count_delivered(Receiver& from, const Batch& batch) noexcept {
    if (batch.size == 0) return;
    from.delivered.add({1, batch.size});
    unpublished_ += {1, batch.size};
  }
  void publish_delivered() noexcept;

  /// Gives the session a turn, in this drain or the next.
  void schedule(Session& session);
  /// Makes sure that the next drain does not take the empty path.
  void request_drain();
  /// The session moves to another endpoint, perhaps from inside a handler that still uses `lease`.
  void let_go(Session& session, std::shared_ptr<const void> lease);
  void keep_until_next_drain(std::shared_ptr<const void> memory) { kept_.push_back(std::move(memory)); }

  /// Empties the polled transports, and waits up to `decode_wait` for what that brings.
  void poll(Duration decode_wait);
  /// Hands everything that has arrived to its session, and calls no handler.
  void absorb_all();
  /// With the runtime going: a drain that a last callback calls delivers nothing.
  void stop() noexcept { stopped_ = true; }
  [[nodiscard]] bool in_drain() const noexcept { return in_drain_; }

  // Any thread, for observers. Empty drains never come here, and no drain is empty while work waits.
  [[nodiscard]] TimePoint last_drain() const noexcept { return last_drain_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool left_work() const noexcept { return left_.get() != 0; }

 private:
  void on_bind() noexcept override;
  std::size_t begin_drain(TimePoint now, Duration budget) override;
  [[nodiscard]] bool has_work() const override;
  std::size_t deliver(std::size_t count) override;
  void note_job(const std::string& handler, TimePoint began, Duration took) noexcept override;
  void note_drain(TimePoint began, Duration took, std::size_t drained) noexcept override;
  Rest end_drain(TimePoint now) override;

  void keep_while_delivering(std::shared_ptr<const void> memory) {
    if (delivering_) retired_.push_back(std::move(memory));
  }
  void collect();
  void discard_spent_streams();
  [[nodiscard]] bool stream_has_work() const noexcept {
    return streams_.reports() != 0 || !current_.unread.empty();
  }
  [[nodiscard]] bool has_arrivals() const noexcept {
    return stream_has_work() || !ready_.empty() || !acceptors_.empty();
  }
  /// Whether anyone waits for a turn, other than a session that has just had one and wants more.
  [[nodiscard]] bool keeps_others_waiting() const noexcept {
    return turns_.size() > (turn_ran_out_ ? 1U : 0U);
  }
  [[nodiscard]] std::size_t waiting() const noexcept;

  void begin_step() noexcept;
  /// The time since the last call, or since the step began.
  Duration end_lap() noexcept;
  [[gnu::noinline]] bool pass_hooks(Receiver& from, PacketEvent& event);
  /// False, and the packet stays, if the handler proves to be revoked.
  bool deliver_packet(Receiver& from, Batch& batch);
  [[gnu::noinline]] bool deliver_guarded(Receiver& from, Batch& batch);
  void hand_over(const std::function<void(const Connection&, Packet)>& handler, Receiver& from, Batch& batch);

  std::size_t deliver_next(std::size_t count);
  void take_ready();
  bool accept_one();
  std::size_t take_arrivals(std::size_t count);
  bool open_batch(const Report& report) noexcept;
  void park_current_batch();
  void absorb(const Report& report);
  std::size_t serve_turn();
  bool serve_one(Session& session);
  [[gnu::noinline]] void serve_usher(Session& session);

  EndpointState& endpoint_;
  const DrainSite& site_;
  bool& in_drain_;  // where a send looks
  Batch current_;   // the one that is being delivered straight from a stream
  Receiver* current_from_ = nullptr;
  std::uint64_t lap_began_ = 0;
  Duration step_took_{};

  ReportStreams streams_;
  Fifo<std::shared_ptr<ConnectionState>> ready_;
  Fifo<std::shared_ptr<Acceptor>> acceptors_;
  ReportQueue::Contents taken_;

  FairQueue<Session*> turns_;
  std::vector<Session*> next_drain_;
  const Session* in_turn_ = nullptr;
  std::vector<std::shared_ptr<const void>> kept_;  // until the next drain
  std::vector<std::shared_ptr<const void>> retired_;
  QueueDepth unpublished_;
  TimePoint drain_began_{};
  Duration budget_{};
  Duration arrivals_lead_{};  // how much more time they have had than the turns, while both had work
  std::atomic<TimePoint> last_drain_{TimePoint::min()};
  Counter left_;
  std::size_t fences_sent_ = 0;
  std::uint32_t drain_ = 0;
  bool behind_ = false;  // the last drain left others waiting
  bool turn_ran_out_ = false;
  bool delivering_ = false;
  bool jobs_only_ = false;  // this drain was called from a hook
  bool drain_requested_ = false;
  bool stopped_ = false;
};

}  // namespace tickferry::detail
