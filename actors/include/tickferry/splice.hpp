#pragma once
/// @file
/// Puts tickferry into the peer chain of Bedrock's server. docs/bedrock/splicing.md is the guide.
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "tickferry/detail/splice_peers.hpp"

namespace tickferry {

/// Puts connections into a host's peer chains, and takes them out again.
/// `HostPeer` and `HostBatchingPeer` are the host's NetworkPeer and BatchedNetworkPeer, with Endstone's
/// names. Game thread. Set no on_packet handler for these connections: the host goes on pulling its packets.
template <class HostPeer, class HostBatchingPeer>
class Splice {
 public:
  /// How to splice one connection. Set fields by name, because more may be added.
  struct Options {
    std::string name{};  ///< As in ConnectionOptions.
    std::string pool{};
    /// The host's compression peer. If it is given, tickferry compresses in its place after the login.
    std::weak_ptr<HostPeer> in_place_of{};
    CompressionOptions compression{};  ///< For that. The algorithm must be the one that the host announced.
    bool worker_may_send = true;       ///< Otherwise the host's transport is called in the next drain.
  };

  explicit Splice(Endpoint& game) noexcept : game_{game} {}

  /// Replaces the batching peer with a subclass of it, in the chain and in the host's typed pointer.
  /// It is for a new connection, before its login, and returns what hooks will know it by. It throws
  /// std::invalid_argument for a chain or an option that does not fit, and has then changed nothing.
  Connection replace(std::shared_ptr<HostPeer>& top, std::weak_ptr<HostBatchingPeer>& batching,
                     const Options& options = {}) {
    const auto original = unspliced(batching);
    std::shared_ptr<HostPeer>& slot = Access::slot_of(top, *original);
    const auto peer =
        std::make_shared<detail::ReplacingPeer<HostPeer, HostBatchingPeer>>(game_, original, options);
    peers_[peer.get()] = peer;
    original->flush({});
    peer->attach();
    slot = peer;
    batching = peer;
    return peer->connection();
  }

  /// As replace(), but it stands under the batching peer, which stays.
  Connection insert_under(const std::weak_ptr<HostBatchingPeer>& batching, const Options& options = {}) {
    const auto above = unspliced(batching);
    const auto peer = std::make_shared<detail::UnderPeer<HostPeer, HostBatchingPeer>>(game_, *above, options);
    peers_[peer.get()] = peer;
    peer->attach();
    Access::below(*above) = peer;
    return peer->connection();
  }

  /// Gives a connection its own chain back, once what it was sent has reached the transport. True if nothing
  /// of the splice is left in it. False while that would lose a packet: ask again after the next tick. Throws
  /// std::logic_error inside a hook.
  bool remove(std::shared_ptr<HostPeer>& top, std::weak_ptr<HostBatchingPeer>& batching) {
    const auto current = batching.lock();
    if (!current) batching.reset();  // its control block may be the plugin's
    const auto peer = current ? splice_at(*current) : nullptr;
    return !peer || peer->detach(top, batching);
  }

  /// How many of its peers the host still holds. The plugin may be unloaded at 0.
  [[nodiscard]] std::size_t size() {
    std::erase_if(peers_, [](const auto& entry) { return entry.second.expired(); });
    return peers_.size();
  }

 private:
  using Access = detail::HostAccess<HostPeer>;
  using Removable = detail::Removable<HostPeer, HostBatchingPeer>;

  // By address, because the host's classes may have no RTTI.
  std::shared_ptr<Removable> splice_at(HostPeer& batching) const {
    for (const HostPeer* peer : {&batching, Access::below(batching).get()}) {
      const auto found = peers_.find(peer);
      if (auto ours = found != peers_.end() ? found->second.lock() : nullptr) return ours;
    }
    return nullptr;
  }

  std::shared_ptr<HostBatchingPeer> unspliced(const std::weak_ptr<HostBatchingPeer>& batching) {
    const auto peer = batching.lock();
    if (!peer || !Access::below(*peer))
      throw std::invalid_argument{"there is no batching peer with a chain below"};
    if (size() != 0 && splice_at(*peer)) throw std::invalid_argument{"the connection is spliced already"};
    if (detail::BatchingAccess<HostBatchingPeer>::logged_in(*peer))
      throw std::invalid_argument{
          "the connection has logged in, so the host's worker may be inside its chain"};
    return peer;
  }

  Endpoint& game_;
  std::unordered_map<const HostPeer*, std::weak_ptr<Removable>> peers_;
};

}  // namespace tickferry
