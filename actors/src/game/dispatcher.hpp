#pragma once
#include <memory>
#include <vector>

#include "game/receiver.hpp"
#include "handoff/counters.hpp"
#include "handoff/report_queue.hpp"
#include "handoff/report_streams.hpp"
#include "support/fair_queue.hpp"
#include "support/fifo.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

class EndpointState;
class Session;

/// Delivers an endpoint's packets and events inside its site's drains. Game thread.
///
/// While drains keep up, most batches go from the loops' report streams straight to the handler. A connection
/// that cannot take one now, or has had its share, parks it and is served in turns, which go to whoever has
/// had the least time. After a drain that left others waiting, every batch is parked.
class Dispatcher final : public DrainSource {
 public:
  explicit Dispatcher(EndpointState& endpoint) : endpoint_{endpoint} {}

  /// Gives the session a turn, in this drain or the next.
  void schedule(Session& session);
  /// Makes sure that the next drain does not take the empty path.
  void request_drain();

  /// Destroys a replaced handler as soon as it cannot be running: its code may be about to be unmapped.
  void retire_handler(std::shared_ptr<const void> handler) {
    if (delivering_) retired_handlers_.push_back(std::move(handler));
  }

  /// The session moves to another endpoint, perhaps from inside its own turn.
  void let_go(Session& session);
  void keep_until_next_drain(std::shared_ptr<const void> memory) { kept_.push_back(std::move(memory)); }

  /// Hands everything that has arrived to its session, and calls no handler.
  void absorb_all();
  /// With the runtime going: a drain that a last callback calls delivers nothing.
  void stop() noexcept { stopped_ = true; }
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
  void on_bind() noexcept override;
  std::size_t begin_drain(TimePoint now, Duration budget) override;
  [[nodiscard]] bool has_work() const override;
  std::size_t deliver(std::size_t count) override;
  void note_job(const std::string& handler, TimePoint began, Duration took) noexcept override;
  void note_drain(TimePoint began, Duration took, std::size_t drained) noexcept override;
  Rest end_drain(TimePoint now) override;

  void prefetch_for_drain() const noexcept;
  void collect();
  void discard_spent_streams();
  [[nodiscard]] bool stream_has_work() const noexcept {
    return streams_.reports() != 0 || !current_batch_.empty();
  }
  [[nodiscard]] bool has_arrivals() const noexcept { return stream_has_work() || !ready_.empty(); }
  /// Whether anyone waits for a turn, other than a session that has just had one and wants more.
  [[nodiscard]] bool keeps_others_waiting() const noexcept {
    return turns_.size() > (turn_ran_out_ ? 1U : 0U);
  }
  std::size_t deliver_next(std::size_t count);
  std::size_t take_arrivals(std::size_t count);
  std::size_t deliver_stream(std::size_t count);
  bool open_batch(const Report& report, std::uint32_t direct_turns) noexcept;
  [[nodiscard]] bool takes_packets(const Receiver& receiver) const noexcept;
  /// False if it is time to look at the budget.
  bool deliver_from_current_batch();
  void park_current_batch();
  void absorb(const Report& report);
  std::size_t serve_turn();
  [[nodiscard]] std::size_t waiting() const noexcept;

  EndpointState& endpoint_;

  // The rest of the batch that is being delivered straight from a stream.
  ByteView current_batch_;
  const Report* current_report_ = nullptr;
  TimePoint current_arrival_{};

  ReportStreams streams_;
  Fifo<std::shared_ptr<ConnectionState>> ready_;
  ReportQueue::Contents taken_;

  FairQueue<Session*> turns_;
  std::vector<Session*> next_drain_;
  const Session* in_turn_ = nullptr;
  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<std::shared_ptr<const void>> retired_handlers_;
  QueueDepth unpublished_;
  TimePoint drain_began_{};
  Duration budget_{};
  Duration arrivals_lead_{};  // how much more time they have had than the turns, while both had work
  std::atomic<TimePoint> last_drain_{TimePoint::min()};
  Counter left_;
  std::uint32_t drain_ = 0;
  bool behind_ = false;  // the last drain left others waiting
  bool turn_ran_out_ = false;
  bool in_drain_ = false;
  bool delivering_ = false;
  bool jobs_only_ = false;  // this drain was called from a hook
  bool drain_requested_ = false;
  bool stopped_ = false;
};

}  // namespace tickferry::detail
