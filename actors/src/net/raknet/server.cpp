#include "net/raknet/server.hpp"

#include <GetTime.h>
#include <MessageIdentifiers.h>

#include <algorithm>
#include <array>
#include <exception>
#include <random>
#include <utility>

#include "net/host.hpp"

namespace tickferry::detail::raknet {
namespace {

using namespace std::chrono_literals;

constexpr auto round_interval = 10ms;  // RakNet's, for receipts and resends
constexpr auto longest_turn = 100ms;
constexpr auto grace = 500ms;  // for a last word to a peer that is given up
// The runtime no longer counts a closed connection, so its peer must not stay by acknowledging a little.
constexpr int closing_timeouts = 6;
constexpr int datagrams_per_turn = 256;
constexpr std::size_t most_half_open = 1024;
constexpr std::size_t least_mtu = 576;
constexpr std::size_t ip_and_udp_bytes = 28;
constexpr std::uint8_t no_encryption = 0;  // of RakNet's own

std::uint32_t machine_at(const Address& address) { return address.address.addr4.sin_addr.s_addr; }
std::string describe(const Address& address) {
  return Ipv4Address{machine_at(address), address.GetPort()}.text();
}

Settings checked(Settings options) {
  check_host_options(options.owner, options, UINT16_MAX, most_frame_bytes);
  return options;
}

// An even share is among those that can wait for accept(), since the places may be many more.
std::shared_ptr<EarlyBudget> early_budget_of(Settings options) {
  options.max_connections = std::clamp<std::size_t>(options.accept_queue, 1, options.max_connections);
  return std::make_shared<EarlyBudget>(options.owner, options);
}

std::uint64_t new_guid() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>{1, INT64_MAX}(random);
}

}  // namespace

Server::Server(Ipv4Address address, const Settings& options, std::shared_ptr<AcceptQueue> queue)
    : options_{checked(options)},
      early_budget_{early_budget_of(options)},
      queue_{std::move(queue)},
      guid_{new_guid()},
      socket_{address},
      port_{platform::local_port(socket_.get())} {
  // RakNet's clock starts at its first use, with no lock.
  [[maybe_unused]] static const RakNet::TimeUS clock_started = RakNet::GetTimeUS();
}

void Server::stop() {
  stopping_ = true;
  woken_.raise();
}

void Server::set_ping_reply(std::string_view text) {
  constexpr std::size_t most = 397;  // RakNet takes less than 400 bytes, of which two are the length
  if (text.size() > most)
    throw std::invalid_argument{
        fmt::format("a ping reply holds at most {} bytes, not {}", most, text.size())};
  const std::lock_guard lock{mutex_};
  ping_reply_ = {static_cast<char>(text.size() >> 8U), static_cast<char>(text.size() & 0xffU)};
  ping_reply_ += text;
}

void Server::wake(const Address& address) {
  const std::lock_guard lock{mutex_};
  with_output_.push_back(address);
  if (with_output_.size() == 1) woken_.raise();
}

void Server::attend(const Address& address, const auto& step) {
  try {
    if (const auto peer = peers_.find(address); peer != peers_.end()) step(peer);
  } catch (const std::exception& error) {
    if (const auto still = peers_.find(address); still != peers_.end()) drop(still, error.what());
  }
}

void Server::run() {
  while (!stopped_ || !peers_.empty()) {
    wait();
    stopped_ = stopping_;
    try {
      read_socket();
      serve_due();
    } catch (const std::exception&) {  // a datagram is lost, or a peer waits for the next round
    }
  }
}

void Server::wait() {
  std::array<platform::Watch, 2> watches{{{socket_.get()}, {woken_.get()}}};
  platform::wait_for_any(watches, last_turn_ + (peers_.empty() ? 1h : next_round_ - now_));
  if (watches[1].ready) woken_.clear();
  const auto before = std::exchange(last_turn_, std::chrono::steady_clock::now());
  now_ += std::min<Time::duration>(last_turn_ - before, longest_turn);
}

void Server::read_socket() {
  for (int count = 0; count < datagrams_per_turn; ++count) {
    const std::optional<Socket::Received> received = socket_.receive();
    if (!received) return;
    const Datagram datagram = read_datagram(received->bytes);
    if (const auto* ping = std::get_if<ListPing>(&datagram)) {
      answer(received->from, *ping);
    } else if (const auto* probe = std::get_if<Probe>(&datagram)) {
      answer(received->from, *probe, received->bytes.size());
    } else if (const auto* knock = std::get_if<Knock>(&datagram)) {
      answer(received->from, *knock);
    } else {
      attend(received->from, [&](Peers::iterator peer) { receive(peer, received->bytes, datagram); });
    }
    // One that is not connected may be forged, and must not cost a player its place.
    const auto rank = [](const Peer& each) { return std::pair{!each.channel && each.held != 0, each.held}; };
    const auto goes_later = [&](const auto& left, const auto& right) {
      return rank(left.second) < rank(right.second);
    };
    while (held_ > options_.total_waiting_bytes) {
      drop(std::max_element(peers_.begin(), peers_.end(), goes_later),
           fmt::format("the peers' incomplete frames passed {}total_waiting_bytes = {}, and this "
                       "peer had the most",
                       options_.owner, options_.total_waiting_bytes));
    }
  }
}

// Each round serves every peer. Between rounds, only those that have received or have something to send.
void Server::serve_due() {
  {
    const std::lock_guard lock{mutex_};
    due_.insert(due_.end(), with_output_.begin(), with_output_.end());
    with_output_.clear();
  }
  if (now_ >= next_round_) {
    next_round_ = now_ + round_interval;
    for (const auto& [address, peer] : peers_) due_.push_back(address);
  }
  std::sort(due_.begin(), due_.end());
  due_.erase(std::unique(due_.begin(), due_.end()), due_.end());
  for (const Address& address : due_) attend(address, [this](Peers::iterator peer) { serve(peer); });
  due_.clear();
}

bool Server::is_full() const noexcept {
  return stopped_ || !queue_->is_accepting() || peers_.size() - half_open_.size() >= options_.max_connections;
}

void Server::answer(const Address& from, const ListPing& ping) {
  if (ping.only_if_open && is_full()) return;
  std::unique_lock lock{mutex_};
  const Bytes pong = compose(ID_UNCONNECTED_PONG, ping.time, guid_, offline_mark, ping_reply_);
  lock.unlock();
  socket_.send(from, pong);
}

void Server::answer(const Address& from, const Probe& probe, std::size_t size) {
  if (probe.protocol != options_.protocol)
    return socket_.send(from,
                        compose(ID_INCOMPATIBLE_PROTOCOL_VERSION, options_.protocol, offline_mark, guid_));
  const auto mtu =
      static_cast<std::uint16_t>(std::min<std::size_t>(size + ip_and_udp_bytes, MAXIMUM_MTU_SIZE));
  Bytes reply = compose(ID_OPEN_CONNECTION_REPLY_1, offline_mark, guid_, no_encryption, mtu);
  reply.resize(std::max(reply.size(), mtu - ip_and_udp_bytes));  // it probes the way back
  socket_.send(from, reply);
}

void Server::answer(const Address& from, const Knock& knock) {
  const auto mtu =
      static_cast<std::uint16_t>(std::clamp<std::size_t>(knock.mtu, least_mtu, MAXIMUM_MTU_SIZE));
  const auto earlier = peers_.find(from);
  if (earlier != peers_.end() && earlier->second.channel) return refuse(from, ID_ALREADY_CONNECTED);
  if (earlier == peers_.end() || earlier->second.guid != knock.guid || earlier->second.link->is_ending()) {
    if (earlier != peers_.end()) forget(earlier, {});
    if (is_full()) return refuse(from, ID_NO_FREE_INCOMING_CONNECTIONS);
    if (!queue_->admits(describe(from))) return refuse(from, ID_CONNECTION_BANNED);
    if (half_open_.size() >= most_half_open) forget(peers_.find(half_open_.give_way()), {});
    auto link = std::make_unique<Link>(socket_, from, mtu, options_);
    peers_[from] = {.link = std::move(link), .guid = knock.guid, .deadline = now_ + options_.timeout};
    half_open_.add(from, machine_at(from));
  }
  socket_.send(from, compose(ID_OPEN_CONNECTION_REPLY_2, offline_mark, guid_, from, mtu, no_encryption));
}

void Server::refuse(const Address& from, RakNet::MessageID reason) {
  queue_->count_refusal();
  socket_.send(from, compose(reason, offline_mark, guid_));
}

void Server::receive(Peers::iterator entry, ByteView bytes, const Datagram& datagram) {
  auto& [address, peer] = *entry;
  due_.push_back(address);
  peer.link->receive(bytes, datagram, now_);
  held_ -= std::exchange(peer.held, peer.link->held());
  held_ += peer.held;
  while (const auto event = peer.link->next(now_)) {
    if (event->kind == Link::Event::connected) {
      connect(address, peer);
    } else if (event->kind == Link::Event::left) {
      dismiss(peer, {}, grace);
    } else if (auto failure = peer.channel->deliver(event->bytes, event->sent)) {
      dismiss(peer, std::move(*failure), grace);
    }
  }
}

void Server::connect(const Address& address, Peer& peer) {
  if (is_full() || queue_->is_full()) return queue_->count_refusal(), dismiss(peer, {}, grace);
  half_open_.remove(address);
  peer.deadline = Time::max();
  peer.channel = std::make_shared<Channel>(options_, describe(address), early_budget_,
                                           [this, address] { wake(address); });
  queue_->offer(
      std::make_unique<ChannelTransport<Message>>(peer.channel, TransportTraits{.for_bedrock = true}));
}

void Server::serve(Peers::iterator entry) {
  Peer& peer = entry->second;
  Link& link = *peer.link;
  if (peer.channel) {
    outgoing_.clear();
    const bool closed = peer.channel->take_outbox(outgoing_, [](std::size_t /*lane*/) { return SIZE_MAX; }) ==
                        Channel::Outbox::closed;
    for (const Channel::Outgoing& outgoing : outgoing_) link.send(outgoing.frame);
    peer.unconfirmed += outgoing_.size();
    if (closed) {
      const auto patience = peer.channel->abandonment() ? grace : closing_timeouts * options_.timeout;
      peer.deadline = std::min(peer.deadline, now_ + patience);
    }
    // The channel goes on reporting its backlog until the peer has it all.
    if (closed && peer.unconfirmed == 0) dismiss(peer, {}, options_.timeout);
  }
  if (stopped_)
    dismiss(peer, "its host or runtime was destroyed",
            peer.channel || link.is_ending() ? options_.drain_timeout : 0ms);
  link.update(now_);

  if (link.finished()) return forget(entry, {});
  if (now_ >= peer.deadline) return drop(entry, "the connection was given up before the peer had it all");
  if (link.timed_out(now_)) {
    return drop(entry, fmt::format("the peer acknowledged nothing for {}timeout = {} ms", options_.owner,
                                   options_.timeout.count()));
  }
  if (!peer.channel) return;
  if (peer.unconfirmed != 0) {
    const std::size_t bytes = link.unacknowledged_bytes();
    if (bytes == 0) peer.unconfirmed = 0;
    peer.channel->set_in_flight(0, {peer.unconfirmed, bytes}, bytes);
  }
  if (now_ >= peer.next_quality) {
    peer.next_quality = now_ + 250ms;
    peer.channel->set_quality(link.round_trip(), link.loss());
  }
}

// The link goes on delivering what it holds for so long, and the notice follows that.
void Server::dismiss(Peer& peer, std::string failure, std::chrono::milliseconds patience) {
  peer.link->leave();
  peer.deadline = std::min(peer.deadline, now_ + patience);
  if (const auto channel = std::exchange(peer.channel, nullptr)) channel->end(std::move(failure));
}

void Server::drop(Peers::iterator peer, std::string failure) {
  peer->second.link->part();
  forget(peer, std::move(failure));
}

void Server::forget(Peers::iterator peer, std::string failure) {
  const std::shared_ptr<Channel> channel = std::move(peer->second.channel);
  held_ -= peer->second.held;
  half_open_.remove(peer->first);
  peers_.erase(peer);
  if (channel) channel->end(std::move(failure));
}

}  // namespace tickferry::detail::raknet
