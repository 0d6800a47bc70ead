#pragma once
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "demo/protocol.hpp"
#include "tickferry/key_pair.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::cli {

/// The demo's game server. One game thread serves every site, each of which has a listener.
class Server {
 public:
  Server(const Plan& plan, const Config& config, std::uint16_t port);

  /// Welcomes each player whose key is ready.
  void admit();
  /// Tells the players to begin.
  void start();
  /// Stands for the game's own work of producing a tick's packets, which is not measured.
  void produce(std::uint64_t ticks) const noexcept;
  /// Drains every site, sends what is due in the first `ticks` ticks, and flushes.
  void tick(std::uint64_t ticks);
  /// The next drain calls `block` inside the handler `demo_stall`. Once only.
  Ticket<void> stall(std::function<void()> block);
  void close_all();

  /// One for each site. The first is the one that was asked for.
  [[nodiscard]] const std::vector<std::uint16_t>& ports() const noexcept { return ports_; }
  [[nodiscard]] const Runtime& runtime() const noexcept { return runtime_; }
  [[nodiscard]] std::size_t ready() const noexcept { return ready_; }
  [[nodiscard]] std::uint64_t sent() const noexcept;
  [[nodiscard]] std::uint64_t verified() const noexcept { return verified_; }
  /// The first one, or nothing.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

 private:
  struct Streams {
    Sender sender;
    Verifier verifier;
  };
  struct Player {
    Connection connection;
    Step expected = Step::hello;
    std::size_t number = 0;  // from its hello
    std::optional<Streams> streams{};
    Bytes salt{};
    std::future<Key> key{};  // from its login until its welcome
  };

  template <class Action>
  void guarded(const Connection& connection, const Action& action);
  void log_in(Player& player, ByteView packet);
  void welcome(Player& player);

  const Plan& plan_;
  Runtime runtime_;
  const KeyPair keys_ = KeyPair::generate();
  std::vector<Endpoint*> endpoints_;
  std::vector<std::uint16_t> ports_;
  std::unordered_map<ConnectionId, Player> players_;
  std::size_t ready_ = 0;
  std::uint64_t verified_ = 0;
  bool closing_ = false;
  std::string failure_;
};

}  // namespace tickferry::cli
