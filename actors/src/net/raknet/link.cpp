#include "net/raknet/link.hpp"

#include <GetTime.h>
#include <MessageIdentifiers.h>

#include <algorithm>
#include <numeric>

namespace tickferry::detail::raknet {
namespace {

using namespace std::chrono_literals;

static_assert(first_game_byte >= ID_USER_PACKET_ENUM);
static_assert(ordering_channels == NUMBER_OF_ORDERED_STREAMS);

// One priority and one ordering channel for frames and the disconnect, so that nothing overtakes.
constexpr PacketPriority frame_priority = HIGH_PRIORITY;
constexpr unsigned char ordering_channel = 0;

constexpr std::size_t time_bytes = sizeof(RakNet::Time);

PacketReliability to_raknet(Reliability reliability) {
  switch (reliability) {
    case Reliability::reliable: return RELIABLE;
    case Reliability::unreliable_sequenced: return UNRELIABLE_SEQUENCED;
    case Reliability::unreliable: return UNRELIABLE;
    default: return RELIABLE_ORDERED;
  }
}

SendOptions sent_as(const RakNet::InternalPacket& message) {
  switch (message.reliability) {
    case UNRELIABLE: return {.reliability = Reliability::unreliable};
    case RELIABLE: return {.reliability = Reliability::reliable};
    case UNRELIABLE_SEQUENCED:
      return {.reliability = Reliability::unreliable_sequenced, .channel = message.orderingChannel};
    default: return {.channel = message.orderingChannel};
  }
}

// The layer gives out only a message's bytes, and keeps how it was sent in a private queue. An explicit
// instantiation is the one place where C++ lets a private member be named.
using Arrived = DataStructures::Queue<RakNet::InternalPacket*>;
const Arrived& arrived_in(const RakNet::ReliabilityLayer& layer);

template <Arrived RakNet::ReliabilityLayer::*Queue>
struct ArrivedAccess {
  friend const Arrived& arrived_in(const RakNet::ReliabilityLayer& layer) { return layer.*Queue; }
};
template struct ArrivedAccess<&RakNet::ReliabilityLayer::outputQueue>;

RakNet::Time time_at(ByteView message, std::size_t offset) {
  RakNet::Time time = 0;
  for (const std::uint8_t byte : message.subspan(offset, time_bytes)) time = time << 8U | byte;
  return time;
}

}  // namespace

Link::Link(const Socket& socket, const Address& address, std::uint16_t mtu, const Settings& options)
    : socket_{socket},
      address_{address},
      mtu_{mtu},
      timeout_{options.timeout},
      guard_{options.max_frame, options.owner} {
  layer_.Reset(true, mtu_, false);
  layer_.SetSplitMessageProgressInterval(0);
  layer_.SetUnreliableTimeout(1000);
  layer_.SetTimeoutTime(UINT32_MAX);  // its own lets a peer stay that sends, but acknowledges nothing
}

void Link::receive(ByteView bytes, const Datagram& datagram, Time now) {
  if (state_ == State::left || !guard_.passes(datagram, now)) return;
  layer_.HandleSocketReceiveFromConnectedPlayer(text_of(bytes).data(), static_cast<unsigned>(bytes.size()),
                                                address_, no_plugins_, mtu_, this, nullptr,
                                                RakNet::GetTimeUS(), scratch_);
  if (std::holds_alternative<Receipts>(datagram)) {
    const unsigned before = statistics_.messagesInResendBuffer;
    if (layer_.GetStatistics(&statistics_)->messagesInResendBuffer < before) acknowledged_ = now;
  }
  // An update sends one datagram's worth of the gaps that RakNet has listed, so it must keep up with them.
  if (++datagrams_since_update_ >= 32) update(now);
}

std::optional<Link::Event> Link::next(Time now) {
  while (!arrived_in(layer_).IsEmpty()) {
    const SendOptions sent = sent_as(*arrived_in(layer_).Peek());
    unsigned char* data = nullptr;
    const RakNet::BitSize_t bits = layer_.Receive(&data);
    message_.reset(data);
    if (bits == 0) continue;
    if (const auto event = handle({data, BITS_TO_BYTES(bits)}, now))
      return Event{event->kind, event->bytes, sent};
  }
  message_.reset();
  return std::nullopt;
}

// A message that does not fit the state is ignored: it may have overtaken one that was lost.
std::optional<Link::Event> Link::handle(ByteView message, Time now) {
  const std::uint8_t kind = message.front();
  if (kind == ID_DISCONNECTION_NOTIFICATION) {
    state_ = State::left;
    return Event{Event::left};
  }
  if (state_ == State::knocked && kind == ID_CONNECTION_REQUEST && message.size() > 2 * time_bytes) {
    state_ = State::requested;
    accept_request(time_at(message, 1 + sizeof(std::uint64_t)));  // behind the peer's id
  } else if (state_ == State::requested && kind == ID_NEW_INCOMING_CONNECTION) {
    state_ = State::connected;
    acknowledged_ = now;
    return Event{Event::connected};
  } else if (state_ == State::connected && kind >= first_game_byte) {
    return Event{Event::frame, message};
  } else if (kind == ID_CONNECTED_PONG && message.size() == 1 + 2 * time_bytes) {
    if (round_trips_.size() == 5) round_trips_.pop_front();
    round_trips_.emplace_back(std::clamp<RakNet::Time>(RakNet::GetTime() - time_at(message, 1), 1, 60'000));
  } else if (state_ == State::connected && kind == ID_CONNECTED_PING && message.size() == 1 + time_bytes) {
    // Answers would pile up for a peer that takes none.
    if (layer_.GetStatistics(&statistics_)->messageInSendBuffer[IMMEDIATE_PRIORITY] >= 16)
      return std::nullopt;
    queue(compose(ID_CONNECTED_PONG, time_at(message, 1), RakNet::GetTime()), IMMEDIATE_PRIORITY, UNRELIABLE);
  }
  return std::nullopt;
}

void Link::accept_request(RakNet::Time sent) {
  // This machine's addresses would stand here. The peer has no use for them.
  const std::vector<Address> own(MAXIMUM_NUMBER_OF_INTERNAL_IDS, RakNet::UNASSIGNED_SYSTEM_ADDRESS);
  queue(
      compose(ID_CONNECTION_REQUEST_ACCEPTED, address_, RakNet::SystemIndex{0}, own, sent, RakNet::GetTime()),
      IMMEDIATE_PRIORITY, RELIABLE_ORDERED);
}

void Link::send(const Message& message) {
  queue(message.frame, frame_priority, to_raknet(message.reliability));
}

void Link::update(Time now) {
  if (state_ == State::connected) {
    if (now >= next_ping_) {
      next_ping_ = now + 5s;
      ping(UNRELIABLE);
    } else if (now - acknowledged_ > timeout_ / 4 && statistics_.messagesInResendBuffer == 0) {
      ping(RELIABLE);  // so that a quiet peer has something to acknowledge
    }
  }
  layer_.Update(this, address_, mtu_, RakNet::GetTimeUS(), 0, no_plugins_, nullptr, scratch_);
  layer_.GetStatistics(&statistics_);
  datagrams_since_update_ = 0;
}

void Link::ping(PacketReliability reliability) {
  queue(compose(ID_CONNECTED_PING, RakNet::GetTime()), IMMEDIATE_PRIORITY, reliability);
}

void Link::leave() {
  if (is_ending()) return;
  state_ = State::leaving;
  queue(compose(ID_DISCONNECTION_NOTIFICATION), frame_priority, RELIABLE_ORDERED);
}

// Past the layer, whose queue and window may both be full.
void Link::part() {
  constexpr std::uint16_t bits = 8;
  socket_.send(address_, compose(0x80, RakNet::uint24_t{datagrams_sent_}, std::uint8_t{UNRELIABLE}, bits,
                                 compose(ID_DISCONNECTION_NOTIFICATION)));
}

bool Link::finished() {
  return !layer_.AreAcksWaiting() &&
         (state_ == State::left || (state_ == State::leaving && !layer_.IsOutgoingDataWaiting()));
}

bool Link::timed_out(Time now) const { return state_ == State::connected && now - acknowledged_ > timeout_; }

std::size_t Link::unacknowledged_bytes() const {
  return static_cast<std::size_t>(statistics_.bytesInSendBuffer[frame_priority]) +
         statistics_.bytesInResendBuffer;
}

std::chrono::nanoseconds Link::round_trip() const {
  return std::accumulate(round_trips_.begin(), round_trips_.end(), 0ns) /
         std::max<std::ptrdiff_t>(std::ssize(round_trips_), 1);
}

void Link::queue(ByteView message, PacketPriority priority, PacketReliability reliability) {
  // The layer takes a copy, and changes nothing.
  layer_.Send(const_cast<char*>(text_of(message).data()), static_cast<RakNet::BitSize_t>(message.size() * 8),
              priority, reliability, ordering_channel, true, mtu_, RakNet::GetTimeUS(), 0);
}

RakNet::RNS2SendResult Link::Send(RakNet::RNS2_SendParameters* datagram, const char* /*file*/,
                                  unsigned /*line*/) {
  const ByteView bytes = bytes_of({datagram->data, static_cast<std::size_t>(datagram->length)});
  if (bytes.front() < 0xa0) ++datagrams_sent_;  // receipts have no number
  socket_.send(address_, bytes);
  return datagram->length;
}

}  // namespace tickferry::detail::raknet
