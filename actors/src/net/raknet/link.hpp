#pragma once
#include <ReliabilityLayer.h>

#include <deque>
#include <memory>

#include "net/raknet/channel.hpp"
#include "net/raknet/guard.hpp"
#include "net/raknet/socket.hpp"

namespace tickferry::detail::raknet {

/// One peer, from its knock on: RakNet's reliability layer behind a guard, and the messages with which
/// RakNet connects, pings and parts. The I/O thread's.
class Link final : private RakNet::RakNetSocket2 {
 public:
  using Time = Guard::Time;

  Link(const Socket& socket, const Address& address, std::uint16_t mtu, const Settings& options);

  /// Throws a Fault if the peer must go. Follow it with next().
  void receive(ByteView bytes, const Datagram& datagram, Time now);

  struct Event {
    enum Kind { connected, frame, left } kind;
    ByteView bytes{};  // of a frame, until the next call
    SendOptions sent{};
  };
  std::optional<Event> next(Time now);

  void send(const Message& message);
  /// Sends what is due.
  void update(Time now);
  /// Tells the peer, behind what was sent. No frame comes after this.
  void leave();
  /// Tells the peer at once, and only once, for a link that is given up.
  void part();

  [[nodiscard]] bool is_ending() const noexcept { return state_ >= State::leaving; }
  /// One end has left, and the other knows it.
  [[nodiscard]] bool finished();
  [[nodiscard]] bool timed_out(Time now) const;
  [[nodiscard]] std::size_t held() const noexcept { return guard_.held(); }
  [[nodiscard]] std::size_t unacknowledged_bytes() const;
  [[nodiscard]] std::chrono::nanoseconds round_trip() const;
  [[nodiscard]] double loss() const noexcept { return statistics_.packetlossLastSecond; }

 private:
  enum class State { knocked, requested, connected, leaving, left };
  struct FreeMessage {
    void operator()(unsigned char* data) const noexcept { rakFree_Ex(data, __FILE__, __LINE__); }
  };

  RakNet::RNS2SendResult Send(RakNet::RNS2_SendParameters* datagram, const char* file,
                              unsigned line) override;
  std::optional<Event> handle(ByteView message, Time now);
  void accept_request(RakNet::Time sent);
  void ping(PacketReliability reliability);
  void queue(ByteView message, PacketPriority priority, PacketReliability reliability);

  const Socket& socket_;
  Address address_;
  const int mtu_;
  const std::chrono::milliseconds timeout_;
  Guard guard_;
  RakNet::ReliabilityLayer layer_;
  RakNet::RakNetStatistics statistics_{};  // as of the last update or receipt
  RakNet::BitStream scratch_;
  DataStructures::List<RakNet::PluginInterface2*> no_plugins_;
  std::unique_ptr<unsigned char, FreeMessage> message_;
  State state_ = State::knocked;
  std::uint32_t datagrams_sent_ = 0;
  unsigned datagrams_since_update_ = 0;
  Time acknowledged_;
  Time next_ping_;
  std::deque<std::chrono::milliseconds> round_trips_;
};

}  // namespace tickferry::detail::raknet
