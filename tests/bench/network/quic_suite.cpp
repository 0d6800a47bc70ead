// A 20 Hz server on real sockets. Its players are in another process, so every thread of this one counts.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <random>
#include <thread>

#include "measure.hpp"
#include "network/link_relay.hpp"
#include "network/station.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "support/system.hpp"
#include "tickferry/detail/batch.hpp"

namespace tickferry::bench {
namespace {

constexpr std::chrono::nanoseconds server_tick = std::chrono::milliseconds{50};
constexpr std::size_t snapshot_bytes = 2400;
constexpr std::size_t input_bytes = 64;
constexpr std::size_t ample_rate = 100'000'000;  // so that no pacing timer comes between a tick's datagrams

/// Packets that do not compress, differ for each player and tick, and can be checked by their first bytes.
class StampedPackets {
 public:
  struct Stamp {
    std::uint32_t peer;  // as its sender numbers them
    std::uint32_t tick;
  };

  StampedPackets() {
    std::minstd_rand random{1};
    for (std::uint8_t& byte : noise_) byte = static_cast<std::uint8_t>(random() >> 8U);
  }

  /// Until the next call.
  ByteView make(Stamp stamp, std::size_t size) {
    std::memcpy(packet_.data(), &stamp, sizeof stamp);
    std::memcpy(&packet_[sizeof stamp], body_of(stamp), size - sizeof stamp);
    return {packet_.data(), size};
  }
  /// Nothing if it is damaged, or is for another peer than those before it from `peer`.
  std::optional<std::uint32_t> tick_of(std::size_t peer, ByteView packet, std::size_t size) {
    Stamp stamp{};
    if (packet.size() != size) return std::nullopt;
    std::memcpy(&stamp, packet.data(), sizeof stamp);
    if (peer >= known_as_.size()) known_as_.resize(peer + 1);
    if (!known_as_[peer]) known_as_[peer] = stamp.peer;
    const bool is_sound = known_as_[peer] == stamp.peer &&
                          std::memcmp(&packet[sizeof stamp], body_of(stamp), size - sizeof stamp) == 0;
    return is_sound ? std::optional{stamp.tick} : std::nullopt;
  }

 private:
  static constexpr std::size_t places = 100'003;

  [[nodiscard]] const std::uint8_t* body_of(Stamp stamp) const {
    return &noise_[((stamp.peer * snapshot_bytes) + (std::size_t{stamp.tick} * 7919)) % places];
  }

  Bytes noise_ = Bytes(places + snapshot_bytes);
  Bytes packet_ = Bytes(snapshot_bytes);
  std::vector<std::optional<std::uint32_t>> known_as_;
};

struct Match {
  std::string design;
  Reliability reliability;
  std::size_t players;
  std::uint32_t warm_up;  // ticks, and then those that count
  std::uint32_t ticks;
  Identity identity = Identity::generate();

  [[nodiscard]] bool counts(std::uint32_t tick) const { return tick >= warm_up && tick - warm_up < ticks; }
};

/// In memory that the two processes share.
struct Board {
  std::atomic<std::uint16_t> port{0};
  std::atomic<bool> playing{false};
  std::atomic<std::uint64_t> snapshots{0};  // that have arrived, of those that count
  // Of the first player so far.
  std::atomic<std::uint64_t> bytes_sent{0};
  std::atomic<std::uint64_t> datagrams_sent{0};
  std::atomic<std::uint64_t> datagrams_received{0};
};

/// Players keep their own time, so their inputs are spread over the server's tick.
[[noreturn]] void be_the_players(const Match& match, Board& board) {
  StampedPackets packets;
  bool damaged = false;
  const auto hear = [&](std::size_t player, std::uint8_t /*channel*/, ByteView packet) {
    const auto tick = packets.tick_of(player, packet, snapshot_bytes);
    damaged = damaged || !tick;
    if (tick && match.counts(*tick)) ++board.snapshots;
  };
  const auto players = make_station(match.design, {match.identity, hear, 1, ample_rate});
  if (!test::eventually([&] { return board.port != 0; })) throw std::runtime_error{"there is no server"};
  const LinkRelay counter{board.port, {}};
  for (std::size_t player = 0; player < match.players; ++player) {
    players->connect(player == 0 ? counter.port() : board.port.load());
    players->send(player, bytes_of("login"), {});
    players->flush();
    players->drain();
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  if (!test::eventually([&] { return players->drain(), players->flush(), board.playing.load(); }))
    throw std::runtime_error{"the game has not begun"};

  constexpr std::size_t slices = 200;
  auto next = std::chrono::steady_clock::now();
  for (std::uint32_t tick = 0;; ++tick) {
    for (std::size_t slice = 0; slice < slices; ++slice) {
      std::this_thread::sleep_until(next += server_tick / static_cast<int>(slices));
      players->drain();
      if (damaged) throw std::runtime_error{"a snapshot was damaged"};
      for (std::size_t player = slice; player < match.players; player += slices) {
        players->send(player, packets.make({static_cast<std::uint32_t>(player), tick}, input_bytes),
                      {.reliability = match.reliability});
      }
      players->flush();
      board.bytes_sent = counter.by_server().bytes.load();
      board.datagrams_sent = counter.by_server().datagrams.load();
      board.datagrams_received = counter.by_client().datagrams.load();
    }
  }
}

/// It must be made while this process has one thread.
class PlayersProcess {
 public:
  explicit PlayersProcess(const Match& match) {
    void* const memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    board_ = new (memory) Board;
    id_ = fork();
    if (id_ < 0) throw std::runtime_error{"cannot start the players' process"};
    if (id_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      be_the_players(match, *board_);
    } catch (const std::exception& error) {
      std::cerr << "tickferry-bench: the players of " << match.design << ": " << error.what() << '\n';
    }
    _exit(1);
  }
  PlayersProcess(const PlayersProcess&) = delete;
  PlayersProcess& operator=(const PlayersProcess&) = delete;
  ~PlayersProcess() {
    stop();
    munmap(board_, sizeof(Board));
  }

  [[nodiscard]] Board& board() const { return *board_; }
  /// Throws if it has ended.
  void check() {
    if (waitpid(id_, nullptr, WNOHANG) == 0) return;
    id_ = 0;
    throw std::runtime_error{"the players have failed"};
  }
  void stop() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(std::exchange(id_, 0), nullptr, 0);
  }

 private:
  Board* board_;
  pid_t id_;
};

/// By their names, but for this one, which is `game`.
std::map<std::string, double> cpu_us_of_threads() {
  std::map<std::string, double> threads;
  for (const std::uint64_t id : test::thread_ids()) {
    std::string name = "game";
    if (id != static_cast<std::uint64_t>(gettid()))
      std::getline(std::ifstream{"/proc/self/task/" + std::to_string(id) + "/comm"}, name);
    // Linux's name for that thread's clock. The C library makes it only from a pthread_t.
    threads[name] += microseconds_on(static_cast<clockid_t>((~id << 3U) | 6U));
  }
  return threads;
}

class MatchServer {
 public:
  MatchServer(const Match& match, std::size_t loops)
      : match_{match},
        players_{match},
        server_{make_station(match.design, {match.identity,
                                            [this](std::size_t player, std::uint8_t, ByteView packet) {
                                              hear(player, packet);
                                            },
                                            loops, ample_rate})} {
    board_.port = server_->listen();
    if (!test::eventually([&] { return players_.check(), drain(), joined_ == match.players; }))
      throw std::runtime_error{"the players have not joined"};
  }
  MatchServer(const MatchServer&) = delete;
  MatchServer& operator=(const MatchServer&) = delete;
  ~MatchServer() { players_.stop(); }  // before they see the server go

  std::map<std::string, double> play() {
    board_.playing = true;
    next_tick_ = std::chrono::steady_clock::now();
    while (tick_ < match_.warm_up) play_tick();
    const std::map<std::string, double> before = read_meters();
    Samples game_us;
    while (match_.counts(tick_)) game_us.add(play_tick());
    std::map<std::string, double> figures = read_meters();
    for (auto& [name, value] : figures)
      value = (value - (before.contains(name) ? before.at(name) : 0)) / match_.ticks;
    figures["game_us_per_tick"] = game_us.median();
    figures["cpu_us_per_player_tick"] = figures["cpu_us_per_tick"] / static_cast<double>(match_.players);
    figures["arrived_share"] = wait_for_the_rest();
    return figures;
  }

 private:
  std::map<std::string, double> read_meters() const {
    std::map<std::string, double> meters{
        {"cpu_us_per_tick", 0},
        {"wire_bytes", static_cast<double>(board_.bytes_sent)},
        {"datagrams_sent", static_cast<double>(board_.datagrams_sent)},
        {"datagrams_received", static_cast<double>(board_.datagrams_received)}};
    for (const auto& [name, used] : cpu_us_of_threads())
      meters["cpu_us_per_tick"] += meters["thread_us_per_tick." + name] = used;
    return meters;
  }

  /// Returns the game thread's time in it.
  double play_tick() {
    const double began = thread_cpu_us();
    drain();
    for (std::uint32_t player = 0; player < match_.players; ++player)
      server_->send(player, packets_.make({player, tick_}, snapshot_bytes),
                    {.reliability = match_.reliability});
    server_->flush();
    const double took = thread_cpu_us() - began;
    ++tick_;
    std::this_thread::sleep_until(next_tick_ += server_tick);
    return took;
  }

  /// Returns the share that has arrived, in the worse direction. A design must not be cheap by dropping.
  double wait_for_the_rest() {
    const auto share = [this] {
      players_.check();
      drain();
      return static_cast<double>(std::min(board_.snapshots.load(), inputs_)) /
             static_cast<double>(match_.players * match_.ticks);
    };
    const double least = detail::may_be_lost(match_.reliability) ? 0.9 : 1;
    const double patience = wall_us() + 0.5e6;
    if (!test::eventually([&] { return share() == 1 || (share() >= least && wall_us() > patience); }))
      throw std::runtime_error{match_.design + ": only a share of " + std::to_string(share()) +
                               " has arrived"};
    return share();
  }

  void hear(std::size_t player, ByteView packet) {
    if (!board_.playing) return void(++joined_);
    const auto tick = packets_.tick_of(player, packet, input_bytes);
    damaged_ = damaged_ || !tick;
    if (tick && match_.counts(*tick)) ++inputs_;
  }
  void drain() {
    server_->drain();
    if (damaged_) throw std::runtime_error{"an input was damaged"};
  }

  const Match& match_;
  PlayersProcess players_;
  Board& board_ = players_.board();
  StampedPackets packets_;
  std::size_t joined_ = 0;
  std::uint64_t inputs_ = 0;
  bool damaged_ = false;
  std::uint32_t tick_ = 0;
  std::chrono::steady_clock::time_point next_tick_;
  const std::unique_ptr<Station> server_;
};

// The designs take turns, so that a slow spell of the machine does not fall on one alone.
Results run_matches(const Workload& workload, Reliability reliability) {
  const auto ticks = static_cast<std::uint32_t>(workload.ticks);
  const int rounds = ticks < 50 ? 1 : 3;
  std::map<std::string, std::map<std::string, Samples>> runs;
  for (int round = 0; round < rounds; ++round) {
    for (const std::string& design :
         chosen_designs(workload, built_of({"tickferry", "tickferry_enet", "gns"}))) {
      const Match match{design, reliability, workload.connections, 1 + (ticks / 5), ticks};
      for (const auto& [figure, value] : MatchServer{match, workload.loops}.play())
        runs[design][figure].add(value);
    }
  }
  Results results;
  for (const auto& [design, figures] : runs) {
    for (const auto& [figure, values] : figures) results[design][figure] = values.median();
  }
  return results;
}

}  // namespace

Results run_quic(const Workload& workload) { return run_matches(workload, Reliability::unreliable); }
Results run_quic_reliable(const Workload& workload) {
  return run_matches(workload, Reliability::reliable_ordered);
}

}  // namespace tickferry::bench
