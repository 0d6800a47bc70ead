#pragma once
// What the network transports have in common. Each adds its library's frame type and its I/O thread.
#include <fmt/core.h>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tickferry/fault.hpp"
#include "tickferry/transport.hpp"
#include "transports/early_frames.hpp"

namespace tickferry::detail {

inline void check_option(const char* name, auto value, std::int64_t least, std::int64_t most) {
  if (std::cmp_less(value, least) || std::cmp_greater(value, most))
    throw std::invalid_argument{fmt::format("{} must be {} to {}", name, least, most)};
}

struct FrameCount {
  std::size_t frames = 0;
  std::size_t bytes = 0;
};

struct ChannelLimits {
  const char* options;  // the name of the struct that sets them, for messages
  std::size_t max_frame;
  FrameCount window;  // of what is sent and not yet acknowledged
  std::shared_ptr<EarlyBudget> early;
};

/// What one connection's transport and the I/O thread share. The inlet may wake the host, so it is called
/// outside the lock; only its backlog, which both sides change, is set under it.
template <class Frame>
class PeerChannel {
 public:
  explicit PeerChannel(const ChannelLimits& limits) : limits_{limits}, early_{limits.early} {}
  virtual ~PeerChannel() = default;

  // The transport's side.
  /// The I/O thread gets the inlet only after the last early frame, which keeps the order.
  void start(const std::shared_ptr<Inlet>& inlet) {
    std::unique_lock lock{mutex_};
    while (!early_.empty()) {
      const std::vector<Bytes> frames = early_.take();
      lock.unlock();
      for (const Bytes& frame : frames) inlet->feed(frame);
      lock.lock();
    }
    if (!ending_) {
      inlet_ = inlet;
      return;
    }
    lock.unlock();
    report_end(*inlet);
  }

  bool send(ByteView frame, Reliability reliability) {
    if (frame.size() > limits_.max_frame) {
      throw Fault{Cause::too_large, fmt::format("a frame of {} bytes exceeds {}::max_frame = {}",
                                                frame.size(), limits_.options, limits_.max_frame)};
    }
    check(frame);
    const std::lock_guard lock{mutex_};
    if (ending_ || closed_) return true;  // the connection has been told, and closes
    if (window_is_full()) {
      refused_ = true;
      return false;
    }
    outbox_.emplace_back(pack(frame, may_overtake() ? reliability : in_sequence(reliability)), frame.size());
    ++frames_sent_;
    outbox_bytes_ += frame.size();
    if (inlet_) inlet_->set_backlog(backlog());
    if (outbox_.size() == 1) wake();
    return true;
  }

  void barrier() {
    const std::lock_guard lock{mutex_};
    barrier_ = frames_sent_;
  }

  /// The inlet still hears of the backlog, until the end.
  void close() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(closed_, true) && !ending_) wake();
  }

  // The I/O thread's side.
  enum class Outbox { more, empty, closed };
  /// Moves waiting frames to `frames` until they fill `room` bytes, and says what is left. After `more`, no
  /// wake() comes for those that are left or join them.
  Outbox take_outbox(std::vector<Frame>& frames, std::size_t room = SIZE_MAX) {
    const std::lock_guard lock{mutex_};
    for (std::size_t taken = 0; taken < room && !outbox_.empty(); outbox_.pop_front()) {
      auto& [frame, size] = outbox_.front();
      frames.push_back(std::move(frame));
      taken += size;
      outbox_bytes_ -= size;
      in_flight_ = {in_flight_.frames + 1, in_flight_.bytes + size};
    }
    if (!outbox_.empty()) return Outbox::more;
    return closed_ ? Outbox::closed : Outbox::empty;
  }

  /// How much of what was taken the peer may still lack: the oldest such frame and all after it.
  void set_in_flight(FrameCount held) {
    std::unique_lock lock{mutex_};
    const bool changed = std::exchange(in_flight_, held).bytes != held.bytes;
    if (!inlet_) return;
    if (changed) inlet_->set_backlog(backlog());
    if (window_is_full() || !std::exchange(refused_, false)) return;
    lock.unlock();
    inlet_->writable();
  }

  /// Returns the failure to end with, if the frame does not fit among the early ones.
  [[nodiscard]] std::optional<std::string> deliver(ByteView frame) {
    std::unique_lock lock{mutex_};
    if (ending_ || closed_) return std::nullopt;
    if (!inlet_) return early_.add(frame);
    lock.unlock();
    inlet_->feed(frame);
    return std::nullopt;
  }

  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure) {
    std::unique_lock lock{mutex_};
    if (ending_) return;
    outbox_.clear();
    ending_ = std::move(failure);
    const std::shared_ptr<Inlet> inlet = std::move(inlet_);
    lock.unlock();
    if (inlet) report_end(*inlet);
  }

 private:
  /// Throws a Fault for a frame that the library cannot carry.
  virtual void check(ByteView /*frame*/) const {}
  virtual Frame pack(ByteView frame, Reliability reliability) const = 0;
  /// Has the I/O thread call take_outbox(). Under the lock, and never after end().
  virtual void wake() = 0;

  [[nodiscard]] std::size_t backlog() const noexcept { return outbox_bytes_ + in_flight_.bytes; }
  [[nodiscard]] bool window_is_full() const noexcept {
    return outbox_.size() + in_flight_.frames >= limits_.window.frames || backlog() >= limits_.window.bytes;
  }

  [[nodiscard]] bool may_overtake() const noexcept {
    return barrier_ && frames_sent_ - outbox_.size() - in_flight_.frames >= *barrier_;
  }
  /// Both libraries keep a sequenced frame between the ordered ones that were sent around it, or drop it.
  static Reliability in_sequence(Reliability reliability) noexcept {
    if (reliability == Reliability::unreliable) return Reliability::unreliable_sequenced;
    return reliability == Reliability::reliable ? Reliability::reliable_ordered : reliability;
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
  std::mutex mutex_;
  std::shared_ptr<Inlet> inlet_;  // once set, only the I/O thread changes it
  EarlyFrames early_;
  std::deque<std::pair<Frame, std::size_t>> outbox_;  // each with its size
  std::size_t outbox_bytes_ = 0;
  FrameCount in_flight_;
  std::uint64_t frames_sent_ = 0;
  std::optional<std::uint64_t> barrier_;  // the frames that must have arrived before any may overtake
  std::optional<std::string> ending_;
  bool refused_ = false;  // a send() is owed a writable()
  bool closed_ = false;
};

template <class Frame>
class ChannelTransport final : public Transport {
 public:
  explicit ChannelTransport(std::shared_ptr<PeerChannel<Frame>> channel) : channel_{std::move(channel)} {}
  ~ChannelTransport() override { channel_->close(); }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  void start(const std::shared_ptr<Inlet>& inlet) override { channel_->start(inlet); }
  bool send(ByteView frame, Reliability reliability) override { return channel_->send(frame, reliability); }
  void barrier() override { channel_->barrier(); }
  void close() override { channel_->close(); }

 private:
  std::shared_ptr<PeerChannel<Frame>> channel_;
};

}  // namespace tickferry::detail
