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
  FrameCount early;   // of what arrives before start()
};

/// What one connection's transport and the I/O thread share. The inlet is called under the lock, which keeps
/// early frames, later frames and the ending in order.
template <class Frame>
class PeerChannel {
 public:
  explicit PeerChannel(const ChannelLimits& limits) : limits_{limits} {}
  virtual ~PeerChannel() = default;

  // The transport's side.
  void start(const std::shared_ptr<Inlet>& inlet) {
    const std::lock_guard lock{mutex_};
    inlet_ = inlet;
    for (const Bytes& frame : std::exchange(early_, {})) inlet_->feed(frame);
    if (ending_) report_end();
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
    outbox_.emplace_back(pack(frame, reliability), frame.size());
    outbox_bytes_ += frame.size();
    if (inlet_) inlet_->set_backlog(backlog());
    if (outbox_.size() == 1) wake();
    return true;
  }

  void close() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(closed_, true) && !ending_) wake();
  }

  void forget_inlet() {
    std::shared_ptr<Inlet> inlet;  // released outside the lock
    const std::lock_guard lock{mutex_};
    inlet.swap(inlet_);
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

  /// How much of what was taken the library still holds.
  void set_in_flight(FrameCount held) {
    const std::lock_guard lock{mutex_};
    const bool changed = std::exchange(in_flight_, held).bytes != held.bytes;
    if (!inlet_) return;
    if (changed) inlet_->set_backlog(backlog());
    if (!window_is_full() && std::exchange(refused_, false)) inlet_->writable();
  }

  /// Returns the failure to end with, if the frame does not fit among the early ones.
  [[nodiscard]] std::optional<std::string> deliver(ByteView frame) {
    const std::lock_guard lock{mutex_};
    if (ending_ || closed_) return std::nullopt;
    if (inlet_) {
      inlet_->feed(frame);
      return std::nullopt;
    }
    early_bytes_ += frame.size();
    if (early_.size() == limits_.early.frames || early_bytes_ > limits_.early.bytes) {
      return fmt::format(
          "before it was opened, the peer sent more than {}::early_frames = {} or early_bytes = {}",
          limits_.options, limits_.early.frames, limits_.early.bytes);
    }
    early_.emplace_back(frame.begin(), frame.end());
    return std::nullopt;
  }

  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure) {
    const std::lock_guard lock{mutex_};
    if (ending_) return;
    outbox_.clear();
    ending_ = std::move(failure);
    if (inlet_) report_end();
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

  void report_end() {
    if (ending_ && !ending_->empty()) {
      inlet_->failed(*ending_);
    } else {
      inlet_->closed();
    }
    inlet_->set_backlog(0);  // after the ending, so that lost frames do not pass for delivered ones
  }

  const ChannelLimits limits_;
  std::mutex mutex_;
  std::shared_ptr<Inlet> inlet_;
  std::vector<Bytes> early_;
  std::size_t early_bytes_ = 0;
  std::deque<std::pair<Frame, std::size_t>> outbox_;  // each with its size
  std::size_t outbox_bytes_ = 0;
  FrameCount in_flight_;
  std::optional<std::string> ending_;
  bool refused_ = false;  // a send() is owed a writable()
  bool closed_ = false;
};

template <class Frame>
class ChannelTransport final : public Transport {
 public:
  explicit ChannelTransport(std::shared_ptr<PeerChannel<Frame>> channel) : channel_{std::move(channel)} {}
  ~ChannelTransport() override {
    channel_->close();
    channel_->forget_inlet();
  }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  void start(const std::shared_ptr<Inlet>& inlet) override { channel_->start(inlet); }
  bool send(ByteView frame, Reliability reliability) override { return channel_->send(frame, reliability); }
  void close() override { channel_->close(); }

 private:
  std::shared_ptr<PeerChannel<Frame>> channel_;
};

}  // namespace tickferry::detail
