#include "transports/enet/io_loop.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "platform/platform.hpp"
#include "transports/enet/peer_upkeep.hpp"

namespace tickferry::detail::enet {
namespace {

using namespace std::chrono_literals;

// The number in a disconnect. Other programs give 0.
constexpr enet_uint32 reason_left = 1;
constexpr enet_uint32 reason_refused = 2;
constexpr enet_uint32 reason_failed = 3;

constexpr std::size_t datagrams_per_turn = 48;
constexpr auto gather_time = 500us;
constexpr auto burst_gap = 1ms;
constexpr auto resend_interval = 20ms;
constexpr auto ping_interval = 250ms;
constexpr auto quality_interval = 100ms;
constexpr auto idle_interval = 1000ms;  // in case a firewall drops the datagram that wakes the thread

// A goodbye whose answer is lost is never answered again, and must stop before the peer reuses its slot.
constexpr auto longest_goodbye = 3000ms;

constexpr const char* host_destroyed = "its EnetHost was destroyed";

}  // namespace

void IoLoop::run() {
  while (!stop_at_ || (!remotes_.empty() && now_ < *stop_at_)) {
    try {
      turn();
    } catch (const std::exception& error) {
      outgoing_.clear();
      drop_all(error.what());  // a frame may be lost, and nothing says whose
    }
  }
  drop_all(host_destroyed);
}

void IoLoop::turn() {
  now_ = SteadyClock::now();
  if (take_requests()) last_request_ = now_;
  serve_some();
  const enet_uint32 read_before = host_->totalReceivedPackets;
  const bool cut_short = take_events();
  const enet_uint32 read = host_->totalReceivedPackets - read_before;
  const Milliseconds timers = look_over_remotes();
  if (cut_short || read >= datagrams_per_turn || !line_.empty()) return;
  if (read != 0) {
    // A turn visits every peer, so after one datagram the next are left to gather, and not read one by one.
    platform::sleep_briefly(gather_time);
  } else if (stop_at_ || now_ - last_request_ < burst_gap) {
    wait(burst_gap);  // the rest of a burst gathers meanwhile, and its senders need not wake this thread
  } else if (exchange_.prepare_to_sleep()) {
    wait(timers);
  }
}

bool IoLoop::take_requests() {
  requests_.to_connect.clear();
  requests_.to_serve.clear();
  requests_.stop = false;
  exchange_.take(requests_);
  if (requests_.stop) stop_at_ = now_ + options_.drain_timeout;
  for (const auto& channel : requests_.to_connect) connect(channel);
  for (const auto& channel : requests_.to_serve) {
    const auto found = remotes_.find(channel.get());
    if (found != remotes_.end()) put_in_line(found->second);
  }
  if (requests_.stop) {
    for (auto& [channel, remote] : remotes_) serve(remote);
  }
  return !requests_.empty();
}

void IoLoop::put_in_line(Remote& remote) {
  if (!std::exchange(remote.in_line, true)) line_.push_back(remote.channel);
}

// A few at a time, with reads between them, so that their acknowledgements do not overflow the socket.
void IoLoop::serve_some() {
  for (std::size_t datagrams = 0; datagrams < datagrams_per_turn && !line_.empty();) {
    const auto found = remotes_.find(line_.front().get());
    line_.pop_front();
    if (found == remotes_.end()) continue;
    found->second.in_line = false;
    datagrams += 1 + serve(found->second) / host_->mtu;
  }
}

// Every event is taken before ENet reads again, because a disconnect discards frames that were not.
// An error is about one datagram; if it lasts, the peer's timeout reports it.
bool IoLoop::take_events() {
  ENetEvent event{};
  if (enet_host_service(host_.get(), &event, 0) <= 0) return false;
  bool cut_short = false;
  do {
    cut_short = cut_short || event.type != ENET_EVENT_TYPE_RECEIVE;
    if (event.type == ENET_EVENT_TYPE_CONNECT) {
      on_connect(*event.peer);
    } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
      on_receive(event);
    } else if (event.peer->data != nullptr) {
      on_disconnect(*static_cast<Remote*>(event.peer->data), event.data);
    }
  } while (enet_host_check_events(host_.get(), &event) > 0);
  return cut_short;
}

IoLoop::Milliseconds IoLoop::look_over_remotes() {
  Milliseconds timers = remotes_.empty() ? idle_interval : ping_interval;
  std::size_t waiting_bytes = 0;
  const bool quality_due = now_ - last_quality_ >= quality_interval;
  if (quality_due) last_quality_ = now_;
  for (auto next = remotes_.begin(); next != remotes_.end();) {
    Remote& remote = (next++)->second;
    ENetPeer& peer = *remote.peer;
    report_acknowledged(remote);
    bound_resend_times(peer, options_.timeout);
    const bool heard = std::exchange(remote.incoming_total, peer.incomingDataTotal) != peer.incomingDataTotal;
    if (heard) remote.waiting_bytes = recount_waiting(peer);
    if (remote.unsent_commands() != 0 && (heard || enet_list_empty(&peer.sentReliableCommands))) {
      remote.unsent->take_back(peer);
      remote.unsent->hand_out(peer);
      timers = std::min(timers, burst_gap);  // ENet sends them in the next turn
    }
    if (peer.state == ENET_PEER_STATE_DISCONNECTED) {
      on_disconnect(remote, 0);
    } else if (is_overdue(remote)) {
      time_out(remote);
    } else {
      if (remote.unanswered_since) timers = std::min(timers, resend_interval);
      if (quality_due && remote.connected) report_quality(remote);
      waiting_bytes += remote.waiting_bytes;
    }
  }
  if (waiting_bytes <= options_.total_waiting_bytes) return timers;
  drop_largest_waiter();
  return 0ms;
}

void IoLoop::report_acknowledged(Remote& remote) {
  for (std::size_t lane = 0; lane < remote.windows.size(); ++lane) {
    SendWindow& window = *remote.windows[lane];
    if (!window.advance()) continue;
    remote.channel->set_in_flight(lane, window.span(), window.held_bytes());
    if (remote.has_more) put_in_line(remote);
  }
}

void IoLoop::report_quality(Remote& remote) {
  if (remote.peer->state == ENET_PEER_STATE_CONNECTED)
    remote.channel->set_quality(Milliseconds{remote.peer->roundTripTime},
                                remote.loss.sample(*remote.peer, remote.unsent_commands()));
}

// ENet pings a peer that it has nothing to send to, so a silent one always comes to owe an answer.
bool IoLoop::is_overdue(Remote& remote) const {
  ENetPeer& peer = *remote.peer;
  const bool answered = std::exchange(remote.last_receive_time, peer.lastReceiveTime) != peer.lastReceiveTime;
  if (enet_list_empty(&peer.sentReliableCommands)) {
    remote.unanswered_since.reset();
  } else if (answered || !remote.unanswered_since) {
    remote.unanswered_since = now_;
  }
  const Milliseconds patience =
      remote.leaving ? std::min(options_.timeout, longest_goodbye) : options_.timeout;
  return now_ - remote.unanswered_since.value_or(now_) >= patience;
}

void IoLoop::drop_largest_waiter() {
  const auto largest =
      std::max_element(remotes_.begin(), remotes_.end(), [](const auto& left, const auto& right) {
        return left.second.waiting_bytes < right.second.waiting_bytes;
      });
  drop(largest->second, fmt::format("incomplete frames exceed EnetOptions::total_waiting_bytes = {}",
                                    options_.total_waiting_bytes));
}

void IoLoop::wait(Milliseconds timeout) const {
  enet_uint32 condition = ENET_SOCKET_WAIT_RECEIVE | ENET_SOCKET_WAIT_INTERRUPT;
  enet_socket_wait(host_->socket, &condition, static_cast<enet_uint32>(timeout.count()));
}

void IoLoop::connect(const std::shared_ptr<Channel>& channel) {
  ENetPeer* peer = enet_host_connect(host_.get(), &channel->enet_address(), options_.channels, 0);
  if (peer != nullptr) return add(channel, *peer);
  channel->end(
      fmt::format("cannot connect: EnetOptions::max_connections = {} are in use", options_.max_connections));
}

void IoLoop::add(const std::shared_ptr<Channel>& channel, ENetPeer& peer) {
  Remote& remote = remotes_[channel.get()];
  remote.channel = channel;
  remote.peer = &peer;
  peer.data = &remote;
  disable_timeout(peer);
  resting_.make_room(host_->peerCount - remotes_.size());
}

std::size_t IoLoop::serve(Remote& remote) {
  if (!remote.connected || remote.leaving) return 0;
  ENetPeer& peer = *remote.peer;
  // Each lane gives ENet only what fits its window.
  const std::size_t window = std::max(peer.mtu, peer.windowSize);
  const Channel::Outbox left = remote.channel->take_outbox(outgoing_, [&](std::size_t lane) {
    return window - std::min(window, remote.window(lane).held_bytes());
  });
  const std::size_t bytes = send_outgoing(remote);
  const bool unacknowledged = std::any_of(remote.windows.begin(), remote.windows.end(),
                                          [](const auto& each) { return each->span().frames != 0; });

  // ENet's own wait before a disconnect acknowledges no fragment, so two peers that both leave would be
  // stuck.
  const bool leaves = left == Channel::Outbox::closed || (left == Channel::Outbox::empty && stop_at_);
  remote.has_more = left == Channel::Outbox::more || (leaves && unacknowledged);
  if (!leaves || remote.has_more) return bytes;
  if (left != Channel::Outbox::closed) remote.channel->end(host_destroyed);
  remote.leaving = true;
  enet_peer_disconnect(&peer, reason_left);
  return bytes;
}

std::size_t IoLoop::send_outgoing(Remote& remote) {
  ENetPeer& peer = *remote.peer;
  const auto would_hold_up = [&](const Channel::Outgoing& each) {
    return each.lane != 0 || each.frame->dataLength > peer.windowSize;
  };
  if (!remote.unsent && std::any_of(outgoing_.begin(), outgoing_.end(), would_hold_up))
    remote.unsent = std::make_unique<UnsentCommands>();
  if (remote.unsent) remote.unsent->take_back(peer);
  std::size_t bytes = 0;
  for (auto& [packet, lane] : outgoing_) {
    bytes += std::min<std::size_t>(packet->dataLength, peer.windowSize);
    remote.window(lane).add(*packet);
    if (enet_peer_send(&peer, static_cast<enet_uint8>(lane), packet.get()) == 0) {
      [[maybe_unused]] const ENetPacket* owned_by_enet = packet.release();
    } else if (peer.state == ENET_PEER_STATE_CONNECTED) {
      throw std::bad_alloc{};  // in any other state the peer is leaving, and an event will say so
    }
  }
  outgoing_.clear();
  if (!remote.unsent) return bytes;
  remote.unsent->take_new(peer);
  remote.unsent->hand_out(peer);
  return bytes;
}

void IoLoop::on_connect(ENetPeer& peer) {
  if (peer.data == nullptr) {
    const auto channel = std::make_shared<Channel>(options_, peer.address, exchange_);
    if (!admits(options_.admit, channel->address()) || !exchange_.offer(channel))
      return enet_peer_disconnect(&peer, reason_refused);
    add(channel, peer);
  }
  Remote& remote = *static_cast<Remote*>(peer.data);
  remote.connected = true;
  remote.channel->agree_on_lanes(std::max<std::size_t>(peer.channelCount, 1));
  disable_throttle(peer);
  report_quality(remote);
  serve(remote);
}

void IoLoop::on_receive(const ENetEvent& event) {
  const PacketPtr frame{event.packet};
  auto* remote = static_cast<Remote*>(event.peer->data);
  if (remote == nullptr) return;
  if (auto failure = remote->channel->deliver({frame->data, frame->dataLength}))
    drop(*remote, std::move(*failure));
}

void IoLoop::on_disconnect(Remote& remote, enet_uint32 reason) {
  const std::string& peer = remote.channel->address();
  std::string failure;
  if (reason == reason_failed) {
    failure = peer + " dropped the connection";
  } else if (reason == reason_refused || !remote.connected) {
    failure = peer + " refused the connection";
  }
  drop(remote, std::move(failure));
}

void IoLoop::time_out(Remote& remote) {
  const std::string& peer = remote.channel->address();
  drop(remote, fmt::format("{} EnetOptions::timeout = {} ms",
                           remote.connected ? peer + " was silent, or took no frame, for"
                                            : "no answer from " + peer + " within",
                           options_.timeout.count()));
}

void IoLoop::drop(Remote& remote, std::string failure) {
  report_acknowledged(remote);
  remote.peer->data = nullptr;
  enet_peer_disconnect_now(remote.peer,
                           reason_failed);  // frees its packets; silent if the peer is gone already
  resting_.add(*remote.peer);
  const std::shared_ptr<Channel> channel = remote.channel;
  remotes_.erase(channel.get());
  resting_.make_room(host_->peerCount - remotes_.size());
  channel->end(std::move(failure));
}

void IoLoop::drop_all(const std::string& failure) {
  while (!remotes_.empty()) drop(remotes_.begin()->second, failure);
}

}  // namespace tickferry::detail::enet
