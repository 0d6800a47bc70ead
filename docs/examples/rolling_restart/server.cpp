// A server that can hand its players to its successor. It counts each player's numbered packets, and answers
// each with its own name and the count. Usage: restart_server NAME, in the folder that run.sh prepares.
//
// It prints its URL, and then takes commands from its input:
//   hand_over URL NAME   sends each player to that server, also those who come later
//   stop                 stops accepting, and exits once the last player has gone
#include <future>
#include <iostream>
#include <map>
#include <thread>
#include <tickferry/runtime.hpp>
#include <tickferry/token.hpp>
#include <utility>

#include "records.hpp"

namespace {

using namespace std::chrono_literals;

constexpr auto patience = 1min;  // generous, because all three processes share one machine

struct HandOver {
  using Reply = void;
  std::string url;
  std::string audience;
};

class Server {
 public:
  Server(tickferry::Endpoint& game, std::string name) : name_{std::move(name)} {
    game.on_open([this](const tickferry::Connection& connection) {
      connection.hold_input();  // until the server before this one has checked the record in
      players_[connection.id()] = {connection};
    });
    game.on_packet([this](const tickferry::Connection& from, tickferry::Packet packet) {
      const std::string count = std::to_string(++players_.at(from.id()).count.value());
      if (tickferry::text_of(packet.bytes()) != count) return from.abort("a packet was lost or repeated");
      from.send(tickferry::bytes_of(name_ + ' ' + count));  // after redirect(), this gives `closed`
    });
    // Packets still arrive after redirect(), so only now is the player's state final.
    game.on_close([this](const tickferry::Connection& gone, const tickferry::CloseReason& /*reason*/) {
      const Player player = players_.extract(gone.id()).mapped();
      if (player.count) records::check_in(gone.claims().subject, *player.count);
    });
    game.site().handle<HandOver>([this](const HandOver& order) { successor_ = order; });
  }

  void tick() {
    for (auto& [id, player] : players_) {
      const std::string& subject = player.connection.claims().subject;
      if (!player.count) {
        player.count = records::check_out(subject);
        if (!player.count) continue;
        player.connection.resume_input();
      }
      if (successor_ && !std::exchange(player.handed_over, true)) {
        player.connection.redirect(successor_->url,
                                   key_.issue({.subject = subject, .audience = successor_->audience}));
      }
    }
  }

  [[nodiscard]] bool is_empty() const { return players_.empty(); }

 private:
  struct Player {
    tickferry::Connection connection;
    std::optional<std::uint64_t> count{};
    bool handed_over = false;
  };

  std::string name_;
  tickferry::TokenKey key_ = tickferry::TokenKey::load("token.key");
  std::map<tickferry::ConnectionId, Player> players_;
  std::optional<HandOver> successor_;
};

void read_commands(tickferry::DrainSite& site, const tickferry::Listener& door) {
  for (std::string command; std::cin >> command && command != "stop";) {
    HandOver order;
    if (command != "hand_over" || !(std::cin >> order.url >> order.audience) ||
        !site.request(order, patience).wait())
      std::cerr << "that was not done; the commands are `hand_over URL NAME` and `stop`\n";
  }
  door.stop_accepting();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: restart_server NAME\n";
    return 2;
  }
  tickferry::Runtime runtime{{.limits = {.close_timeout = patience}}};
  tickferry::Endpoint& game = runtime.endpoint();
  Server server{game, argv[1]};
  // Every process has the same identity, and an audience of its own.
  const tickferry::Listener door =
      game.listen("quic://127.0.0.1:0", {.identity = tickferry::Identity::load("server.key"),
                                         .token_key_file = "token.key",
                                         .audience = argv[1]});
  std::cout << door.url() << std::endl;
  [[maybe_unused]] const auto console =
      std::async(std::launch::async, [&] { read_commands(game.site(), door); });

  for (bool done = false; !done; std::this_thread::sleep_for(10ms)) {
    // It is read before the drain, which opens those who had connected by then.
    const bool accepting = door.is_accepting();
    game.drain(tickferry::forever);
    server.tick();
    game.flush();
    done = !accepting && server.is_empty();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
