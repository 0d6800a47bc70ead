#pragma once
// What the network transports have in common. Each adds its library's frame type and its I/O thread.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "net/early_frames.hpp"
#include "support/fifo.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/fault.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

struct FrameCount {
  std::size_t frames = 0;
  std::size_t bytes = 0;
};

struct ChannelLimits {
  const char* options;  // what messages put before a setting, such as "EnetOptions::"
  std::size_t max_frame;
  FrameCount window;  // of what one lane has sent, and is not yet acknowledged
  std::shared_ptr<EarlyBudget> early;
  std::size_t lanes = 1;  // channels that can pass one another; any further ones share these
};

/// With so much of a lane in the library's hands, a further frame would have to wait.
inline constexpr std::size_t busy_lane_bytes = std::size_t{64} << 10U;

/// A lane whose frames nobody has taken for so long has no connection yet, or an overloaded I/O thread.
inline constexpr std::chrono::milliseconds neglected_lane_time{100};

/// What one connection's transport and the I/O thread share. The inlet may wake the host, so it is called
/// outside the lock; only its setters, which do not, are called under it.
template <class Frame>
class PeerChannel {
 public:
  PeerChannel(const ChannelLimits& limits, std::string address)
      : limits_{limits}, address_{std::move(address)}, early_{limits.early} {}
  virtual ~PeerChannel() = default;

  [[nodiscard]] const std::string& address() const noexcept { return address_; }

  // The transport's side.
  /// The I/O thread gets the inlet only after the last early frame, which keeps the order.
  void start(const std::shared_ptr<Inlet>& inlet) {
    std::unique_lock lock{mutex_};
    while (!early_.empty()) {
      const auto frames = early_.take();
      lock.unlock();
      for (const auto& [bytes, sent] : frames) inlet->feed_on(sent.channel, bytes, sent.reliability);
      lock.lock();
    }
    if (!ending_) {
      inlet_ = inlet;
      inlet->set_quality(rtt_seconds_, loss_);
      return;
    }
    lock.unlock();
    report_end(*inlet);
  }

  bool send(std::uint8_t channel, ByteView frame, Reliability reliability) {
    if (frame.size() > limits_.max_frame) {
      throw Fault{Cause::too_large, fmt::format("a frame of {} bytes exceeds {}max_frame = {}", frame.size(),
                                                limits_.options, limits_.max_frame)};
    }
    check(frame);
    const std::lock_guard lock{mutex_};
    if (ending_ || closed_) return true;  // the connection has been told, and closes
    const std::size_t index = channel % limits_.lanes % agreed_lanes_;
    if (index >= lanes_.size()) lanes_.resize(index + 1);
    Lane& lane = lanes_[index];
    if (!has_room(lane, reliability)) {
      lane.refused = reliability;
      return false;
    }
    const bool may_overtake = has_barrier_ && lane.past_barrier();
    const bool reliable = !may_be_lost(reliability);
    lane.outbox.push(
        {pack(frame, may_overtake ? reliability : in_sequence(reliability)), frame.size(), reliable});
    ++lane.frames_sent;
    lane.outbox_bytes += frame.size();
    if (reliable) lane.outbox_reliable_bytes += frame.size();
    if (!reliable && !lane.untaken_since) lane.untaken_since = std::chrono::steady_clock::now();
    backlog_ += frame.size();
    if (inlet_) inlet_->set_backlog(backlog_);
    if (lane.outbox.size() == 1) wake();
    return true;
  }

  void barrier() {
    const std::lock_guard lock{mutex_};
    has_barrier_ = true;
    for (Lane& lane : lanes_) lane.barrier = lane.frames_sent;
  }

  /// The inlet still hears of the backlog, until the end.
  void close() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(closed_, true) && !ending_) wake();
  }

  /// As close(), but the I/O thread should soon give up what is left.
  void abandon(Cause cause) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(closed_, true)) return;
    abandoned_ = cause;
    last_word_refused_ = !lanes_.empty() && lanes_[0].refused;
    if (!ending_) wake();
  }

  // The I/O thread's side.
  [[nodiscard]] bool is_closed() {
    const std::lock_guard lock{mutex_};
    return closed_;
  }

  struct Abandonment {
    Cause cause;
    bool last_word_arrived;  // the peer has all of channel 0, at whose end a goodbye would be
  };
  [[nodiscard]] std::optional<Abandonment> abandonment() {
    const std::lock_guard lock{mutex_};
    if (!abandoned_) return std::nullopt;
    const bool waiting = !lanes_.empty() && lanes_[0].outbox.size() + lanes_[0].in_flight.frames != 0;
    return Abandonment{*abandoned_, !last_word_refused_ && !waiting};
  }

  /// Before any frame is taken: the peer has only so many. Lanes that it carries as one must have one window,
  /// or the frames of one could run on behind a lost frame of another, until the peer had no room for that.
  void agree_on_lanes(std::size_t count) {
    const std::lock_guard lock{mutex_};
    agreed_lanes_ = count;
    for (; lanes_.size() > count; lanes_.pop_back())
      lanes_[(lanes_.size() - 1) % count].append(lanes_.back());
  }

  enum class Outbox { more, empty, closed };
  struct Outgoing {
    Frame frame;
    std::size_t lane;
  };
  /// Moves each lane's waiting frames to `frames` until they fill `room(lane)` bytes, and says what is left.
  /// After `more`, no wake() comes for those that are left or join them.
  template <class Room>
  Outbox take_outbox(std::vector<Outgoing>& frames, const Room& room) {
    const std::lock_guard lock{mutex_};
    bool more = false;
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
      Lane& lane = lanes_[index];
      for (const std::size_t until = lane.in_flight.bytes;
           !lane.outbox.empty() && lane.in_flight.bytes - until < room(index);)
        frames.push_back({lane.take(), index});
      more = more || !lane.outbox.empty();
    }
    if (more) return Outbox::more;
    return closed_ ? Outbox::closed : Outbox::empty;
  }

  /// Of what was taken from a lane, `span` is what the peer may still lack: the oldest such frame and all
  /// after it. The library still holds `held_bytes` of that.
  void set_in_flight(std::size_t index, FrameCount span, std::size_t held_bytes) {
    std::unique_lock lock{mutex_};
    if (ending_) return;
    const std::size_t before = std::exchange(lanes_[index].in_flight, span).bytes;
    lanes_[index].held_bytes = held_bytes;
    backlog_ += span.bytes - before;
    if (inlet_ && before != span.bytes) inlet_->set_backlog(backlog_);
    report_room(lock);
  }

  /// While the link is behind, unreliable frames are refused.
  void set_link_behind(bool behind) {
    std::unique_lock lock{mutex_};
    link_behind_ = behind;
    report_room(lock);
  }

  void set_quality(std::chrono::duration<double> rtt, double loss) {
    const std::lock_guard lock{mutex_};
    rtt_seconds_ = rtt.count();
    loss_ = loss;
    if (inlet_) inlet_->set_quality(rtt_seconds_, loss_);
  }

  /// Returns the failure to end with, if a reliable frame does not fit among the early ones.
  [[nodiscard]] std::optional<std::string> deliver(ByteView frame, SendOptions sent = {}) {
    std::unique_lock lock{mutex_};
    if (ending_ || closed_) return std::nullopt;
    if (!inlet_) {
      std::optional<std::string> failure = early_.add(frame, sent);
      return may_be_lost(sent.reliability) ? std::nullopt : std::move(failure);
    }
    lock.unlock();
    inlet_->feed_on(sent.channel, frame, sent.reliability);
    return std::nullopt;
  }

  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure) {
    std::unique_lock lock{mutex_};
    if (ending_) return;
    lanes_.clear();
    ending_ = std::move(failure);
    const std::shared_ptr<Inlet> inlet = std::move(inlet_);
    lock.unlock();
    if (inlet) report_end(*inlet);
  }

 private:
  struct Lane {
    struct Waiting {
      Frame frame;
      std::size_t size;
      bool reliable;
    };

    Fifo<Waiting> outbox;
    std::size_t outbox_bytes = 0;
    std::size_t outbox_reliable_bytes = 0;
    FrameCount in_flight;
    std::size_t held_bytes = 0;
    std::uint64_t frames_sent = 0;
    std::uint64_t barrier = 0;  // so many must have arrived before a later frame may overtake
    std::optional<std::chrono::steady_clock::time_point>
        untaken_since;                   // with an unreliable frame in the outbox
    std::optional<Reliability> refused;  // that send() is owed a writable()

    [[nodiscard]] bool past_barrier() const noexcept {
      return frames_sent - outbox.size() - in_flight.frames >= barrier;
    }
    [[nodiscard]] bool is_slow() const noexcept {
      return outbox_reliable_bytes + held_bytes >= busy_lane_bytes ||
             (untaken_since && std::chrono::steady_clock::now() - *untaken_since > neglected_lane_time);
    }
    void append(Lane& other) {
      while (!other.outbox.empty()) outbox.push(other.outbox.pop());
      outbox_bytes += other.outbox_bytes;
      outbox_reliable_bytes += other.outbox_reliable_bytes;
      frames_sent += other.frames_sent;
      barrier += other.barrier;
      if (!refused) refused = other.refused;
    }
    Frame take() {
      Waiting next = outbox.pop();
      if (outbox.empty()) untaken_since.reset();
      outbox_bytes -= next.size;
      in_flight = {in_flight.frames + 1, in_flight.bytes + next.size};
      if (next.reliable) {
        outbox_reliable_bytes -= next.size;
        held_bytes += next.size;
      }
      return std::move(next.frame);
    }
  };

  /// Throws a Fault for a frame that the library cannot carry.
  virtual void check(ByteView /*frame*/) const {}
  virtual Frame pack(ByteView frame, Reliability reliability) const = 0;
  /// Has the I/O thread call take_outbox(). Under the lock, and never after end().
  virtual void wake() = 0;

  // An unreliable frame that would wait is refused, since the runtime knows when it is stale.
  [[nodiscard]] bool has_room(const Lane& lane, Reliability reliability) const noexcept {
    const auto in_the_way = [&](const Lane& other) { return &other != &lane && !other.past_barrier(); };
    return lane.outbox.size() + lane.in_flight.frames < limits_.window.frames &&
           lane.outbox_bytes + lane.in_flight.bytes < limits_.window.bytes &&
           (!may_be_lost(reliability) || !(link_behind_ || lane.is_slow())) &&
           std::none_of(lanes_.begin(), lanes_.end(), in_the_way);
  }

  /// Both libraries keep a sequenced frame between the ordered ones that were sent around it, or drop it.
  static Reliability in_sequence(Reliability reliability) noexcept {
    if (reliability == Reliability::unreliable) return Reliability::unreliable_sequenced;
    return reliability == Reliability::reliable ? Reliability::reliable_ordered : reliability;
  }

  void report_room(std::unique_lock<std::mutex>& lock) {
    if (!inlet_) return;
    bool writable = false;
    for (Lane& lane : lanes_) {
      if (!lane.refused || !has_room(lane, *lane.refused)) continue;
      lane.refused.reset();
      writable = true;
    }
    lock.unlock();
    if (writable) inlet_->writable();
  }

  void report_end(Inlet& inlet) const {
    if (ending_ && !ending_->empty()) {
      inlet.failed(*ending_);
    } else {
      inlet.closed();
    }
    inlet.set_backlog(0);  // after the ending, so that lost frames do not pass for delivered ones
  }

  const ChannelLimits limits_;
  const std::string address_;
  std::mutex mutex_;
  std::shared_ptr<Inlet> inlet_;  // once set, only the I/O thread changes it
  EarlyFrames early_;
  std::vector<Lane> lanes_;  // up to the highest that was used
  std::size_t agreed_lanes_ = limits_.lanes;
  std::size_t backlog_ = 0;
  double rtt_seconds_ = 0;
  double loss_ = 0;
  std::optional<std::string> ending_;
  std::optional<Cause> abandoned_;
  bool last_word_refused_ = false;
  bool link_behind_ = false;
  bool has_barrier_ = false;
  bool closed_ = false;
};

template <class Frame>
class ChannelTransport final : public Transport {
 public:
  explicit ChannelTransport(std::shared_ptr<PeerChannel<Frame>> channel, TransportTraits traits = {})
      : channel_{std::move(channel)}, traits_{traits} {
    traits_.worker_may_send = traits_.worker_may_destroy = true;
  }
  ~ChannelTransport() override { channel_->close(); }

  [[nodiscard]] const PeerChannel<Frame>* channel() const noexcept { return channel_.get(); }

  [[nodiscard]] TransportTraits traits() const override { return traits_; }
  void start(const std::shared_ptr<Inlet>& inlet) override { channel_->start(inlet); }
  [[nodiscard]] std::string describe_address() const override { return channel_->address(); }
  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    return channel_->send(channel, frame, reliability);
  }
  void barrier() override { channel_->barrier(); }
  void close() override { channel_->close(); }
  void abandon(Cause cause) override { channel_->abandon(cause); }

 private:
  std::shared_ptr<PeerChannel<Frame>> channel_;
  TransportTraits traits_;
};

}  // namespace tickferry::detail
