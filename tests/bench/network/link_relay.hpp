#pragma once
#include <array>
#include <atomic>
#include <memory>
#include <thread>

#include "net/quic/bad_link.hpp"
#include "platform/udp_socket.hpp"
#include "tickferry/bytes.hpp"

namespace tickferry::bench {

/// A simulated link between one UDP client and its server on loopback, whatever their protocol. It has a
/// thread of its own.
class LinkRelay {
 public:
  /// What has been offered to one direction, with IP and UDP headers. Any thread.
  struct Offered {
    std::atomic<std::uint64_t> bytes{0};
    std::atomic<std::uint64_t> datagrams{0};
  };

  LinkRelay(std::uint16_t server_port, const LinkSimulation& link)
      : to_client_{link, 0}, to_server_{link, 1} {
    to_server_.path.remote = detail::platform::SocketAddress::parse("127.0.0.1", server_port);
    thread_ = std::thread{[this] { run(); }};
  }
  LinkRelay(const LinkRelay&) = delete;
  LinkRelay& operator=(const LinkRelay&) = delete;
  ~LinkRelay() {
    stop_.raise();
    thread_.join();
  }

  [[nodiscard]] std::uint16_t port() const { return detail::platform::local_port(socket_.get()); }
  [[nodiscard]] const Offered& by_server() const noexcept { return to_client_.offered; }
  [[nodiscard]] const Offered& by_client() const noexcept { return to_server_.offered; }

 private:
  using Socket = detail::platform::UdpSocket;
  struct Direction {
    Direction(const LinkSimulation& how, std::uint32_t number) : link{how, number} {}

    detail::quic::BadLink<Bytes> link;
    detail::platform::Path path;
    Offered offered;
  };

  void run() {
    const auto come = std::make_unique<std::array<Socket::Incoming, Socket::most_at_once>>();
    std::array<detail::platform::Watch, 2> watches{{{stop_.get()}, {socket_.get()}}};
    while (!watches[0].ready) {
      detail::platform::wait_for_any(watches, std::min(to_client_.link.due(), to_server_.link.due()));
      const std::size_t count = watches[1].ready ? socket_.receive(*come) : 0;
      const TimePoint now = std::chrono::steady_clock::now();
      for (const Socket::Incoming& datagram : std::span{*come}.first(count)) enter(datagram, now);
      for (Direction* way : {&to_client_, &to_server_}) {
        while (way->link.due() <= now) {
          const Bytes datagram = way->link.leave();
          socket_.send(way->path, datagram, datagram.size());
        }
      }
    }
  }
  void enter(const Socket::Incoming& datagram, TimePoint now) {
    const bool from_server = datagram.path.remote == to_server_.path.remote;
    if (!from_server) to_client_.path = datagram.path;
    Direction& way = from_server ? to_client_ : to_server_;
    const std::size_t size = datagram.size + datagram.path.header_bytes();
    way.offered.bytes += size;
    ++way.offered.datagrams;
    way.link.enter({datagram.bytes.data(), datagram.bytes.data() + datagram.size}, size, now);
  }

  const Socket socket_{detail::platform::SocketAddress::parse("127.0.0.1", 0), true};
  const detail::platform::Event stop_;
  Direction to_client_;
  Direction to_server_;
  std::thread thread_;
};

}  // namespace tickferry::bench
