// The stand-in for Mojang's server, with and without a splice.
#include <map>

#include "bedrock_plugin/host/codec_peers.hpp"
#include "bedrock_plugin/host/send_worker.hpp"
#include "design.hpp"
#include "tickferry/splice.hpp"

namespace tickferry::bench {
namespace {

using stand_in::BatchedNetworkPeer;
using stand_in::Compressibility;
using stand_in::NetworkPeer;

class WirePeer final : public NetworkPeer {
 public:
  explicit WirePeer(Wire& wire) : wire_{wire} {}

  void sendPacket(const std::string& frame, Reliability /*reliability*/, Compressibility /*hint*/) override {
    WireTransport{wire_}.send(bytes_of('\xfe' + frame), {});
  }
  [[nodiscard]] bool is_connected() const { return connected_; }
  void update() override {}
  void flush(std::function<void()>&& /*done*/) override {}

 private:
  DataStatus _receivePacket(std::string& frame, const PacketRecvTimepointPtr& /*time*/) override {
    if (wire_.unread.empty()) return DataStatus::NoData;
    frame = text_of(std::exchange(wire_.unread, {}).subspan(1));
    return DataStatus::HasData;
  }

  Wire& wire_;
  bool connected_ = true;
};

/// Raises the host's own packet event, which is a direct call.
class HookedBatchingPeer : public BatchedNetworkPeer {
 public:
  HookedBatchingPeer(std::shared_ptr<NetworkPeer> below, stand_in::TaskGroup* tasks, ChatCounter& plugin)
      : BatchedNetworkPeer{std::move(below), tasks}, plugin_{plugin} {}

  void sendPacket(const std::string& packet, Reliability reliability, Compressibility hint) override {
    plugin_.see(bytes_of(packet));
    BatchedNetworkPeer::sendPacket(packet, reliability, hint);
  }

 private:
  ChatCounter& plugin_;
};

/// For each event, Endstone's releases first ask the transport whose connection it is. They find it by going
/// down the chain with a shared pointer. The rest of an event's cost is left out, so what a splice saves
/// this game thread comes from the shorter walk.
class EndstoneBatchingPeer final : public HookedBatchingPeer {
 public:
  using HookedBatchingPeer::HookedBatchingPeer;

  void sendPacket(const std::string& packet, Reliability reliability, Compressibility hint) override {
    std::shared_ptr<NetworkPeer> last = peer_;
    while (const auto& below = detail::HostAccess<NetworkPeer>::below(*last)) last = below;
    if (!static_cast<const WirePeer&>(*last).is_connected()) throw std::logic_error{"a player has no wire"};
    HookedBatchingPeer::sendPacket(packet, reliability, hint);
  }
};

enum class Place : std::uint8_t { nowhere, replacing, under, around };

enum class HookKind : std::uint8_t { ours, hosts, endstones };

struct Setup {
  Place place;
  HookKind hook;
  bool has_worker = true;
  stand_in::Deflater deflater = stand_in::Deflater::zlib;
  bool own_compression = true;
};

// The `unspliced` hosts deflate at level 6. `host_codec` is a splice that keeps the host's zlib.
Setup setup_of(const std::string& name) {
  using stand_in::Deflater;
  static const std::map<std::string, Setup> all{
      {"unspliced", {Place::nowhere, HookKind::hosts, false}},
      {"unspliced_worker", {Place::nowhere, HookKind::hosts}},
      {"unspliced_endstone", {Place::nowhere, HookKind::endstones, true, Deflater::libdeflate}},
      {"host_codec", {Place::replacing, HookKind::ours, false, Deflater::zlib, false}},
      {"tickferry", {Place::replacing, HookKind::ours, false}},
      {"tickferry_under", {Place::under, HookKind::hosts}},
      {"tickferry_endstone", {Place::under, HookKind::endstones, true, Deflater::libdeflate}},
      {"tickferry_around", {Place::around, HookKind::ours}},
      {"tickferry_detour", {Place::under, HookKind::ours}}};
  return all.at(name);
}

class HostServer final : public Design {
 public:
  HostServer(const Shape& shape, Setup setup) : Design{shape} {
    if (setup.has_worker) worker_.emplace();
    if (setup.place != Place::nowhere) {
      Endpoint& game = runtime_.emplace(config_for(shape, true)).endpoint();
      if (setup.hook == HookKind::ours)
        game.add_send_hook(
            [this](const Connection& /*to*/, PacketEvent& event) { plugin.see(event.bytes()); });
      with_members_.emplace(game);
      without_members_.emplace(game);
    }
    stand_in::TaskGroup* const tasks = worker_ ? &*worker_ : nullptr;
    for (Wire& wire : wires) {
      auto& host = connections_.emplace_back(
          stand_in::make_connection(std::make_shared<WirePeer>(wire), tasks, setup.deflater));
      if (setup.hook != HookKind::ours) {
        const auto below = host.compressed_peer.lock();
        const auto hooked = setup.hook == HookKind::hosts
                                ? std::make_shared<HookedBatchingPeer>(below, tasks, plugin)
                                : std::make_shared<EndstoneBatchingPeer>(below, tasks, plugin);
        host.batched_peer = hooked;
        host.peer = hooked;
      }
      put_in(host, setup);
      stand_in::enable_compression(host);
      stand_in::enable_encryption(host, key_of(connections_.size() - 1));
      host.batched_peer.lock()->setAsyncEnabled();
      if (without_members_) without_members_->end_login(host.batched_peer);
      host.peer->update();
    }
  }

  void drain() override {
    if (runtime_) runtime_->endpoint().drain();
    for (std::size_t index = 0; index < connections_.size(); ++index) {
      while (connections_[index].peer->receivePacket(packet_, arrival_) == NetworkPeer::DataStatus::HasData)
        consumer.take(index, bytes_of(packet_));
    }
  }
  void send(Sends sends) override {
    for (const Send& send : sends) {
      packet_ = text_of(send.packet());
      connections_[send.to].peer->sendPacket(packet_, NetworkPeer::Reliability::ReliableOrdered,
                                             Compressibility::Compressible);
    }
  }
  void flush() override {
    for (const auto& host : connections_) host.peer->update();
    if (runtime_) runtime_->endpoint().flush();
  }
  void settle() override {
    if (worker_) worker_->wait();
    if (runtime_) await_loops(*runtime_, wires);
  }

 private:
  void put_in(stand_in::NetworkConnection& host, const Setup& setup) {
    const auto skipped = setup.own_compression ? host.compressed_peer : std::weak_ptr<NetworkPeer>{};
    if (setup.place == Place::replacing) {
      with_members_->replace(host.peer, host.batched_peer, {.in_place_of = skipped});
    } else if (setup.place == Place::around) {
      without_members_->insert_around(host.peer, host.batched_peer, {.in_place_of = skipped});
    } else if (setup.place == Place::under && setup.hook != HookKind::ours) {
      without_members_->insert_under(host.batched_peer, {.in_place_of = skipped});
    } else if (setup.place == Place::under) {
      with_members_->insert_under(host.batched_peer, {.in_place_of = skipped});
    }
  }

  std::optional<stand_in::SendWorker> worker_;
  std::optional<Runtime> runtime_;
  std::optional<Splice<NetworkPeer, BatchedNetworkPeer>> with_members_;
  // As with Endstone's released headers, it knows nothing of the batching peer but its base.
  std::optional<Splice<NetworkPeer, NetworkPeer>> without_members_;
  std::vector<stand_in::NetworkConnection> connections_;
  std::string packet_;
  const NetworkPeer::PacketRecvTimepointPtr arrival_ = std::make_shared<NetworkPeer::PacketRecvTimepoint>();
};

}  // namespace

std::unique_ptr<Design> make_host_server(const Shape& shape, const std::string& name) {
  return std::make_unique<HostServer>(shape, setup_of(name));
}

}  // namespace tickferry::bench
