#include "transports/raknet/server.hpp"

#include <MessageIdentifiers.h>
#include <RakNetStatistics.h>
#include <SocketDefines.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "platform/sockets.hpp"

namespace tickferry::detail::raknet {
namespace {

static_assert(first_game_byte >= ID_USER_PACKET_ENUM);

// One priority and one ordering channel for frames and the disconnect, so that nothing overtakes.
constexpr PacketPriority priority = HIGH_PRIORITY;
constexpr char ordering_channel = 0;

PacketReliability to_raknet(Reliability reliability) {
  switch (reliability) {
    case Reliability::reliable: return RELIABLE;
    case Reliability::unreliable_sequenced: return UNRELIABLE_SEQUENCED;
    case Reliability::unreliable: return UNRELIABLE;
    default: return RELIABLE_ORDERED;
  }
}

[[noreturn]] void refuse(int error, const std::string& address, std::uint16_t port) {
  throw std::system_error{error, std::generic_category(),
                          fmt::format("cannot use the UDP port {}:{}", address, port)};
}

// When RakNet cannot bind, it loses the reason and closes its descriptor twice; so the port is tried first.
void check_port(const std::string& address, std::uint16_t port) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_port = htons(port);
  if (inet_pton(AF_INET, address.c_str(), &local.sin_addr) != 1) {
    throw std::invalid_argument{"'" + address + "' is not a numeric IPv4 address, such as 127.0.0.1"};
  }
  const platform::Descriptor probe = platform::open_udp_socket();
  if (!probe) refuse(errno, address, port);
  if (bind__(probe.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0)
    refuse(errno, address, port);
}

}  // namespace

void Server::start(const std::string& address, std::uint16_t port) {
  check_port(address, port);
  SetProtocolVersion(options_.protocol);
  SetTimeoutTime(static_cast<RakNet::TimeMS>(options_.timeout.count()), RakNet::UNASSIGNED_SYSTEM_ADDRESS);
  SetOccasionalPing(true);
  RakNet::SocketDescriptor socket{port, address.c_str()};
  if (Startup(static_cast<unsigned>(options_.max_connections), &socket, 1) != RakNet::RAKNET_STARTED) {
    refuse(EIO, address, port);
  }
  SetMaximumIncomingConnections(static_cast<unsigned short>(options_.max_connections));
}

void Server::stop() {
  const std::future<void> ended = channels_ended_.get_future();
  stopping_ = true;
  quitAndDataEvents.SetEvent();
  ended.wait();
  Shutdown(static_cast<unsigned>(options_.drain_timeout.count()), ordering_channel, priority);
}

std::shared_ptr<Channel> Server::accept() {
  const std::lock_guard lock{accept_mutex_};
  if (accepted_.empty()) return nullptr;
  std::shared_ptr<Channel> channel = std::move(accepted_.front());
  accepted_.pop_front();
  return channel;
}

bool Server::RunUpdateCycle(RakNet::BitStream& scratch) {
  const bool stops = stopping_ && !std::exchange(stopped_, true);
  try {
    send_outboxes();
    if (stops) disconnect_all("its RakNetHost was destroyed");
    RakPeer::RunUpdateCycle(scratch);
    report_backlogs();
    report_quality();
    receive_messages();
  } catch (const std::exception& error) {
    disconnect_all(error.what());  // a frame may be lost, and nothing says whose
  }
  if (stops) channels_ended_.set_value();
  return true;
}

void Server::send_outboxes() {
  for (auto next = remotes_.begin(); next != remotes_.end();) {
    const auto current = next++;
    auto& [address, remote] = *current;
    outgoing_.clear();
    const bool closed = remote.channel->take_outbox(outgoing_, [](std::size_t /*lane*/) {
      return SIZE_MAX;
    }) == Channel::Outbox::closed;
    for (const Channel::Outgoing& outgoing : outgoing_) {
      const auto& [frame, reliability] = outgoing.frame;
      Send(text_of(frame).data(), static_cast<int>(frame.size()), priority, to_raknet(reliability),
           ordering_channel, address, false);
      ++remote.unconfirmed;
    }
    // The channel goes on reporting its backlog until the peer has it all.
    if (closed && remote.unconfirmed == 0) disconnect(current, {});
  }
}

void Server::receive_messages() {
  const auto release = [this](RakNet::Packet* message) { DeallocatePacket(message); };
  while (const std::unique_ptr<RakNet::Packet, decltype(release)> message{Receive(), release}) {
    if (message->length != 0) on_message(*message);
  }
}

void Server::on_message(const RakNet::Packet& message) {
  const std::uint8_t kind = message.data[0];
  if (kind == ID_NEW_INCOMING_CONNECTION) return on_connect(message.systemAddress);
  const auto remote = remotes_.find(message.systemAddress);
  if (remote == remotes_.end()) return;
  Channel& channel = *remote->second.channel;

  if (kind == ID_DISCONNECTION_NOTIFICATION) {
    channel.end({});
    remotes_.erase(remote);
  } else if (kind == ID_CONNECTION_LOST) {
    channel.end(
        fmt::format("the peer was silent for RakNetOptions::timeout = {} ms", options_.timeout.count()));
    remotes_.erase(remote);
  } else if (kind >= first_game_byte) {
    if (auto failure = channel.deliver({message.data, message.length}))
      disconnect(remote, std::move(*failure));
  }
}

void Server::on_connect(const RakNet::SystemAddress& address) {
  if (const auto earlier = remotes_.extract(address))
    earlier.mapped().channel->end("a new connection came from the peer's address");
  std::array<char, 64> text{};
  address.ToString(true, text.data(), ':');
  const bool admitted = admits(options_.admit, text.data());
  const std::lock_guard lock{accept_mutex_};
  if (!admitted || stopping_ || accepted_.size() >= options_.accept_queue) {
    return CloseConnection(address, true, ordering_channel, priority);
  }
  const Remote& remote =
      remotes_[address] = {.channel = std::make_shared<Channel>(options_, text.data(), early_budget_,
                                                                [this] { quitAndDataEvents.SetEvent(); }),
                           .index = static_cast<unsigned>(GetIndexFromSystemAddress(address))};
  accepted_.push_back(remote.channel);
}

void Server::report_backlogs() {
  RakNet::RakNetStatistics statistics{};
  for (auto& [address, remote] : remotes_) {
    if (remote.unconfirmed == 0 || !GetStatistics(remote.index, &statistics)) continue;
    const std::size_t bytes =
        static_cast<std::size_t>(statistics.bytesInSendBuffer[priority]) + statistics.bytesInResendBuffer;
    if (bytes == 0) remote.unconfirmed = 0;
    remote.channel->set_in_flight(0, {remote.unconfirmed, bytes}, bytes);
  }
}

// GetAveragePing() would search every slot for each peer.
void Server::report_quality() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_quality_ < std::chrono::milliseconds{250}) return;
  last_quality_ = now;
  RakNet::RakNetStatistics statistics{};
  for (auto& [address, remote] : remotes_) {
    if (!GetStatistics(remote.index, &statistics)) continue;
    std::chrono::nanoseconds sum{};
    int pings = 0;
    for (const auto& sample : remoteSystemList[remote.index].pingAndClockDifferential) {
      if (sample.pingTime == UINT16_MAX) break;  // not yet taken
      sum += std::chrono::milliseconds{std::max<unsigned>(sample.pingTime, 1)};
      ++pings;
    }
    remote.channel->set_quality(sum / std::max(pings, 1), statistics.packetlossLastSecond);
  }
}

// RakNet goes on delivering what it holds, and the notice follows that.
void Server::disconnect(Remotes::iterator remote, std::string failure) {
  CloseConnection(remote->first, true, ordering_channel, priority);
  remote->second.channel->end(std::move(failure));
  remotes_.erase(remote);
}

void Server::disconnect_all(const std::string& failure) {
  while (!remotes_.empty()) disconnect(remotes_.begin(), failure);
}

}  // namespace tickferry::detail::raknet
