#pragma once
// Not API: the host's peers below a splice.
//
//   compression - cipher - Floor - transport
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "tickferry/detail/splice_link.hpp"
#include "tickferry/detail/splice_relay.hpp"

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
  static void send(HostPeer& peer, const std::string& data, bool compressible) {
    peer.sendPacket(data, Delivery::ReliableOrdered,
                    compressible ? Hint::Compressible : Hint::Incompressible);
  }

  /// The pointer that holds `wanted`, from `top` down.
  static std::shared_ptr<HostPeer>& slot_of(std::shared_ptr<HostPeer>& top, const HostPeer& wanted) {
    return first_slot(top, [&](const auto& peer) { return peer.get() == &wanted; });
  }
  /// A pointer to an incomplete type converts to no base, so that peer is known by its address or its owner.
  static HostPeer& find(std::shared_ptr<HostPeer> top, const std::shared_ptr<const void>& wanted) {
    for (HostPeer* peer = top.get(); peer != nullptr; peer = below(*peer).get()) {
      if (peer == wanted.get()) return *peer;
    }
    return *first_slot(
        top, [&](const auto& peer) { return !peer.owner_before(wanted) && !wanted.owner_before(peer); });
  }

 private:
  template <class Test>
  static std::shared_ptr<HostPeer>& first_slot(std::shared_ptr<HostPeer>& top, Test is_wanted) {
    for (auto* slot = &top; *slot; slot = &below(**slot)) {
      if (is_wanted(*slot)) return *slot;
    }
    throw std::invalid_argument{"a peer that was named is not in the connection's chain"};
  }
};

/// Stands on the host's transport, which so stays the last of its chain. It counts the frames, and can lead
/// those that are sent back into our chain.
template <class HostPeer>
class Floor final : public Relay<HostPeer> {
  using Access = HostAccess<HostPeer>;

 public:
  explicit Floor(std::shared_ptr<HostPeer> transport) {
    this->lead_to(*transport);
    this->peer_ = std::move(transport);
  }

  void sendPacket(const std::string& frame, typename Access::Delivery delivery,
                  typename Access::Hint hint) override {
    if (way_back != nullptr) return way_back->send(bytes_of(frame), {});
    bytes_sent += frame.size();
    this->peer_->sendPacket(frame, delivery, hint);
  }
  void flush(std::function<void()>&& done) override {
    if (way_back == nullptr) return this->peer_->flush(std::move(done));
    if (done) done();
  }

  std::size_t bytes_read = 0;  ///< Game thread.
  // The thread that is sending through the host's peers.
  Peer* way_back = nullptr;
  std::size_t bytes_sent = 0;

 protected:
  typename Access::Status _receivePacket(std::string& frame, const typename Access::Time& time) override {
    const auto status = Access::receive(*this->peer_, frame, time);
    if (status == Access::Status::HasData) bytes_read += frame.size();
    return status;
  }
};

template <class HostPeer>
class HostChain final : public HostPeers {
  using Access = HostAccess<HostPeer>;

 public:
  /// It changes nothing yet. `skipped` is the host's compression peer, if ours is to take its place.
  HostChain(std::shared_ptr<HostPeer> first, const std::shared_ptr<const void>& skipped)
      : top{std::move(first)}, transport{top}, skipped_{skipped ? &Access::find(top, skipped) : nullptr} {
    while (Access::below(*transport)) transport = Access::below(*transport);
    if (skipped_ == transport.get())
      throw std::invalid_argument{"in_place_of names the transport, and not the compression peer"};
    floor = std::make_shared<Floor<HostPeer>>(transport);
  }

  void add_floor() {
    Access::slot_of(top, *transport) = floor;
    entry_ = top.get();
  }
  void remove_floor() { Access::slot_of(top, *floor) = transport; }

  void skip_compression() override { entry_ = Access::below(*skipped_).get(); }
  std::size_t send(const std::string& payload, bool compressible, Peer* way_back) override {
    const Inside inside{*floor, way_back};
    Access::send(*entry_, payload, compressible);
    return std::exchange(floor->bytes_sent, 0);
  }
  void flush(Peer* way_back) override {
    const Inside inside{*floor, way_back};
    entry_->flush({});
  }
  void send_to_transport(const std::string& frame) override { Access::send(*transport, frame, false); }
  void flush_transport() override { transport->flush({}); }

  // Game thread.
  std::shared_ptr<HostPeer> top;
  std::shared_ptr<HostPeer> transport;
  std::shared_ptr<Floor<HostPeer>> floor;

 private:
  struct Inside {
    Inside(Floor<HostPeer>& under, Peer* way_back) : floor{under} { floor.way_back = way_back; }
    ~Inside() { floor.way_back = nullptr; }
    Floor<HostPeer>& floor;
  };

  HostPeer* const skipped_;
  HostPeer* entry_ = nullptr;  // where sends enter
};

}  // namespace tickferry::detail
