#pragma once
#include <memory>
#include <vector>

#include "game/receiver.hpp"
#include "handoff/counters.hpp"
#include "handoff/report_queue.hpp"
#include "support/fifo.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

class EndpointState;
class Session;

/// Delivers an endpoint's packets and events inside its site's drains. Game thread.
///
/// Most batches go from the loops' report streams straight to the handler. A connection that cannot take one
/// now, or has had its share, parks it, and is served in turns with the others that have something waiting.
class Dispatcher final : public DrainSource {
 public:
  explicit Dispatcher(EndpointState& endpoint) : endpoint_{endpoint} {}

  /// Gives the session a turn, in this drain or the next.
  void schedule(Session& session);
  void schedule_next_drain(Session& session);
  /// Makes sure that the next drain does not take the empty path.
  void request_drain();

  /// Destroys a replaced handler as soon as it cannot be running: its code may be about to be unmapped.
  void retire_handler(std::shared_ptr<const void> handler) {
    if (delivering_) retired_handlers_.push_back(std::move(handler));
  }

  /// Hands everything that has arrived to its session, and calls no handler.
  void absorb_all();
  [[nodiscard]] bool in_drain() const noexcept { return in_drain_; }

  void count_delivered(Receiver& receiver, std::size_t batch_bytes) noexcept {
    receiver.delivered.add({1, batch_bytes});
    unpublished_ += {1, batch_bytes};
  }
  void publish_delivered() noexcept;

  // Any thread, for observers. Empty drains never come here, and no drain is empty while work waits.
  [[nodiscard]] TimePoint last_drain() const noexcept { return last_drain_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool left_work() const noexcept { return left_.get() != 0; }

 private:
  std::size_t begin_drain(TimePoint now, Duration budget) override;
  [[nodiscard]] bool has_work() const override;
  std::size_t deliver(std::size_t count) override;
  Rest end_drain(TimePoint now) override;

  void collect();
  [[nodiscard]] bool stream_has_work() const noexcept { return reports_ != 0 || !current_batch_.empty(); }
  const Report& next_report() noexcept;
  void deliver_from_current_batch();
  std::size_t deliver_next(std::size_t count);
  std::size_t deliver_stream(std::size_t count);
  std::size_t serve_turns(std::size_t count);
  void park_current_batch();
  void retire_streams();
  [[nodiscard]] std::size_t waiting() const noexcept;

  EndpointState& endpoint_;

  // The rest of the batch that is being delivered straight from a stream.
  ByteView current_batch_;
  const Report* current_report_ = nullptr;
  TimePoint current_arrival_{};

  ByteView unread_;  // of streams_[next_stream_ - 1]

  std::size_t next_stream_ = 0;
  std::size_t reports_ = 0;
  std::vector<Buffer> streams_;
  std::vector<Buffer> used_streams_;
  ReportQueue::Contents taken_;

  Fifo<Session*> turns_;
  std::vector<Session*> next_drain_;
  std::vector<std::shared_ptr<const void>> retired_handlers_;
  QueueDepth unpublished_;
  TimePoint drain_began_{};
  std::atomic<TimePoint> last_drain_{TimePoint::min()};
  Counter left_;
  std::uint32_t drain_ = 0;
  bool turns_next_ = false;
  bool in_drain_ = false;
  bool delivering_ = false;
  bool jobs_only_ = false;  // this drain was called from a hook
  bool collecting_ = false;
  bool drain_requested_ = false;
};

}  // namespace tickferry::detail
