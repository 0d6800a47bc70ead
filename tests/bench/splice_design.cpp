// The stand-in for Mojang's server, with and without a splice.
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
  void update() override {}
  void flush(std::function<void()>&& /*done*/) override {}

 private:
  DataStatus _receivePacket(std::string& frame, const PacketRecvTimepointPtr& /*time*/) override {
    if (wire_.unread.empty()) return DataStatus::NoData;
    frame = text_of(std::exchange(wire_.unread, {}).subspan(1));
    return DataStatus::HasData;
  }

  Wire& wire_;
};

/// The hook of a host with no splice: a direct call.
class HookedBatchingPeer final : public BatchedNetworkPeer {
 public:
  HookedBatchingPeer(std::shared_ptr<NetworkPeer> below, stand_in::TaskGroup* tasks, ChatCounter& plugin)
      : BatchedNetworkPeer{std::move(below), tasks}, plugin_{plugin} {}

  void sendPacket(const std::string& packet, Reliability reliability, Compressibility hint) override {
    plugin_.see(PacketEvent{bytes_of(packet)});
    BatchedNetworkPeer::sendPacket(packet, reliability, hint);
  }

 private:
  ChatCounter& plugin_;
};

class HostServer final : public Design {
 public:
  HostServer(const Shape& shape, SpliceKind kind) : Design{shape} {
    if (kind == SpliceKind::none_with_worker) worker_.emplace();
    if (kind != SpliceKind::none && !worker_) {
      Endpoint& game = runtime_.emplace(config_for(shape, true)).endpoint();
      game.add_send_hook([this](const Connection& /*to*/, PacketEvent& event) { plugin.see(event); });
      splice_.emplace(game);
    }
    for (Wire& wire : wires) {
      auto& host =
          connections_.emplace_back(stand_in::make_connection(std::make_shared<WirePeer>(wire), nullptr));
      put_in(host, kind);
      stand_in::enable_compression(host);
      stand_in::enable_encryption(host, key_of(connections_.size() - 1));
      host.batched_peer.lock()->setAsyncEnabled();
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
  void put_in(stand_in::NetworkConnection& host, SpliceKind kind) {
    if (kind == SpliceKind::host_codec) {
      splice_->replace(host.peer, host.batched_peer);
    } else if (kind == SpliceKind::own_codec) {
      splice_->replace(host.peer, host.batched_peer, {.in_place_of = host.compressed_peer});
    } else if (kind == SpliceKind::own_codec_under) {
      splice_->insert_under(host.batched_peer, {.in_place_of = host.compressed_peer});
    } else {
      const auto hooked = std::make_shared<HookedBatchingPeer>(host.compressed_peer.lock(),
                                                               worker_ ? &*worker_ : nullptr, plugin);
      host.batched_peer = hooked;
      host.peer = hooked;
    }
  }

  std::optional<stand_in::SendWorker> worker_;
  std::optional<Runtime> runtime_;
  std::optional<Splice<NetworkPeer, BatchedNetworkPeer>> splice_;
  std::vector<stand_in::NetworkConnection> connections_;
  std::string packet_;
  const NetworkPeer::PacketRecvTimepointPtr arrival_ = std::make_shared<NetworkPeer::PacketRecvTimepoint>();
};

}  // namespace

std::unique_ptr<Design> make_host_server(const Shape& shape, SpliceKind kind) {
  return std::make_unique<HostServer>(shape, kind);
}

}  // namespace tickferry::bench
