// A server that links nothing of tickferry. Twice over, it loads each plugin, plays 50 connections, unloads
// the plugin in mid-play and goes on with the same connections. Usage: bedrock_host PLUGIN...
#include <pthread.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "bedrock_plugin/host/server.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"

namespace {

using namespace stand_in;
using namespace tickferry::test;

void check(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error{otherwise};
}

class Game {
 public:
  Game() { server.deflater = Deflater::libdeflate; }

  void connect(std::size_t count) {
    for (; count != 0; --count)
      server.accept(clients.emplace_back(count % 2 == 0 ? Link::raknet : Link::nethernet));
    expected_.resize(clients.size());
    play_until([](const Client& client, std::size_t) { return client.logged_in; });
  }

  /// Each client says something of its own in each tick, and now and then enough for several pieces.
  void talk(int ticks) {
    for (; ticks != 0; --ticks) {
      std::size_t number = 0;
      for (const Client& client : clients) {
        std::string packet = "\x09" + std::to_string(number);
        const std::size_t size = ++said_ % 97 == 0 ? 60'000 : said_ % 600;
        while (packet.size() < size) packet += std::to_string(random_ *= 48271);
        client.say({packet, "\x09 spam"});
        expected_[number].push_back(packet);
        if (server.plugin == nullptr) expected_[number].emplace_back("\x09 spam");
        ++number;
      }
      server.tick();
    }
    server.tick();  // RakNet's frames are read a tick after they came
  }

  void check_echoes() {
    play_until([&](const Client& client, std::size_t number) {
      return client.heard.size() >= expected_[number].size();
    });
    check(std::equal(clients.begin(), clients.end(), expected_.begin(),
                     [](const Client& client, const auto& expected) { return client.heard == expected; }),
          "a client heard the wrong packets");
  }

  Server server;
  std::list<Client> clients;

 private:
  template <class Condition>
  void play_until(Condition condition) {
    const bool reached = eventually([&] {
      server.tick();
      std::size_t number = 0;
      bool all = true;
      for (Client& client : clients) {
        client.listen();
        all = condition(client, number++) && all;
      }
      return all;
    });
    check(reached && server.players.size() == clients.size(), "a client was dropped, or is still waiting");
  }

  std::vector<std::vector<std::string>> expected_;
  std::size_t said_ = 0;
  std::uint32_t random_ = 1;
};

pthread_key_t first_free_thread_key() {
  pthread_key_t key{};
  check(pthread_key_create(&key, nullptr) == 0 && pthread_key_delete(key) == 0, "no thread key is left");
  return key;
}

CompressedNetworkPeer& compression_of(const End& player) {
  return static_cast<CompressedNetworkPeer&>(*player.connection.compressed_peer.lock());
}

void play_with_plugin(Game& game, const std::string& file) {
  const auto threads = thread_ids();
  {
    const Library library{file};
    check(Library::is_loaded(file),
          "the plugin is not among the mappings, so its absence would prove nothing");
    const std::unique_ptr<Plugin> plugin{library.function<Plugin*()>("plugin_create")()};
    game.server.plugin = plugin.get();
    game.connect(50);
    game.server.worker.wait();
    game.server.tick();
    for (End& player : game.server.players) compression_of(player).last_sender = std::thread::id{};
    game.talk(20);
    game.check_echoes();
    for (End& player : game.server.players) {
      check(player.out->writer.load() != std::this_thread::get_id(), "the game thread still sends");
      check(compression_of(player).last_sender.load() == std::thread::id{}, "the host still compresses");
      check(player.connection.peer->getNetworkStatus().frames_received == 3 + 20,
            "the network status is not the transport's");
    }
    game.talk(5);  // so that the workers are busy
    check(eventually([&] { return game.server.release_plugin(); }), "the plugin did not let go");
  }
  check(!Library::is_loaded(file), "the plugin is still mapped");
  check(eventually([&] { return thread_ids() == threads; }), "a thread was left behind");
}

}  // namespace

int main(int argc, char** argv) try {
  check(argc >= 2, "usage: bedrock_host PLUGIN...");
  for (int round = 0; round < 2 * (argc - 1); ++round) {
    Game game;
    const pthread_key_t key = first_free_thread_key();
    play_with_plugin(game, argv[1 + round / 2]);
    // A library that stays loaded may take one the first time.
    check(round % 2 == 0 || first_free_thread_key() == key, "each load uses up a thread key");
    game.connect(2);
    game.talk(20);
    game.check_echoes();
  }
  std::cout << "50 connections played through the plugin, and on without it\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
