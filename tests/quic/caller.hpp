#pragma once
// A client on loopback that goes only as far as its test says, and sends any bytes.
#include <memory>
#include <vector>

#include "net/quic/credentials.hpp"
#include "net/quic/peer.hpp"
#include "quic/parts.hpp"
#include "quic/rig.hpp"

namespace tickferry::test::quic {

class Caller : q::Peer::Network {
 public:
  /// It sends nothing yet.
  explicit Caller(std::uint16_t port, Duration timeout = 1min)
      : path_{SocketAddress::parse("127.0.0.1", 0), SocketAddress::parse("127.0.0.1", port)},
        peer_{*this,
              sender,
              receiver_,
              {credentials_.new_session({.format = Format::raw, .key = identity().public_key()}), path_,
               timeout},
              now()} {}

  [[nodiscard]] Bytes first_packet() {
    holds_back_ = true;
    peer_.send(now());
    return held_.at(0);
  }
  void send(ByteView datagram) const { socket_.send(path_, datagram, datagram.size()); }
  /// All that has come so far, of which its own end has seen nothing.
  const std::vector<Bytes>& answers() {
    receive([&](ByteView datagram) { answers_.emplace_back(datagram.begin(), datagram.end()); });
    return answers_;
  }

  /// As a real client does. It is const for play_until().
  void tick() const {
    receive([&](ByteView datagram) { peer_.receive(path_, datagram, now()); });
    peer_.send(now());
  }
  /// Opens a channel with a frame of `announced` bytes, of which only `size` follow.
  void begin_frame(std::uint8_t channel, std::size_t announced, std::size_t size) {
    detail::Buffer head{Bytes{channel}};
    q::put_number(head, announced);
    sender.lanes().emplace_back(channel).stream.append(head.view(), Bytes(size, 'x'));
  }
  [[nodiscard]] bool has_frames() const { return !receiver_.inbound.frames.empty(); }
  [[nodiscard]] const q::Peer& peer() const { return peer_; }

  q::Sender sender;

 private:
  using SocketAddress = detail::platform::SocketAddress;
  using UdpSocket = detail::platform::UdpSocket;

  static TimePoint now() { return detail::read_clock(nullptr); }

  template <class Take>
  void receive(const Take& take) const {
    const auto come = std::make_unique<std::array<UdpSocket::Incoming, UdpSocket::most_at_once>>();
    for (const auto& datagram : std::span{*come}.first(socket_.receive(*come))) {
      // Another test's listener may still send to whoever had this port before.
      if (datagram.path.remote == path_.remote) take(ByteView{datagram.bytes.data(), datagram.size});
    }
  }
  void transmit(const q::Path& path, ByteView datagrams, std::size_t each) override {
    if (!holds_back_) return socket_.send(path, datagrams, each);
    held_.emplace_back(datagrams.begin(), datagrams.end());
  }
  void add_route(q::Route /*route*/) override {}
  void remove_route(q::Route /*route*/) override {}

  const q::Path path_;
  const UdpSocket socket_{path_.local, false};
  q::ClientCredentials credentials_;
  q::Receiver receiver_{Side::client, {1U << 20U, "the test's limit"}};
  mutable q::Peer peer_;
  bool holds_back_ = false;
  std::vector<Bytes> held_;
  std::vector<Bytes> answers_;
};

}  // namespace tickferry::test::quic
