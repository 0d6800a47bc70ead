#pragma once
#include <array>
#include <memory>
#include <mutex>
#include <optional>

#include "core/pipeline.hpp"
#include "loop/context.hpp"
#include "net/actor_transport.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail {

/// How to reach a connection's actor. Any thread.
class ConnectionMailbox {
 public:
  virtual ~ConnectionMailbox() = default;
  /// The intake has frames or transport events. `frame` is only where to prefetch from.
  virtual void poke(const void* frame) = 0;
};

/// Takes a transport's frames and signals, applies the receive limits, and keeps them for whoever has the
/// driver: the game thread at first, and the actor once it has seen its activation. Any thread.
class Intake final : public ActorInlet {
 public:
  struct End {
    CloseReason reason;
    bool evicted;  // to make room, so it does not wait for the frames before it
  };

  Intake(const CodecContext& context, CodecListener& listener) : context_{context}, listener_{listener} {}

  FeedResult feed(ByteView frame) override { return feed_on(0, frame, Reliability::reliable_ordered); }
  FeedResult feed_on(std::uint8_t channel, ByteView frame, Reliability reliability) override;
  void closed() override;
  void failed(std::string_view what) override;
  void ended(const CloseReason& reason) override;
  [[nodiscard]] bool is_stranger() const override { return handshake_; }
  void writable() override;
  void set_backlog(std::size_t bytes) override;
  void set_quality(double rtt_seconds, double loss) override;
  bool request_work() override;
  void set_unsent(std::uint8_t channel, std::size_t bytes) override;
  void set_link(const Link& link) override;
  void count_stale(std::size_t packets) override;
  bool offer(std::uint8_t channel, ByteView frame) override;
  void give_receipt(ReceiptNumber number, bool arrived) override;

  /// As failed(), with a cause of the transport's choice.
  void fail(CloseReason reason);
  /// Ends the connection now, to make room for others.
  void evict(CloseReason reason);
  /// The transport has let go of its inlet, so its backlog is not going to change.
  void abandon() noexcept { backlog_final_ = true; }

  // The game thread:
  /// Before the transport has the inlet, if it is an ActorTransport.
  void serve_actor_transport() { actor_ = std::make_unique<ActorSignals>(); }
  /// Before the transport has the inlet: nobody is told of input, since an actor is going to look.
  void keep_for_actor() noexcept { announced_ = true; }
  /// Whether a polled transport should be asked for another frame.
  [[nodiscard]] bool wants_frame();
  FeedResult feed_polled(ByteView frame, TimePoint earliest, TimePoint arrival);
  /// From now on the general limits apply.
  void end_handshake() noexcept { handshake_ = false; }

  // The driver's thread. It has the next frame in `frame`, which these fill if it is empty.
  /// True if the transport has room again.
  bool take_events(std::optional<Frame>& frame, std::unique_ptr<const End>& end);
  /// Drops that frame first. True if a paused transport should now resume. `freed` differs from the frame's
  /// size where pieces are joined.
  bool advance(std::optional<Frame>& frame, std::size_t freed);
  /// From now on no frame is accepted.
  void stop_input(std::optional<Frame>& frame);

  /// Frames are still accepted, but the game will not get them.
  void note_input_unwanted() noexcept { unwanted_ = true; }

  // The driver's thread, and only for an ActorTransport.
  [[nodiscard]] bool work_requested() const noexcept { return actor_->work_requested.load(); }
  /// Answers the requests so far. Nothing is announced until take_events(), which must follow the work.
  void begin_work();
  void refuse_work();
  std::optional<Verdict> take_verdict();
  /// Whether the frames of every channel travel on channel 0.
  void set_channels_merged(bool merged) noexcept { actor_->merged.store(merged, std::memory_order_relaxed); }

  void attach(ConnectionMailbox& mailbox);
  void add_footprint(Footprint& footprint);
  /// From now on nothing is accepted, and nothing of the runtime is touched.
  void shut();

  [[nodiscard]] QueueDepth queued() const noexcept { return {queued_frames_.get(), queued_bytes_.get()}; }
  /// Unreliable frames for which there was no room.
  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_.get(); }
  [[nodiscard]] std::size_t backlog() const noexcept { return backlog_.get(); }
  /// The part of that which counts against a channel's watermarks.
  [[nodiscard]] std::size_t backlog(std::uint8_t channel) const noexcept {
    return actor_ ? actor_->unsent[actor_->merged ? 0 : channel].load() : backlog();
  }
  [[nodiscard]] Link link() const noexcept {
    return {send_rate_.get(), sent_bytes_.get(), heard_.load(std::memory_order_relaxed)};
  }
  [[nodiscard]] std::uint64_t stale_packets() const noexcept { return stale_packets_.get(); }
  /// As backlog(), but it follows the transport past the connection's end, and keeps what was lost with a
  /// peer.
  [[nodiscard]] std::size_t unacknowledged() const noexcept { return unacknowledged_.get(); }
  [[nodiscard]] Duration rtt() const noexcept {
    return std::chrono::microseconds{rtt_microseconds_.load(std::memory_order_relaxed)};
  }
  [[nodiscard]] double loss() const noexcept { return loss_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool backlog_is_final() const noexcept { return backlog_final_.load(); }
  /// Whether all that the connection holds is about to be freed.
  [[nodiscard]] bool doomed() const noexcept { return doomed_.load(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct ActorSignals {
    std::array<std::atomic<std::size_t>, max_channels> unsent{};
    Fifo<Verdict> verdicts;  // no more than the game has packets outstanding
    std::atomic<bool> work_requested{false};
    std::atomic<bool> merged{false};
    bool work_refused = false;
  };

  void follow_limits();
  /// True if it has dropped the frame.
  bool sheds(ByteView frame, bool unreliable);
  [[nodiscard]] std::size_t for_side(std::size_t Limits::*setting) const noexcept;
  [[nodiscard]] std::optional<NamedLimit> limit_met(QueueDepth depth) const;
  [[nodiscard]] std::optional<NamedLimit> total_met(QueueDepth depth, std::uint64_t times) const;
  [[nodiscard]] bool must_evict() const;
  [[nodiscard]] bool may_pause() const;
  [[nodiscard]] bool pauses() const;
  FeedResult admit(Lock& lock, ByteView bytes, std::uint8_t channel, TimePoint earliest, TimePoint arrival);
  void end_now(Lock& lock, CloseReason reason);
  void announce(Lock& lock, const void* frame = nullptr);
  void set_queued(QueueDepth depth) noexcept;

  const CodecContext context_;
  CodecListener& listener_;

  std::mutex mutex_;
  std::uint32_t limits_seen_ = 0;
  std::shared_ptr<const Limits> limits_;
  ConnectionMailbox* mailbox_ = nullptr;
  Fifo<Frame> waiting_;
  Buffer spare_;
  Counter queued_frames_;
  Counter queued_bytes_;
  Counter backlog_;
  Counter unacknowledged_;
  Counter dropped_;
  Counter stale_packets_;
  Counter send_rate_;
  Counter sent_bytes_;
  std::atomic<TimePoint> heard_{read_clock(nullptr)};
  std::unique_ptr<ActorSignals> actor_;
  std::optional<TimePoint> lagging_since_;  // from a pause until its backlog is gone
  std::atomic<std::uint32_t> rtt_microseconds_{0};
  std::atomic<float> loss_{0};
  std::unique_ptr<const End> end_;  // until it is taken
  bool writable_ = false;
  std::atomic<bool> handshake_{!context_.proven};
  std::atomic<bool> unwanted_{false};
  bool paused_ = false;
  bool announced_ = false;
  bool stopped_ = false;  // it takes no more frames
  bool ended_ = false;
  bool shut_ = false;
  bool large_backlog_ = false;
  std::atomic<bool> doomed_{false};
  std::atomic<bool> backlog_final_{false};
};

}  // namespace tickferry::detail
