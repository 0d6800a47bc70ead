#pragma once
// The two bottom peers, over sockets in memory. Any thread may send, and the game thread does all else.
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "network_peer.hpp"

namespace stand_in {

/// One direction of a socket. Any thread.
struct Pipe {
  struct Message {
    std::string bytes;
    NetworkPeer::PacketRecvTimepoint time = std::chrono::steady_clock::now();
  };

  void push(std::string bytes) {
    const std::lock_guard lock{mutex};
    messages.push_back({std::move(bytes)});
    writer = std::this_thread::get_id();
  }
  void move_to(std::deque<Message>& buffer) {
    const std::lock_guard lock{mutex};
    for (; !messages.empty(); messages.pop_front()) buffer.push_back(std::move(messages.front()));
  }

  std::mutex mutex;
  std::deque<Message> messages;
  std::atomic<std::thread::id> writer{};
  std::atomic<std::thread::id> closer{};  ///< Set when the writing peer is destroyed.
};

class TransportPeer : public NetworkPeer {
 public:
  TransportPeer(std::shared_ptr<Pipe> from, std::shared_ptr<Pipe> to)
      : in{std::move(from)}, out{std::move(to)} {}
  ~TransportPeer() override { out->closer = std::this_thread::get_id(); }

  [[nodiscard]] NetworkStatus getNetworkStatus() const override { return status_; }
  void flush(std::function<void()>&& done) override {
    if (done) done();
  }

  const std::shared_ptr<Pipe> in;
  const std::shared_ptr<Pipe> out;

 protected:
  std::string take_message(const PacketRecvTimepointPtr& time) {
    Pipe::Message message = std::move(read_buffer_.front());
    read_buffer_.pop_front();
    if (time) *time = message.time;
    return std::move(message.bytes);
  }

  std::deque<Pipe::Message> read_buffer_;  // it has no lock
  NetworkStatus status_;
};

/// Puts `fe` in front of a frame. What has come is seen only after an update().
class RakNetPeer final : public TransportPeer {
 public:
  using TransportPeer::TransportPeer;

  void sendPacket(const std::string& frame, Reliability /*reliability*/, Compressibility /*hint*/) override {
    out->push('\xfe' + frame);
  }
  void update() override { in->move_to(read_buffer_); }
  [[nodiscard]] bool isLocal() const override { return true; }
  [[nodiscard]] bool isEncrypted() const override { return false; }
  [[nodiscard]] bool isLan() const override { return false; }

 protected:
  DataStatus _receivePacket(std::string& frame, const PacketRecvTimepointPtr& time) override {
    if (read_buffer_.empty()) return DataStatus::NoData;
    frame = take_message(time);
    if (!frame.starts_with('\xfe')) return DataStatus::BrokenData;
    frame.erase(0, 1);
    ++status_.frames_received;
    return DataStatus::HasData;
  }
};

/// Cuts a frame into pieces behind a counter. What has come is seen at once.
class NetherNetPeer final : public TransportPeer {
 public:
  using TransportPeer::TransportPeer;

  void sendPacket(const std::string& frame, Reliability /*reliability*/, Compressibility /*hint*/) override {
    constexpr std::size_t piece = 10'000;
    for (std::size_t at = 0; at < frame.size(); at += piece)
      out->push(static_cast<char>((frame.size() - at - 1) / piece) + frame.substr(at, piece));
  }
  void update() override {}
  [[nodiscard]] bool isLocal() const override { return false; }
  [[nodiscard]] bool isEncrypted() const override { return true; }
  [[nodiscard]] bool isLan() const override { return true; }

 protected:
  DataStatus _receivePacket(std::string& frame, const PacketRecvTimepointPtr& time) override {
    for (in->move_to(read_buffer_); !read_buffer_.empty();) {
      const std::string message = take_message(time);
      if (message.size() < 2) return DataStatus::BrokenData;
      joined_.append(message, 1);
      if (message[0] != 0) continue;
      frame = std::exchange(joined_, {});
      ++status_.frames_received;
      return DataStatus::HasData;
    }
    return DataStatus::NoData;
  }

 private:
  std::string joined_;
};

}  // namespace stand_in
