#pragma once
// What a plugin gets from its host's headers. The virtual functions, their order and the protected names are
// those of Mojang's server. Here the batching peer has all its members, unlike in released_headers.hpp.
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "plugin.hpp"

namespace stand_in {

enum class Compressibility { Compressible, Incompressible };

class NetworkPeer {
 public:
  using PacketRecvTimepoint = std::chrono::steady_clock::time_point;
  using PacketRecvTimepointPtr = std::shared_ptr<PacketRecvTimepoint>;
  enum class Reliability { Reliable, ReliableOrdered, Unreliable, UnreliableSequenced };
  enum class DataStatus { HasData, NoData, BrokenData };
  /// As large as the real one, so that it is returned in the same way.
  struct NetworkStatus {
    std::uint64_t frames_received = 0;
    std::array<std::uint64_t, 8> others{};
  };

  explicit NetworkPeer(std::shared_ptr<NetworkPeer> below = {}) : peer_{std::move(below)} {}

  virtual ~NetworkPeer() = default;
  virtual void sendPacket(const std::string& data, Reliability reliability,
                          Compressibility compressibility) = 0;
  [[nodiscard]] virtual NetworkStatus getNetworkStatus() const { return peer_->getNetworkStatus(); }
  virtual void update() { peer_->update(); }
  virtual void flush(std::function<void()>&& done) { peer_->flush(std::move(done)); }
  [[nodiscard]] virtual bool isLocal() const { return peer_->isLocal(); }
  [[nodiscard]] virtual bool isEncrypted() const { return peer_->isEncrypted(); }
  [[nodiscard]] virtual bool isLan() const { return peer_->isLan(); }

  DataStatus receivePacket(std::string& data, const PacketRecvTimepointPtr& time) {
    return _receivePacket(data, time);
  }
  /// The host casts this one to its transport's type.
  NetworkPeer& last() { return peer_ ? peer_->last() : *this; }

 protected:
  virtual DataStatus _receivePacket(std::string& data, const PacketRecvTimepointPtr& time) = 0;

  std::shared_ptr<NetworkPeer> peer_;
};

/// Runs tasks in order, on the host's own send worker.
class TaskGroup {
 public:
  virtual ~TaskGroup() = default;
  virtual void post(std::function<void()> task) = 0;
};

/// Game thread. Once the login is over, it hands its batches to the task group, if it has one.
class BatchedNetworkPeer : public NetworkPeer {
 public:
  BatchedNetworkPeer(std::shared_ptr<NetworkPeer> below, TaskGroup* tasks)
      : NetworkPeer{std::move(below)}, tasks_{tasks} {}

  void sendPacket(const std::string& packet, Reliability /*reliability*/,
                  Compressibility compressibility) override {
    std::size_t size = packet.size();
    for (; size >= 0x80; size >>= 7U) outgoing_ += static_cast<char>(size | 0x80U);
    outgoing_ += static_cast<char>(size);
    outgoing_ += packet;
    if (compressibility == Compressibility::Compressible) compressible_bytes_ += packet.size();
  }

  void update() override {
    flush({});
    peer_->update();
  }

  void flush(std::function<void()>&& done) override {
    if (outgoing_.empty() && !done) return;
    const bool worth_it = std::exchange(compressible_bytes_, 0) * 5 > outgoing_.size();
    const auto pass_on = [worth_it](NetworkPeer& below, const std::string& batch,
                                    const std::function<void()>& then) {
      const Compressibility hint = worth_it ? Compressibility::Compressible : Compressibility::Incompressible;
      if (!batch.empty()) below.sendPacket(batch, Reliability::ReliableOrdered, hint);
      if (then) then();
    };
    if (async_enabled_ && tasks_ != nullptr) {
      tasks_->post([pass_on, below = peer_, batch = outgoing_, then = std::move(done)] {
        pass_on(*below, batch, then);
      });
      outgoing_.clear();
    } else {
      std::string batch = std::exchange(outgoing_, {});
      pass_on(*peer_, batch, done);
      batch.clear();
      if (outgoing_.empty()) outgoing_ = std::move(batch);  // for its capacity
    }
  }

  /// Not virtual, so it writes into whatever the host's typed pointer holds.
  void setAsyncEnabled() { async_enabled_ = true; }
  [[nodiscard]] bool isAsyncEnabled() const { return async_enabled_; }

 protected:
  BatchedNetworkPeer() = default;

  DataStatus _receivePacket(std::string& packet, const PacketRecvTimepointPtr& time) override {
    if (read_ >= incoming_.size()) {
      const DataStatus status = peer_->receivePacket(incoming_, time);
      if (status != DataStatus::HasData) return read_ = SIZE_MAX, status;
      read_ = 0;
    }
    std::size_t size = 0;
    for (unsigned shift = 0; shift < 35 && read_ < incoming_.size(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(incoming_[read_++]);
      size |= std::size_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    if (size == 0 || size > incoming_.size() - read_) return DataStatus::BrokenData;
    packet.assign(incoming_, std::exchange(read_, read_ + size), size);
    return DataStatus::HasData;
  }

  std::string outgoing_;
  std::size_t compressible_bytes_ = 0;
  std::string incoming_;
  std::size_t read_ = 0;
  TaskGroup* tasks_ = nullptr;
  bool async_enabled_ = false;
};

/// Beside the top of its chain, the host keeps a pointer to each peer that it switches.
struct NetworkConnection {
  std::weak_ptr<NetworkPeer> encrypted_peer;
  std::weak_ptr<NetworkPeer> compressed_peer;
  std::weak_ptr<BatchedNetworkPeer> batched_peer;
  std::shared_ptr<NetworkPeer> peer;
};

}  // namespace stand_in
