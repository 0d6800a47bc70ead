#pragma once
#include <algorithm>
#include <memory>
#include <utility>

#include "net/quic/bad_link.hpp"
#include "net/quic/peer.hpp"

namespace tickferry::detail::quic {

struct Datagram {
  Path path;
  Buffer bytes;
  TimePoint time;
};

/// A link's way to its socket and back, through a simulated bad link if it has one. Its link's lock.
class Line {
 public:
  /// `number` sets its losses apart from those of others with the same seed.
  Line(const LinkSimulation& simulation, std::uint32_t number) {
    if (simulation != LinkSimulation{})
      bad_ = std::make_unique<Both>(Both{{simulation, 2 * number}, {simulation, (2 * number) + 1}});
  }

  void send(const Path& path, ByteView datagrams, std::size_t each, TimePoint now) {
    sent_bytes += datagrams.size() + ((datagrams.size() + each - 1) / each * path.header_bytes());
    if (!bad_ && socket) return socket->send(path, datagrams, each);
    while (bad_ && !datagrams.empty()) {
      const ByteView one = datagrams.first(std::min(each, datagrams.size()));
      bad_->out.enter({path, Buffer{one}, now}, one.size() + path.header_bytes(), now);
      datagrams = datagrams.subspan(one.size());
    }
  }
  /// Gives the peer what has come, or will come, by `now`.
  void receive(std::vector<Datagram>& come, Peer& peer, TimePoint now) {
    for (Datagram& datagram : come) {
      const std::size_t size = datagram.bytes.size() + datagram.path.header_bytes();
      const TimePoint time = datagram.time;
      bad_ ? bad_->in.enter(std::move(datagram), size, time)
           : peer.receive(datagram.path, datagram.bytes.view(), time);
    }
    while (bad_ && bad_->in.due() <= now) {
      const TimePoint due = bad_->in.due();
      const Datagram datagram = bad_->in.leave();
      peer.receive(datagram.path, datagram.bytes.view(), due);
    }
  }
  /// Lets out what is due. Returns when the next is, in either direction.
  TimePoint advance(TimePoint now) {
    if (!bad_) return never;
    while (bad_->out.due() <= now) {
      const Datagram datagram = bad_->out.leave();
      if (socket) socket->send(datagram.path, datagram.bytes.view(), datagram.bytes.size());
    }
    return std::min(bad_->in.due(), bad_->out.due());
  }
  [[nodiscard]] bool is_sending() const noexcept { return bad_ && bad_->out.due() != never; }

  std::shared_ptr<platform::UdpSocket> socket;
  std::uint64_t sent_bytes = 0;

 private:
  struct Both {
    BadLink<Datagram> in;
    BadLink<Datagram> out;
  };

  std::unique_ptr<Both> bad_;
};

}  // namespace tickferry::detail::quic
