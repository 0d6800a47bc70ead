#pragma once
#include <memory>
#include <mutex>
#include <optional>

#include "core/pipeline.hpp"
#include "loop/context.hpp"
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
class Intake final : public Inlet {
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

  /// As failed(), with a cause of the transport's choice.
  void fail(CloseReason reason);
  /// Ends the connection now, to make room for others.
  void evict(CloseReason reason);
  /// The transport has let go of its inlet, so its backlog is not going to change.
  void abandon() noexcept { backlog_final_ = true; }

  // The game thread:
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

  void attach(ConnectionMailbox& mailbox);
  void add_footprint(Footprint& footprint);
  /// From now on nothing is accepted, and nothing of the runtime is touched.
  void shut();

  [[nodiscard]] QueueDepth queued() const noexcept { return {queued_frames_.get(), queued_bytes_.get()}; }
  /// Unreliable frames for which there was no room.
  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_.get(); }
  [[nodiscard]] std::size_t backlog() const noexcept { return backlog_.get(); }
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
  std::optional<TimePoint> lagging_since_;  // from a pause until its backlog is gone
  std::atomic<std::uint32_t> rtt_microseconds_{0};
  std::atomic<float> loss_{0};
  std::unique_ptr<const End> end_;  // until it is taken
  bool writable_ = false;
  std::atomic<bool> handshake_{true};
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
