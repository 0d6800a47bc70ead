#pragma once
// Not API: the host's peers below a splice, as a stage and a transport of one of our chains.
//
//   our chain    batching - compression - HostCodec               ... - HostTransport
//   the host's                            compression - cipher - Floor - transport
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "tickferry/transport.hpp"

namespace tickferry::detail {

template <class Peer, class Reliability, class Compressibility>
Compressibility compressibility_in(void (Peer::*)(const std::string&, Reliability, Compressibility));

/// Reaches what the host's peer type protects. Never constructed.
template <class HostPeer>
struct HostAccess : HostPeer {
  using Delivery = typename HostPeer::Reliability;
  using Hint = decltype(compressibility_in(&HostPeer::sendPacket));
  using Status = typename HostPeer::DataStatus;
  using Time = typename HostPeer::PacketRecvTimepointPtr;

  static std::shared_ptr<HostPeer>& below(HostPeer& peer) { return peer.*&HostAccess::peer_; }
  static Status receive(HostPeer& peer, std::string& data, const Time& time) {
    return (peer.*&HostAccess::_receivePacket)(data, time);
  }
  static void send(HostPeer& peer, ByteView data, bool compressible) {
    peer.sendPacket(std::string{text_of(data)}, Delivery::ReliableOrdered,
                    compressible ? Hint::Compressible : Hint::Incompressible);
  }

  /// The pointer that holds `wanted`, from `top` down.
  static std::shared_ptr<HostPeer>& slot_of(std::shared_ptr<HostPeer>& top, const HostPeer& wanted) {
    for (auto* slot = &top; *slot; slot = &below(**slot)) {
      if (slot->get() == &wanted) return *slot;
    }
    throw std::invalid_argument{"a peer that was named is not in the connection's chain"};
  }
};

/// Passes on what a splice leaves alone. A host's header may have made any of these pure.
template <class HostPeer, class Base = HostPeer>
class Relay : public Base {
 public:
  [[nodiscard]] typename HostPeer::NetworkStatus getNetworkStatus() const override {
    return this->peer_->getNetworkStatus();
  }
  void update() override { this->peer_->update(); }
  [[nodiscard]] bool isLocal() const override { return this->peer_->isLocal(); }
  [[nodiscard]] bool isEncrypted() const override { return this->peer_->isEncrypted(); }
  [[nodiscard]] bool isLan() const override { return this->peer_->isLan(); }
};

/// Stands on the host's transport, which so stays the last of its chain, and leads sends back into ours.
template <class HostPeer>
class Floor final : public Relay<HostPeer> {
  using Access = HostAccess<HostPeer>;

 public:
  explicit Floor(std::shared_ptr<HostPeer> transport) { this->peer_ = std::move(transport); }

  void sendPacket(const std::string& frame, typename Access::Delivery delivery,
                  typename Access::Hint hint) override {
    way_back != nullptr ? way_back->send(bytes_of(frame), {})
                        : this->peer_->sendPacket(frame, delivery, hint);
  }
  void flush(std::function<void()>&& done) override {
    if (way_back == nullptr) return this->peer_->flush(std::move(done));
    if (done) done();
  }

  Peer* way_back = nullptr;    ///< The codec's thread; set while it is inside the host's peers.
  std::size_t bytes_read = 0;  ///< Game thread.

 protected:
  typename Access::Status _receivePacket(std::string& frame, const typename Access::Time& time) override {
    const auto status = Access::receive(*this->peer_, frame, time);
    if (status == Access::Status::HasData) bytes_read += frame.size();
    return status;
  }
};

/// Our transport holds it, so the game thread destroys the host's peers, and after our chain.
template <class HostPeer>
struct HostChain {
  std::shared_ptr<HostPeer> top;
  std::shared_ptr<HostPeer> transport;
  std::shared_ptr<Floor<HostPeer>> floor;
  HostPeer* entry = nullptr;  ///< Where sends enter. Fixed before the codec leaves the game thread.
};

template <class HostPeer>
class HostCodec final : public Peer {
 public:
  explicit HostCodec(const HostChain<HostPeer>& chain) : chain_{chain} {}

  void send(ByteView payload, SendOptions options) override {
    const Inside inside{*chain_.floor, next()};
    HostAccess<HostPeer>::send(*chain_.entry, payload, options.compressible);
  }
  void flush() override {
    const Inside inside{*chain_.floor, next()};
    chain_.entry->flush({});
    next().flush();
  }

 private:
  struct Inside {
    Inside(Floor<HostPeer>& under, Peer& way_back) : floor{under} { floor.way_back = &way_back; }
    ~Inside() { floor.way_back = nullptr; }
    Floor<HostPeer>& floor;
  };

  const HostChain<HostPeer>& chain_;
};

template <class HostPeer>
class HostTransport final : public Transport {
 public:
  HostTransport(std::shared_ptr<const HostChain<HostPeer>> chain, bool worker_may_send)
      : chain_{std::move(chain)}, worker_may_send_{worker_may_send} {}

  [[nodiscard]] TransportTraits traits() const override { return {.worker_may_send = worker_may_send_}; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    HostAccess<HostPeer>::send(*chain_->transport, frame, false);
    return true;
  }
  void flush() override { chain_->transport->flush({}); }

 private:
  const std::shared_ptr<const HostChain<HostPeer>> chain_;
  const bool worker_may_send_;
};

}  // namespace tickferry::detail
