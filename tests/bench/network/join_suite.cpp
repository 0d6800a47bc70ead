// What the game thread pays for players that all join at once. Their clients are in another runtime.
#include <thread>

#include "measure.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::bench {
namespace {

struct JoinCost {
  Samples open;   // the calls of open() alone
  Samples total;  // and all else, until every player is active and its first packet is delivered
  Samples wall;
};

class Joins {
 public:
  explicit Joins(const Workload& workload)
      : count_{workload.connections},
        config_{.network = {.threads = workload.loops},
                .codec = {.format = Format::native, .cipher = Cipher::none}} {
    game_.on_packet([this](const Connection& /*from*/, Packet /*packet*/) { ++heard_; });
    game_.on_close([this](const Connection& /*gone*/, const CloseReason& /*reason*/) { ++closed_; });
  }

  void round(bool secure, JoinCost& cost) {
    const auto dialled = std::chrono::steady_clock::now();
    std::vector<std::unique_ptr<Transport>> transports = dial(secure);
    std::vector<Connection> players;
    players.reserve(count_);
    heard_ = closed_ = 0;
    // Secure clients take longer to dial, so without this only their round would begin with cold caches.
    std::this_thread::sleep_until(dialled + std::chrono::microseconds{250} * static_cast<int>(count_));

    const double began = wall_us();
    const double opening = time([&] {
      for (auto& transport : transports)
        players.push_back(game_.open(std::move(transport), {.identity = secure ? identity_ : std::nullopt}));
    });
    double total = opening + time([&] {
                     for (std::size_t index = 0; index < count_ && !secure; ++index)
                       players[index].activate();
                   });
    for (; heard_ < count_; std::this_thread::sleep_for(std::chrono::milliseconds{16})) {
      total += time([&] { game_.drain(forever), game_.flush(); });
      if (closed_ != 0 || wall_us() > began + 60e6) throw std::runtime_error{"a player did not join"};
    }
    cost.open.add(opening / static_cast<double>(count_));
    cost.total.add(total / static_cast<double>(count_));
    cost.wall.add((wall_us() - began) / 1e3);

    for (const Connection& player : players) player.abort();
    wait_until([&] { return closed_ == count_ && clients_.snapshot().connections.empty(); });
  }

 private:
  template <class Work>
  static double time(const Work& work) {
    const double began = thread_cpu_us();
    work();
    return thread_cpu_us() - began;
  }

  void wait_until(const std::function<bool()>& condition) {
    if (!test::eventually(
            [&] { return game_.drain(forever), clients_.endpoint().drain(forever), condition(); }))
      throw std::runtime_error{"the players did not come or go within a minute"};
  }

  /// Each client has sent its first frame when this returns.
  std::vector<std::unique_ptr<Transport>> dial(bool secure) {
    std::vector<std::unique_ptr<Transport>> transports;
    while (transports.size() < count_) {
      auto [server_end, client_end] = make_memory_pair();
      const Connection client = clients_.endpoint().open(
          std::move(client_end), {.side = Side::client, .server_key = secure ? server_key_ : std::nullopt});
      client.activate();
      client.send(bytes_of("player " + std::to_string(transports.size())));
      transports.push_back(std::move(server_end));
    }
    clients_.endpoint().flush();
    wait_until([&] { return clients_.snapshot().connections.back().out.wire_bytes != 0; });
    return transports;
  }

  const std::size_t count_;
  const Config config_;
  const std::optional<Identity> identity_ = Identity::generate();
  const std::optional<PublicKey> server_key_ = identity_->public_key();
  std::size_t heard_ = 0;
  std::size_t closed_ = 0;
  Runtime clients_{config_};
  Runtime server_{config_};
  Endpoint& game_ = server_.endpoint();
};

}  // namespace

Results run_join(const Workload& workload) {
  Joins joins{workload};
  std::map<std::string, JoinCost> costs;
  for (std::size_t round = 0; round < workload.ticks; ++round) {
    for (const std::string& design : chosen_designs(workload, {"tickferry", "plain"}))
      joins.round(design == "tickferry", costs[design]);
  }
  Results results;
  for (const auto& [design, cost] : costs) {
    results[design] = {{"open_us", cost.open.median()},
                       {"game_us_per_join", cost.total.median()},
                       {"all_joined_ms", cost.wall.median()}};
  }
  return results;
}

}  // namespace tickferry::bench
