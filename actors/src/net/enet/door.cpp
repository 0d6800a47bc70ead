// How peers get a place on the I/O thread, and give it up.
#include <algorithm>
#include <utility>

#include "net/enet/datagram.hpp"
#include "net/enet/io_loop.hpp"
#include "net/enet/parting.hpp"
#include "net/enet/peer_upkeep.hpp"

namespace tickferry::detail::enet {
namespace {

// In which what an abandoned connection has sent, and so its last word, may still get through.
constexpr std::chrono::milliseconds abandon_grace{750};

// Each call that gets a slot costs a search of them all, so a flood would take the thread from the players.
constexpr std::chrono::microseconds time_per_call{200};
constexpr std::chrono::seconds burst_of_calls{1};

// Only the runtime knows who has logged in, so it must make room before ENet has none.
constexpr std::size_t last_places = 128;

}  // namespace

void IoLoop::call(const std::shared_ptr<Channel>& channel, const ENetAddress& address) {
  if (is_full() || find_slot(address) == nullptr) {
    return channel->end(fmt::format("cannot connect: {}max_connections = {} are in use", options_.owner,
                                    options_.max_connections));
  }
  ENetPeer* peer = enet_host_connect(host_.get(), &address, channel->channels, 0);
  if (peer == nullptr) return channel->end("cannot connect: out of memory");
  add(channel, *peer);
}

// A caller that gets no answer calls again.
bool IoLoop::on_call(const ENetProtocolConnect& call) {
  const ENetAddress caller = host_->receivedAddress;
  if (host_->duplicatePeers == 0) return false;
  if (ENetPeer* known = slots_.find_call(caller, call.connectID)) return answer_again(*known), false;
  const auto refuse = [&](enet_uint32 parting) {
    return queue_->count_refusal(), refuse_call(*host_, call, parting), false;
  };
  if (stop_at_ || !queue_->is_accepting()) return refuse(parting_not_accepting);
  if (!has_place() && !queue_->can_give_way_to(text_of(caller))) return refuse(parting_full);
  // Machines that have a call open already share one allowance, which leaves the other to the rest.
  TimePoint& turn = next_call_[slots_.half_open(caller.host) == 0 ? 0 : 1];
  if (turn > now_) return false;
  if (!queue_->admits(text_of(caller))) return refuse(parting_refused);
  turn = std::max(turn, now_ - burst_of_calls) + time_per_call;

  ENetPeer* slot = find_slot(caller);
  if (slot == nullptr) return slots_.half_open() == 0 && refuse(parting_full);
  slots_.add_half_open(*slot, caller.host, now_);
  answer_only_once(*slot);
  trim_call(*host_, call);
  return true;
}

// A call may be forged, so a peer that waits for accept() gives way to it only if no half-open one could.
ENetPeer* IoLoop::find_slot(const ENetAddress& address) {
  for (;;) {
    if (ENetPeer* slot = slots_.next()) return slot;
    if (!departing_.empty()) {
      drop(*departing_.front(), "its place was needed");
    } else if (slots_.half_open() == 0) {
      if (!displace_waiting(address)) return nullptr;
    } else if (!slots_.displace_half_open(slots_.half_open(address.host) + queue_->waiting(text_of(address)),
                                          now_, options_.plain ? 0 : parting_full)) {
      return nullptr;
    }
  }
}

bool IoLoop::displace_waiting(const ENetAddress& address) {
  const std::unique_ptr<Transport> waiting = queue_->give_way_to(text_of(address));
  if (!waiting) return false;
  queue_->count_refusal();
  const auto found = remotes_.find(static_cast<ChannelTransport<PacketPtr>&>(*waiting).channel());
  if (found != remotes_.end()) turn_away(found->second, Cause::too_many_connections);
  return true;
}

void IoLoop::turn_away(Remote& remote, Cause cause) {
  remote.channel->abandon(cause);
  leave(remote);
}

IoLoop::Remote& IoLoop::add(const std::shared_ptr<Channel>& channel, ENetPeer& peer) {
  Remote& remote = remotes_[channel.get()];
  remote.channel = channel;
  remote.peer = &peer;
  peer.data = &remote;
  disable_timeout(peer);
  return remote;
}

void IoLoop::on_connect(ENetPeer& peer) {
  if (peer.data == nullptr && !welcome(peer)) return;
  Remote& remote = *static_cast<Remote*>(peer.data);
  remote.connected = true;
  remote.channel->agree_on_lanes(std::max<std::size_t>(peer.channelCount, 1));
  disable_throttle(peer);
  report_quality(remote);
  serve(remote);
}

bool IoLoop::welcome(ENetPeer& peer) {
  slots_.remove_half_open(peer);
  while (!has_place() && displace_waiting(peer.address)) continue;
  const bool fits = has_place();
  Remote& remote = add(make_channel(options_, text_of(peer.address)), peer);
  const TransportTraits traits{.nearly_full = remotes_.size() - departing_.size() + last_places >
                                              ENET_PROTOCOL_MAXIMUM_PEER_ID};
  if (!fits || stop_at_) {
    queue_->count_refusal();
  } else if (queue_->offer(std::make_unique<ChannelTransport<PacketPtr>>(remote.channel, traits))) {
    return true;
  }
  turn_away(remote, fits ? Cause::shutdown : Cause::too_many_connections);
  return false;
}

void IoLoop::notice_close(Remote& remote) {
  if (remote.closed_at || !remote.channel->is_closed()) return;
  remote.closed_at = now_;
  remote.abandoned = remote.channel->abandonment().has_value();
  if (remote.abandoned) vacate(remote);
}

bool IoLoop::limit_delivery(Remote& remote) {
  // The runtime has forgotten it, and a peer could take its last frames as slowly as it likes.
  if (now_ - *remote.closed_at >= remote.channel->timeout) vacate(remote);
  if (!remote.abandoned || now_ - *remote.closed_at < abandon_grace) return false;
  if (remote.connected) {
    leave(remote);
    remote.channel->end("it was abandoned");
  } else {
    drop(remote, "it was abandoned");
  }
  return true;
}

void IoLoop::vacate(Remote& remote) {
  if (!std::exchange(remote.departing, true)) departing_.push_back(&remote);
}

void IoLoop::leave(Remote& remote) {
  if (std::exchange(remote.leaving, true)) return;
  vacate(remote);
  remote.unanswered_since.reset();
  enet_peer_disconnect(remote.peer, parting_of(remote));
  remote.unsent.reset();
  flush_alone(*remote.peer);  // its slot may be needed before the next service
}

// A peer that has the last word takes the reason from that, as after any close.
enet_uint32 IoLoop::parting_of(Remote& remote) {
  if (remote.channel->plain) return 0;
  const auto abandonment = remote.channel->abandonment();
  if (!abandonment) return parting_left;
  if (abandonment->cause == Cause::too_many_connections) return parting_full;
  if (!remote.connected) return with_cause(parting_refused, abandonment->cause);
  return abandonment->last_word_arrived ? parting_left : with_cause(parting_failed, abandonment->cause);
}

void IoLoop::on_disconnect(Remote& remote, enet_uint32 parting) {
  if (remote.channel->plain) parting = parting_left;
  drop(remote,
       failure_of(remote.connected ? parting : remote.refusal, remote.channel->address(), remote.connected));
}

void IoLoop::time_out(Remote& remote) {
  const std::string& peer = remote.channel->address();
  drop(remote, fmt::format("{} {}timeout = {} ms",
                           remote.connected ? peer + " was silent, or took no frame, for"
                                            : "no answer from " + peer + " within",
                           options_.owner, remote.channel->timeout.count()));
}

void IoLoop::drop(Remote& remote, std::string failure) {
  report_acknowledged(remote);
  remote.peer->data = nullptr;
  if (remote.departing) std::erase(departing_, &remote);
  const std::shared_ptr<Channel> channel = remote.channel;
  slots_.release(*remote.peer, remote.abandoned || channel->plain ? parting_of(remote) : parting_failed,
                 now_);
  remotes_.erase(channel.get());
  channel->end(std::move(failure));
}

void IoLoop::drop_all(const std::string& failure) {
  while (!remotes_.empty()) drop(remotes_.begin()->second, failure);
}

}  // namespace tickferry::detail::enet
