#include "net/enet/io_loop.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "net/enet/datagram.hpp"
#include "net/enet/peer_upkeep.hpp"
#include "platform/platform.hpp"
#include "platform/sockets.hpp"

namespace tickferry::detail::enet {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t datagrams_per_turn = 48;
constexpr int services_per_turn = 256;
constexpr auto gather_time = 500us;
constexpr auto burst_gap = 1ms;
constexpr auto resend_interval = 20ms;
constexpr auto ping_interval = 250ms;
constexpr auto quality_interval = 100ms;
constexpr auto idle_interval = 1000ms;  // in case a firewall drops the datagram that wakes the thread

// A goodbye whose answer is lost is never answered again, and must stop before the peer reuses its slot.
constexpr auto longest_goodbye = 3000ms;

constexpr const char* host_destroyed = "its host or runtime was destroyed";

/// What stands for every address of this machine cannot be sent to.
ENetAddress reachable(ENetAddress address) {
  return address.host == ENET_HOST_ANY ? to_enet(Ipv4Address::parse("127.0.0.1", address.port)) : address;
}

}  // namespace

IoLoop::IoLoop(Ipv4Address address, const Settings& options, std::shared_ptr<AcceptQueue> queue,
               const Clock* clock)
    : host_{open_socket(address, options, queue != nullptr)},
      exchange_{std::make_shared<Exchange>(host_->socket, reachable(host_->address), options)},
      queue_{queue ? std::move(queue) : std::make_shared<AcceptQueue>(0)},
      clock_{clock},
      options_{options},
      junk_is_filtered_{platform::drop_datagrams_outside(host_->socket, 1, ENET_PROTOCOL_MAXIMUM_MTU)} {
  host_->intercept = intercept;
}

std::unique_ptr<Transport> IoLoop::connect(std::string_view address, std::uint16_t port) const {
  if (port == 0) throw std::invalid_argument{"cannot connect to port 0"};
  const Ipv4Address server = Ipv4Address::parse(address, port);
  const auto channel = make_channel(options_, server.text());
  auto transport = std::make_unique<ChannelTransport<PacketPtr>>(channel);
  connect(channel, server);
  return transport;
}

void IoLoop::run() {
  while (!stop_at_ || (!remotes_.empty() && now_ < *stop_at_)) {
    try {
      turn(read_clock(clock_));
    } catch (const std::exception& error) {
      outgoing_.clear();
      drop_all(error.what());  // a frame may be lost, and nothing says whose
    }
  }
  drop_all(host_destroyed);
}

void IoLoop::turn(TimePoint now) {
  now_ = now;
  if (take_requests()) last_request_ = now_;
  serve_some();
  const enet_uint32 read_before = host_->totalReceivedPackets;
  const bool finished = take_events();
  const enet_uint32 read = host_->totalReceivedPackets - read_before;
  const Milliseconds timers = look_over_remotes();
  if (read >= datagrams_per_turn || !line_.empty()) return;
  if (read != 0) {
    // A turn visits every peer, so after one datagram the next are left to gather, and not read one by one.
    // But ENet takes an empty datagram for the last.
    if (junk_is_filtered_ || !wait(0ms)) platform::sleep_briefly(gather_time);
  } else if (stop_at_ || !finished || now_ - last_request_ < burst_gap) {
    wait(burst_gap);  // the rest of a burst gathers meanwhile, and its senders need not wake this thread
  } else if (exchange_->prepare_to_sleep()) {
    wait(clock_ == nullptr ? timers
                           : std::min(timers, burst_gap));  // nothing says that a test's clock has moved
  }
}

bool IoLoop::take_requests() {
  const Requests requests = exchange_->take();
  const bool stops = requests.stop && !stop_at_;
  if (stops) stop_at_ = now_ + options_.drain_timeout;
  for (const auto& [channel, address] : requests.to_connect) call(channel, reachable(address));
  for (const auto& channel : requests.to_serve) {
    const auto found = remotes_.find(channel.get());
    if (found != remotes_.end()) put_in_line(found->second);
  }
  if (stops) {
    for (auto& [channel, remote] : remotes_) serve(remote);
  }
  return !requests.empty();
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

// ENet gives up its whole round when a peer comes or goes, and at an error. That is about one datagram, which
// is then behind it. If the error lasts, the peer's timeout reports it.
bool IoLoop::take_events() {
  OwnEvent event{{}, this};
  for (int services = 0; services < services_per_turn; ++services) {
    const int result = enet_host_service(host_.get(), &event, 0);
    bool cut_short = result < 0;
    // Every event is taken before ENet reads again, because a disconnect discards frames that were not.
    for (bool taken = result > 0; taken || enet_host_check_events(host_.get(), &event) > 0; taken = false) {
      cut_short = cut_short || event.type != ENET_EVENT_TYPE_RECEIVE;
      on_event(event);
    }
    if (!cut_short) return true;
  }
  return false;
}

void IoLoop::on_event(const ENetEvent& event) {
  if (event.type == ENET_EVENT_TYPE_CONNECT) return on_connect(*event.peer);
  const PacketPtr frame{event.packet};
  auto* remote = static_cast<Remote*>(event.peer->data);
  if (remote == nullptr) return;
  if (event.type == ENET_EVENT_TYPE_DISCONNECT) return on_disconnect(*remote, event.data);
  const SendOptions sent{.reliability = reliability_of(*frame), .channel = event.channelID};
  if (auto failure = remote->channel->deliver({frame->data, frame->dataLength}, sent))
    drop(*remote, std::move(*failure));
}

int ENET_CALLBACK IoLoop::intercept(ENetHost* /*host*/, ENetEvent* event) noexcept {
  try {
    return static_cast<OwnEvent*>(event)->loop->on_datagram() ? 0 : 1;
  } catch (...) {
    return 1;  // it must not pass through ENet, and the datagram is as good as lost
  }
}

bool IoLoop::on_datagram() {
  if (const auto call = read_call(*host_)) return on_call(*call);
  ENetPeer* peer = addressee(*host_);
  if (peer == nullptr) return true;
  if (peer->data == nullptr) return answer_again(*peer), true;
  Remote& remote = *static_cast<Remote*>(peer->data);
  // ENet would take a late goodbye of the slot's last connection for a refusal of this one.
  if (peer->state == ENET_PEER_STATE_CONNECTING) {
    const auto answer = read_call_answer(*peer);
    if (answer) remote.refusal = *answer;
    return answer.has_value();
  }
  if (const auto sent_at = read_acknowledged_time(*host_)) {
    remote.resends.note_arrival(*sent_at);
    remote.link.note_arrival(*sent_at, host_->serviceTime);
  }
  keep_sequenced_frames(*peer);
  return true;
}

IoLoop::Milliseconds IoLoop::look_over_remotes() {
  Milliseconds timers = ping_interval;
  std::size_t waiting_bytes = 0;
  const bool quality_due = now_ - last_quality_ >= quality_interval;
  if (quality_due) last_quality_ = now_;
  for (auto next = remotes_.begin(); next != remotes_.end();) {
    Remote& remote = (next++)->second;
    ENetPeer& peer = *remote.peer;
    report_acknowledged(remote);
    watch_link(remote);
    const bool heard = std::exchange(remote.incoming_total, peer.incomingDataTotal) != peer.incomingDataTotal;
    if (heard) remote.waiting_bytes = recount_waiting(peer);
    if (remote.unsent_commands() != 0 && (heard || enet_list_empty(&peer.sentReliableCommands))) {
      remote.unsent->take_back(peer);
      remote.unsent->hand_out(peer);
      timers = std::min(timers, burst_gap);  // ENet sends them in the next turn
    }
    const Milliseconds silence = silence_of(remote);
    const Milliseconds timeout = remote.channel->timeout;
    if (remote.resends.schedule(peer, silence, timeout)) timers = 0ms;
    if (peer.state == ENET_PEER_STATE_DISCONNECTED) {
      on_disconnect(remote, 0);
    } else if (silence >= (remote.leaving ? std::min(timeout, longest_goodbye) : timeout)) {
      time_out(remote);
    } else if (remote.closed_at && !remote.leaving && limit_delivery(remote)) {
      timers = 0ms;
    } else {
      if (remote.unanswered_since) timers = std::min(timers, resend_interval);
      if (quality_due && remote.connected) report_quality(remote);
      waiting_bytes += remote.waiting_bytes;
    }
  }
  if (slots_.tidy(now_, options_.timeout)) return idle_interval;
  if (waiting_bytes <= options_.total_waiting_bytes) return timers;
  drop_largest_waiter();
  return 0ms;
}

void IoLoop::watch_link(Remote& remote) {
  if (!remote.link.update(host_->serviceTime)) return;
  enet_peer_ping(remote.peer);
  flush_alone(*remote.peer);
  remote.channel->set_link_behind(remote.link.is_behind());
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
IoLoop::Milliseconds IoLoop::silence_of(Remote& remote) const {
  ENetPeer& peer = *remote.peer;
  const bool answered = std::exchange(remote.last_receive_time, peer.lastReceiveTime) != peer.lastReceiveTime;
  if (enet_list_empty(&peer.sentReliableCommands)) {
    remote.unanswered_since.reset();
  } else if (answered || !remote.unanswered_since) {
    remote.unanswered_since = now_;
  }
  return std::chrono::duration_cast<Milliseconds>(now_ - remote.unanswered_since.value_or(now_));
}

void IoLoop::drop_largest_waiter() {
  const auto largest =
      std::max_element(remotes_.begin(), remotes_.end(), [](const auto& left, const auto& right) {
        return left.second.waiting_bytes < right.second.waiting_bytes;
      });
  drop(largest->second, fmt::format("incomplete frames exceed {}total_waiting_bytes = {}", options_.owner,
                                    options_.total_waiting_bytes));
}

bool IoLoop::wait(Milliseconds timeout) const {
  enet_uint32 condition = ENET_SOCKET_WAIT_RECEIVE | ENET_SOCKET_WAIT_INTERRUPT;
  return enet_socket_wait(host_->socket, &condition, static_cast<enet_uint32>(timeout.count())) == 0 &&
         (condition & ENET_SOCKET_WAIT_RECEIVE) != 0;
}

std::size_t IoLoop::serve(Remote& remote) {
  if (!remote.connected) notice_close(remote);
  if (!remote.connected || remote.leaving) return 0;
  ENetPeer& peer = *remote.peer;
  // Each lane gives ENet only what fits its window.
  const std::size_t window = std::max(peer.mtu, peer.windowSize);
  const Channel::Outbox left = remote.channel->take_outbox(outgoing_, [&](std::size_t lane) {
    return window - std::min(window, remote.window(lane).held_bytes());
  });
  const std::size_t bytes = send_outgoing(remote);
  if (left != Channel::Outbox::empty) notice_close(remote);
  const bool unacknowledged = std::any_of(remote.windows.begin(), remote.windows.end(),
                                          [](const auto& each) { return each->span().frames != 0; });

  // ENet's own wait before a disconnect acknowledges no fragment, so two peers that both leave would be
  // stuck.
  const bool leaves = left == Channel::Outbox::closed || (left == Channel::Outbox::empty && stop_at_);
  remote.has_more = left == Channel::Outbox::more || (leaves && unacknowledged);
  if (!leaves || remote.has_more) return bytes;
  if (left != Channel::Outbox::closed) remote.channel->end(host_destroyed);
  leave(remote);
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
  std::size_t unreliable_bytes = 0;
  for (auto& [packet, lane] : outgoing_) {
    bytes += std::min<std::size_t>(packet->dataLength, peer.windowSize);
    if ((packet->flags & ENET_PACKET_FLAG_RELIABLE) == 0) unreliable_bytes += packet->dataLength;
    remote.window(lane).add(*packet);
    if (queue_packet(peer, static_cast<enet_uint8>(lane), *packet)) {
      [[maybe_unused]] const ENetPacket* owned_by_enet = packet.release();
    } else if (peer.state == ENET_PEER_STATE_CONNECTED) {
      throw std::bad_alloc{};  // in any other state the peer is leaving, and an event will say so
    }
  }
  outgoing_.clear();
  if (unreliable_bytes != 0 && remote.link.note_sent(unreliable_bytes, enet_time_get()))
    enet_peer_ping(&peer);
  if (remote.unsent) {
    remote.unsent->take_new(peer);
    remote.unsent->hand_out(peer);
  }
  flush_alone(peer);
  return bytes;
}

}  // namespace tickferry::detail::enet
