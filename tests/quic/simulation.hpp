#pragma once
// Both ends of a real QUIC connection, with a simulated link between them, in simulated time.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

#include "net/quic/bad_link.hpp"
#include "net/quic/credentials.hpp"
#include "net/quic/peer.hpp"

namespace tickferry::test::quic {

using namespace std::chrono_literals;
namespace q = detail::quic;
using detail::never;
using detail::platform::SocketAddress;

class Simulation {
 public:
  /// With no bytes, it is another flow's, and `on_arrival` is its whole effect.
  struct Flying {
    q::Path path{};  // as its receiver sees it
    Bytes bytes{};
    std::function<void()> on_arrival{};
  };
  struct Frame {
    std::uint8_t channel;
    Bytes bytes;
  };

  /// What a Link does, without threads.
  struct End : q::Peer::Network {
    End(Simulation& its_world, Side its_side, const LinkSimulation& how)
        : world{its_world}, side{its_side}, way_out{how, static_cast<std::uint32_t>(its_side)} {}

    void transmit(const q::Path& path, ByteView datagrams, std::size_t each) override {
      ++system_calls;
      while (!datagrams.empty()) {
        const ByteView one = datagrams.first(std::min(each, datagrams.size()));
        datagrams = datagrams.subspan(one.size());
        offered += one.size() + 28;
        ++datagrams_sent;
        largest = std::max(largest, one.size());
        const bool to_server = side == Side::client;
        if (!to_server && path.remote != world.client_address) continue;
        const q::Path seen = to_server ? q::Path{path.remote, world.client_address} : world.client_path;
        if (!dark) way_out.enter({seen, {one.begin(), one.end()}}, one.size() + 28, world.now);
      }
    }
    void add_route(q::Route /*route*/) override {}
    void remove_route(q::Route /*route*/) override {}

    void send(ByteView frame, Reliability reliability, std::uint8_t channel = 0, std::uint64_t receipt = 0) {
      sender.add(frame, {channel, reliability, 1, receipt, 100ms}, world.now);
      due = world.now;
    }
    void take_turn() {
      std::size_t begin = 0;
      std::vector<std::uint64_t> receipts;
      for (const q::Inbound inbound = std::exchange(receiver.inbound, {});
           const auto& frame : inbound.frames) {
        const ByteView bytes = inbound.bytes.view().subspan(begin, frame.end - begin);
        begin = frame.end;
        on_frame ? on_frame(frame.channel, bytes)
                 : frames.push_back({frame.channel, {bytes.begin(), bytes.end()}});
        if (frame.receipt) receipts.push_back(*frame.receipt);
      }
      sender.add_receipts(receipts);
      peer->give_credit();
      due = peer->send(world.now);
      // As a hub's timers, which count whole milliseconds.
      if (due > world.now && due != never)
        due = world.now + std::chrono::ceil<std::chrono::milliseconds>(due - world.now);
      if (due > world.now && due != never) due = when_awake(due);
    }
    [[nodiscard]] TimePoint when_awake(TimePoint time) const {
      return gathers == 0ms ? time : time + ((gathers - (time.time_since_epoch() % gathers)) % gathers);
    }

    Simulation& world;
    const Side side;
    q::BadLink<Flying> way_out;
    q::Sender sender;
    q::Receiver receiver{side, {std::size_t{16} << 20U, "a test's limit"}};
    std::unique_ptr<q::Peer> peer;
    TimePoint due = never;
    bool dark = false;   // all that it sends is lost
    Duration gathers{};  // its reader wakes only so often
    std::size_t offered = 0;
    std::size_t datagrams_sent = 0;
    std::size_t system_calls = 0;
    std::size_t largest = 0;
    std::vector<Frame> frames;
    std::function<void(std::uint8_t, ByteView)> on_frame;
  };

  explicit Simulation(const LinkSimulation& how = {.delay = 25ms})
      : server{*this, Side::server, how}, client{*this, Side::client, how} {
    client.peer = std::make_unique<q::Peer>(
        client, client.sender, client.receiver,
        q::Peer::Setup{client_credentials_.new_session({.key = identity_.public_key()}), client_path, 30s},
        now);
    client.due = now;
    EXPECT_TRUE(run_until([&] { return client.peer->is_confirmed(); }));
  }

  void run_for(Duration span) {
    for (const TimePoint until = now + span; now < until;) step(until);
  }
  [[nodiscard]] bool run_until(const std::function<bool()>& condition, Duration patience = 60s) {
    for (const TimePoint until = now + patience; !condition() && now < until;) step(until);
    return condition();
  }
  void set_link(const LinkSimulation& how) { server.way_out.how = client.way_out.how = how; }

  TimePoint now{1h};
  SocketAddress client_address = SocketAddress::parse("127.0.0.2", 5000);  // as the server sees it
  const q::Path client_path{SocketAddress::any(false), SocketAddress::parse("127.0.0.1", 7777)};
  End server;
  End client;

 private:
  void step(TimePoint until) {
    now =
        std::max(now, std::min({until, server.due, client.due, server.way_out.due(), client.way_out.due()}));
    for (const auto& [from, to] : {std::pair{&client, &server}, std::pair{&server, &client}}) {
      while (from->way_out.due() <= now) arrive(from->way_out.leave(), *to);
      if (to->due <= now) to->take_turn();
    }
  }
  void arrive(const Flying& flying, End& to) {
    if (flying.on_arrival) return flying.on_arrival();
    if (q::Greeting greeting{}; !to.peer) {
      if (ngtcp2_accept(&greeting.header, flying.bytes.data(), flying.bytes.size()) != 0) return;
      greeting.first_id = greeting.header.dcid;
      to.peer = std::make_unique<q::Peer>(
          to, to.sender, to.receiver,
          q::Peer::Setup{server_credentials_.new_session(), flying.path, 30s, greeting}, now);
    }
    to.peer->receive(flying.path, flying.bytes, now);
    to.due = std::min(to.due, to.when_awake(now));
  }

  const Identity identity_ = Identity::generate();
  q::ServerCredentials server_credentials_{{.identity = identity_}, {}};
  q::ClientCredentials client_credentials_;
};

/// Bytes that begin with a number, and go on with its lowest byte.
inline Bytes numbered(std::uint64_t number, std::size_t size) {
  Bytes bytes(size, static_cast<std::uint8_t>(number));
  std::memcpy(bytes.data(), &number, sizeof number);
  return bytes;
}
inline std::uint64_t number_in(ByteView bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

}  // namespace tickferry::test::quic
