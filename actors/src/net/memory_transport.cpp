#include "tickferry/memory_transport.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "support/fifo.hpp"

namespace tickferry {
namespace {

struct HeldFrame {
  Bytes bytes;
  std::uint8_t channel = 0;
  Reliability reliability{};
};

/// One direction. An inlet is called outside the lock, since it may run the host's wake callback.
struct Channel {
  std::mutex mutex;
  std::shared_ptr<Inlet> sender;
  std::shared_ptr<Inlet> receiver;
  detail::Fifo<HeldFrame> held;  // sent before the receiver started, or while it is paused
  std::size_t held_bytes = 0;
  bool feeding = false;  // one thread at a time feeds, which keeps the order
  bool paused = false;
  bool resumed = false;
  bool refused = false;
  bool sender_closed = false;
  bool receiver_closed = false;
  std::atomic<bool> end_told{false};
};

using Channels = std::array<Channel, 2>;

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(std::shared_ptr<Channels> channels, std::size_t end)
      : channels_{std::move(channels)}, out_{(*channels_)[end]}, in_{(*channels_)[1 - end]} {}
  ~MemoryTransport() override { close(); }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true, .can_pause = true};
  }

  void start(const std::shared_ptr<Inlet>& inlet) override {
    {
      const std::lock_guard lock{out_.mutex};
      out_.sender = inlet;
    }
    std::unique_lock lock{in_.mutex};
    in_.receiver = inlet;
    pump(in_, lock);
  }

  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    constexpr std::size_t max_held = std::size_t{64} << 20U;
    std::unique_lock lock{out_.mutex};
    if (out_.receiver_closed && (!out_.sender || in_.end_told)) return true;
    // Until its inlet has heard that the other end is closed, a sender must not think that a frame was taken.
    out_.refused = out_.receiver_closed || out_.paused || out_.held_bytes >= max_held;
    if (out_.refused) return false;
    out_.held.push({Bytes(frame.begin(), frame.end()), channel, reliability});
    out_.held_bytes += frame.size();
    pump(out_, lock);
    return true;
  }

  void resume() override {
    std::unique_lock lock{in_.mutex};
    in_.paused = false;
    in_.resumed = true;
    pump(in_, lock);
  }

  void close() override {
    std::unique_lock inbound{in_.mutex};
    const auto inlet = std::move(in_.receiver);
    in_.receiver_closed = true;
    in_.held.reset();
    inbound.unlock();

    std::unique_lock outbound{out_.mutex};
    out_.sender = nullptr;
    out_.sender_closed = true;
    pump(out_, outbound);
  }

 private:
  static void pump(Channel& channel, std::unique_lock<std::mutex>& lock) {
    const std::shared_ptr<Inlet> receiver = channel.receiver;
    if (!receiver || std::exchange(channel.feeding, true)) return;
    while (!channel.held.empty() && !channel.paused) {
      HeldFrame frame = std::move(channel.held.front());
      channel.resumed = false;
      lock.unlock();
      const FeedResult result = receiver->feed_on(frame.channel, frame.bytes, frame.reliability);
      lock.lock();
      if (channel.receiver_closed) break;
      if (result == FeedResult::paused) {
        channel.held.front() = std::move(frame);
        channel.paused = !channel.resumed;  // the resume may have come before this answer
      } else {
        channel.held.pop();
        channel.held_bytes -= frame.bytes.size();
      }
    }
    channel.feeding = false;
    if (!channel.held.empty()) return;
    const std::shared_ptr<Inlet> waiting = std::exchange(channel.refused, false) ? channel.sender : nullptr;
    const bool ended = channel.sender_closed;
    lock.unlock();
    if (waiting) waiting->writable();
    if (!ended) return;
    receiver->closed();
    channel.end_told = true;
  }

  std::shared_ptr<Channels> channels_;
  Channel& out_;
  Channel& in_;
};

}  // namespace

std::pair<std::unique_ptr<Transport>, std::unique_ptr<Transport>> make_memory_pair() {
  const auto channels = std::make_shared<Channels>();
  return {std::make_unique<MemoryTransport>(channels, 0), std::make_unique<MemoryTransport>(channels, 1)};
}

}  // namespace tickferry
