// Players over ENet on loopback. They run on the measuring thread, so every other thread is the server's.
#include <enet/enet.h>

#include <thread>

#include "field.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::bench {
namespace {

/// Calls `step` every millisecond until it returns true.
void poll_until(const char* what, const std::function<bool()>& step) {
  for (const double give_up = wall_us() + 60e6; !step();
       std::this_thread::sleep_for(std::chrono::milliseconds{1})) {
    if (wall_us() > give_up) throw std::runtime_error{std::string{what} + " took over a minute"};
  }
}

/// A socket of its own, with ENet's defaults.
class UdpPlayer {
 public:
  explicit UdpPlayer(std::uint16_t port) {
    ENetAddress address{};
    enet_address_set_host_ip(&address, "127.0.0.1");
    host_.reset(enet_host_create(&address, 1, 1, 0, 0));
    if (!host_) throw std::runtime_error{"cannot open a player's socket"};
    address.port = port;
    server_ = enet_host_connect(host_.get(), &address, 1, 0);
  }

  void send(ByteView frame) {
    enet_peer_send(server_, 0, enet_packet_create(frame.data(), frame.size(), ENET_PACKET_FLAG_RELIABLE));
    enet_host_flush(host_.get());
  }

  void receive(const std::function<void(ByteView)>& on_frame) {
    for (ENetEvent event{}; enet_host_service(host_.get(), &event, 0) > 0;) {
      if (event.type == ENET_EVENT_TYPE_DISCONNECT) throw std::runtime_error{"a player was dropped"};
      if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;
      const std::unique_ptr<ENetPacket, void (*)(ENetPacket*)> frame{event.packet, enet_packet_destroy};
      on_frame({frame->data, frame->dataLength});
    }
  }

 private:
  std::unique_ptr<ENetHost, void (*)(ENetHost*)> host_{nullptr, enet_host_destroy};
  ENetPeer* server_ = nullptr;
};

/// One design's socket, and its players.
struct UdpServer {
  std::unique_ptr<Transport> connect() {
    UdpPlayer& player = players.emplace_back(host.port());
    std::unique_ptr<Transport> transport;
    poll_until("connecting", [&] {
      player.receive({});
      return (transport = host.accept()) != nullptr;
    });
    return transport;
  }

  EnetHost host = EnetHost::listen("127.0.0.1", 0, {.drain_timeout = {}});
  std::deque<UdpPlayer> players;
};

void udp_tick(Entrant& entrant, UdpServer& server, const Tick& tick, bool counted) {
  Design& design = *entrant.design;
  const std::size_t count = server.players.size();
  design.consumer = {};
  const auto speak = [&] {
    for (std::size_t index = 0; index < count; ++index) {
      const Bytes input(100, static_cast<std::uint8_t>(index));
      server.players[index].send(entrant.clients[index].encode({{input}}));
    }
    entrant.come_to_rest();
    tick.touch();
  };
  std::vector<Packets> expected(tick.packets.begin(), tick.packets.end());
  const auto listen = [&] {
    bool done = true;
    for (std::size_t index = 0; index < count; ++index) {
      if (expected[index].empty()) continue;
      server.players[index].receive([&](ByteView frame) {
        design.wires[index].bytes += frame.size();
        entrant.clients[index].check(frame, expected[index]);
      });
      done = done && expected[index].empty();
    }
    if (design.consumer.packets < count) design.drain();
    return done && design.consumer.packets == count;
  };
  const auto game = [&] {
    design.drain();
    design.send(tick.sends);
    design.flush();
  };
  entrant.measure(counted, speak, game, [&] {
    poll_until("a tick", listen);
    std::this_thread::sleep_for(std::chrono::milliseconds{2});  // for the last acknowledgements
  });
}

}  // namespace

Results run_udp(const Workload& workload) {
  std::optional<Field> field;  // outlives the sockets, which feed it
  std::deque<UdpServer> servers;
  const auto connect = [&] {
    if (servers.empty() || servers.back().players.size() == workload.connections) servers.emplace_back();
    return servers.back().connect();
  };
  field.emplace(workload, std::initializer_list<const char*>{"asio", "asio_per_loop", "tickferry"},
                Shape{.connect = connect});
  std::map<std::string, UdpServer*> server_of;
  for (std::size_t index = 0; index < servers.size(); ++index)
    server_of[field->entrants[index].name] = &servers[index];
  return field->play(Sharing::nothing, [&](Entrant& entrant, const Tick& tick, bool counted) {
    udp_tick(entrant, *server_of.at(entrant.name), tick, counted);
  });
}

}  // namespace tickferry::bench
