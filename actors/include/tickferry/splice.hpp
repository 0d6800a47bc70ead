#pragma once
/// @file
/// Puts tickferry into the peer chain of Bedrock's server. docs/bedrock/splicing.md is the guide.
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tickferry/detail/splice_peers.hpp"

namespace tickferry {

/// Puts connections into a host's peer chains, and takes them out again.
/// `HostPeer` and `HostBatchingPeer` are the host's NetworkPeer and BatchedNetworkPeer, with Endstone's
/// names. Game thread. Set no on_packet handler for these connections: the host goes on pulling its packets.
///
/// Each way to splice is for a new connection, before its login, and returns what hooks will know it by. It
/// throws std::invalid_argument for a chain or an option that does not fit, and has then changed nothing.
///
/// The real transport still answers for the network status. Under a batching peer that stays, `peer_` leads
/// to the splice and then straight to the transport, because Endstone makes that walk for every packet. There
/// the host's worker runs its flush callbacks, and destroys its peers if it holds them last.
template <class HostPeer, class HostBatchingPeer>
class Splice {
 public:
  /// How to splice one connection. Set fields by name, because more may be added.
  struct Options {
    std::string name{};  ///< As in ConnectionOptions.
    std::string pool{};
    /// The host's compression peer, whose type may be incomplete. If it is given, tickferry compresses in its
    /// place after the login.
    std::weak_ptr<const void> in_place_of{};
    CompressionOptions compression{};  ///< For that. The algorithm must be the one that the host announced.
    bool worker_may_send = true;       ///< Otherwise the host's transport is called in the next drain.
  };

  explicit Splice(Endpoint& game) : site_{std::make_shared<detail::SpliceSite>(detail::SpliceSite{game})} {}

  /// Replaces the batching peer with a subclass of it, in the chain and in the host's typed pointer. The
  /// host's header must declare all of that peer's members.
  Connection replace(std::shared_ptr<HostPeer>& top, std::weak_ptr<HostBatchingPeer>& batching,
                     const Options& options = {}) {
    static_assert(
        detail::declares_flag<HostBatchingPeer>,
        "replace() needs the batching peer's whole layout, up to async_enabled_: use insert_under()");
    const auto original = unspliced(batching);
    std::shared_ptr<HostPeer>& slot = Access::slot_of(top, *original);
    const auto peer =
        std::make_shared<detail::ReplacingPeer<HostPeer, HostBatchingPeer>>(site_, original, options);
    original->flush({});
    peer->attach();
    slot = peer;
    batching = peer;
    return enlist(peer, *peer);
  }

  /// Stands under the batching peer, which stays, and encodes each batch on the thread that brings it. While
  /// the endpoint has send hooks, batches go through the game thread and a loop instead.
  Connection insert_under(const std::weak_ptr<HostBatchingPeer>& batching, const Options& options = {}) {
    const auto above = unspliced(batching);
    const auto route = options.worker_may_send ? detail::Route::direct_unless_hooked : detail::Route::by_loop;
    return enlist(put_under(*above, route, options), *above);
  }

  /// As insert_under(), for a plugin with send hooks. They run in a second peer, over the batching peer, so
  /// no batch takes a detour. `worker_may_send` must be true.
  Connection insert_around(std::shared_ptr<HostPeer>& top, const std::weak_ptr<HostBatchingPeer>& batching,
                           const Options& options = {}) {
    if (!options.worker_may_send)
      throw std::invalid_argument{
          "with insert_around() the host's worker sends, so worker_may_send must be true"};
    const auto between = unspliced(batching);
    std::shared_ptr<HostPeer>& slot = Access::slot_of(top, *between);
    const auto peer = put_under(*between, detail::Route::direct, options);
    slot = std::make_shared<detail::Roof<HostPeer>>(slot, peer->connection());
    peer->roof = slot;
    return enlist(peer, *between);
  }

  /// Says that the host will switch this connection's compression and encryption no more. It takes effect
  /// when the host next reads or updates the connection. It is needed only if the host's header does not
  /// declare `async_enabled_`. False if the connection is not spliced.
  bool end_login(const std::weak_ptr<HostBatchingPeer>& batching) {
    const auto current = batching.lock();
    const auto peer = current ? splice_at(*current) : nullptr;
    if (peer) peer->logged_in = true;
    return peer != nullptr;
  }

  /// Gives a connection its own chain back, once what it was sent has reached the transport. True if nothing
  /// of the splice is left in it. False while that would lose a packet, or the host's worker is over a
  /// second behind: ask again after the next tick. Throws std::logic_error inside a hook.
  bool remove(std::shared_ptr<HostPeer>& top, std::weak_ptr<HostBatchingPeer>& batching) {
    const auto current = batching.lock();
    if (!current) batching.reset();  // its control block may be the plugin's
    const auto peer = current ? splice_at(*current) : nullptr;
    return !peer || peer->detach(top, batching, fence_);
  }

  /// How many connections still have one of its peers. The plugin may be unloaded at 0.
  [[nodiscard]] std::size_t size() {
    std::erase_if(entries_, [](const Entry& entry) { return entry.peer.expired(); });
    return entries_.size();
  }

 private:
  using Access = detail::HostAccess<HostPeer>;
  using Spliced = detail::Spliced<HostPeer, HostBatchingPeer>;

  struct Entry {
    const HostPeer* address;  // the host's classes may have no RTTI
    std::weak_ptr<Spliced> peer;
    detail::Footprint footprint;
  };

  std::shared_ptr<Spliced> splice_at(HostPeer& batching) const {
    for (const Entry& entry : entries_) {
      if (entry.address != &batching && entry.address != Access::below(batching).get()) continue;
      if (auto ours = entry.peer.lock()) return ours;
    }
    return nullptr;
  }

  std::shared_ptr<HostBatchingPeer> unspliced(const std::weak_ptr<HostBatchingPeer>& batching) {
    auto peer = batching.lock();
    if (!peer || !Access::below(*peer))
      throw std::invalid_argument{"there is no batching peer with a chain below"};
    if (size() != 0 && splice_at(*peer)) throw std::invalid_argument{"the connection is spliced already"};
    if constexpr (detail::declares_flag<HostBatchingPeer>) {
      if (detail::BatchingAccess<HostBatchingPeer>::flag(*peer))
        throw std::invalid_argument{
            "the connection has logged in, so the host's worker may be inside its chain"};
    }
    return peer;
  }

  auto put_under(HostBatchingPeer& above, detail::Route route, const Options& options) {
    auto peer = std::make_shared<detail::UnderPeer<HostPeer, HostBatchingPeer>>(site_, above, route, options);
    peer->attach();
    Access::below(above) = peer;
    return peer;
  }

  template <class Peer>
  Connection enlist(const std::shared_ptr<Peer>& peer, const HostPeer& batching) {
    entries_.push_back({peer.get(), peer, peer->footprint(batching)});
    for (std::size_t index = 1; index < entries_.size(); ++index) {
      if (const auto before = entries_[index - 1].peer.lock()) before->following = entries_[index].footprint;
    }
    return peer->connection();
  }

  std::shared_ptr<detail::SpliceSite> site_;
  std::vector<Entry> entries_;  // the oldest first
  detail::WorkerFence fence_;
};

}  // namespace tickferry
