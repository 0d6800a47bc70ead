// Players over ENet or QUIC, through links that lose, delay, repeat and reorder, with churn, freezes and a
// noisy neighbour. One thread plays both sides, so it knows what must arrive.
#include <algorithm>
#include <charconv>
#include <iostream>
#include <list>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "soak/stream.hpp"
#include "support/relay.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::soak {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;
using Kind = Stream::Kind;

constexpr std::uint32_t window = 4000;  // packets in flight, so that a slow machine meets no limit
constexpr auto patience = 2min;

enum class Fate : std::uint8_t { kicked, leaves, drops, stays };

struct End {
  explicit End(std::uint64_t seed) : out{seed} {}

  Connection connection;
  Stream out;
  bool playing = false;
  std::optional<CloseReason> reason;
};

struct Player {
  explicit Player(std::uint64_t seed) : server{seed}, client{seed / 2} {}

  End server;
  End client;
  std::string hello;
  Key key{};
  Fate fate = Fate::stays;
  std::uint64_t last_tick = 0;
  bool noisy = false;
  bool ending = false;
};

struct Damage {
  std::atomic<std::uint64_t> datagrams{0};
  std::atomic<std::uint64_t> lost{0};
  std::atomic<std::uint64_t> repeated{0};
  std::atomic<bool> cut{false};
};

test::Relay::Policy bad_network(std::uint64_t seed, Damage& damage) {
  return [random = std::mt19937_64{seed}, &damage](std::string_view /*datagram*/) mutable {
    if (damage.cut) return test::Relay::Delays{};
    const std::uint64_t luck = random() % 100;
    ++damage.datagrams;
    damage.lost += luck < 2 ? 1 : 0;
    damage.repeated += luck == 99 ? 1 : 0;
    test::Relay::Delays delays(luck < 2 ? 0 : luck == 99 ? 2 : 1);
    for (auto& delay : delays) delay = std::chrono::microseconds{1000 + random() % 9000};
    return delays;
  };
}

/// A relay knows its client by one port, so a client that changes its address brings a bad link of its own.
LinkSimulation roaming(std::uint64_t seed) {
  return {.loss = 0.02,
          .delay = 1ms,
          .jitter = 9ms,
          .reorder = true,
          .new_address_every = std::chrono::milliseconds{200 + (seed % 800)},
          .seed = static_cast<std::uint32_t>(seed)};
}

Config config_with(bool async) {
  Config config;
  config.network = {.async = async, .threads = 2};
  config.codec.format = Format::native;
  config.limits.packet_rate = config.limits.byte_rate = 0;  // it plays as fast as the machine can
  config.limits.handshake_timeout = config.limits.close_timeout = patience;
  config.limits.receive_frames = 100'000;
  config.inspector.watchdog = Duration::zero();
  return config;
}

class Soak {
 public:
  Soak(bool over_quic, std::uint64_t seed) : over_quic_{over_quic}, random_{seed} {
    ListenOptions listening{.timeout = patience};
    if (over_quic) {
      dialling_.server_key = listening.identity.emplace(Identity::generate()).public_key();
    } else {
      dialling_.cipher = listening.cipher = server_.config().codec.effective_cipher();
    }
    ports_.push_back(game_.listen(url_at(0), listening).port());
    while (relays_.size() < 3)
      ports_.push_back(relays_.emplace_back(ports_[0], bad_network(random_(), damage_)).port());
    game_.on_packet([this](const Connection& from, Packet packet) { serve(from, packet.bytes()); });
    game_.on_close([this](const Connection& gone, const CloseReason& why) {
      note_close(by_server_, &Player::server, gone, why);
    });
    clients_.on_packet(
        [this](const Connection& from, Packet packet) { hear(*by_client_.at(from.id()), packet.bytes()); });
    clients_.on_close([this](const Connection& gone, const CloseReason& why) {
      note_close(by_client_, &Player::client, gone, why);
    });
    join().noisy = true;
  }

  void run(std::uint64_t packets) {
    population_ =
        std::clamp<std::uint64_t>(packets / 20'000, 10, 60);  // a short run stays short with sanitizers
    play_until([&] { return checked_ >= packets && departed_ >= 3 && freezes_ != 0; });
    churning_ = false;
    play_until([&] {
      return std::all_of(players_.begin(), players_.end(),
                         [](const Player& each) { return each.client.playing && !each.ending; });
    });
    shut_down();
    std::cout << checked_ << " packets checked in " << (SteadyClock::now() - began_) / 1s << " s, with "
              << joined_ << " players and " << freezes_ << " freezes; of " << damage_.datagrams
              << " relayed datagrams, " << damage_.lost << " were lost and " << damage_.repeated
              << " repeated\n";
    if (over_quic_)
      std::cout << roamers_ << " of the players kept changing their address, and used no relay\n";
  }

 private:
  using Players = std::map<ConnectionId, Player*>;

  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  [[nodiscard]] std::string url_at(std::uint16_t port) const {
    return (over_quic_ ? "quic://127.0.0.1:" : "enet://127.0.0.1:") + std::to_string(port);
  }

  void play_until(const std::function<bool()>& done) {
    auto give_up = SteadyClock::now() + patience;
    for (std::uint64_t progress = departed_; !done(); tick()) {
      if (std::exchange(progress, departed_) != departed_) give_up = SteadyClock::now() + patience;
      require(SteadyClock::now() < give_up, "the players have stopped coming and going");
    }
  }

  /// In a freeze the server neither drains nor flushes, and its clients play on.
  void tick() {
    const auto next = SteadyClock::now() + 4ms;
    constexpr std::uint64_t cycle = 500;
    const std::uint64_t phase = ++tick_ % cycle;
    const bool frozen = phase >= 100 && phase < 175;
    freezes_ += phase == 175 ? 1 : 0;
    while (churning_ && players_.size() < population_) join().fate = static_cast<Fate>(below(3));
    for (Player& player : players_) play(player, frozen);
    if (!frozen) {
      game_.drain(4ms);
      game_.flush();
    }
    clients_.flush();
    clients_.drain(forever);
    require(fault_.empty(), fault_);
    departed_ += players_.remove_if(
        [](const Player& each) { return each.server.reason && each.client.reason && judge(each); });
    std::this_thread::sleep_until(next);
  }

  Player& join() {
    Player& player = players_.emplace_back(random_());
    player.hello = "hello " + std::to_string(++joined_);
    player.last_tick = tick_ + 20 + below(600);
    for (std::uint8_t& byte : player.key) byte = static_cast<std::uint8_t>(random_());
    const bool roams = over_quic_ && joined_ % 4 == 0;
    roamers_ += roams ? 1 : 0;
    ConnectOptions options = dialling_;
    if (roams) options.simulate = roaming(random_());
    const std::uint16_t port = ports_[roams ? 0 : 1 + (joined_ % relays_.size())];
    player.client.connection = clients_.connect(url_at(port), options);
    player.client.connection.send(bytes_of(player.hello));
    by_client_[player.client.connection.id()] = &player;
    return player;
  }

  void play(Player& player, bool frozen) {
    if (player.ending) return;
    if (player.server.playing && !frozen)
      talk(player.server, below(120), below(2) == 0 ? Kind::snapshot : Kind::hint);
    if (!player.client.playing) return;
    talk(player.client, player.noisy ? 400 : below(30), Kind::snapshot);
    if (!churning_ || player.fate == Fate::stays || tick_ < player.last_tick || frozen) return;
    player.ending = true;
    if (player.fate == Fate::drops) return player.client.connection.abort();
    (player.fate == Fate::kicked ? player.server : player.client).connection.close();
  }

  static void talk(End& end, std::uint64_t events, Kind unreliable) {
    if (end.out.outstanding() >= window) return;
    end.out.send(end.connection, unreliable);
    for (; events != 0; --events) end.out.send(end.connection, Kind::event);
  }

  void begin_playing(End& end, const Player& player) const {
    end.playing = true;
    if (over_quic_) return;  // which is compressed and encrypted from the start
    end.connection.enable_compression();
    end.connection.enable_encryption(player.key);
    end.connection.activate();
  }

  void serve(const Connection& from, ByteView packet) {
    if (const auto known = by_server_.find(from.id()); known != by_server_.end()) {
      if (known->second->noisy) {
        for (const auto done = SteadyClock::now() + 10us; SteadyClock::now() < done;) {
        }
      }
      return check(known->second->client.out, packet);
    }
    const auto player = std::find_if(players_.begin(), players_.end(),
                                     [&](const Player& each) { return each.hello == text_of(packet); });
    require(player != players_.end() && !player->server.playing, "a hello is garbled or repeated");
    by_server_[from.id()] = &*player;
    player->server.connection = from;
    from.send(bytes_of("welcome"));
    begin_playing(player->server, *player);
  }

  void hear(Player& player, ByteView packet) {
    // A QUIC datagram does not wait for a stream.
    if (player.client.playing || (over_quic_ && Stream::is_unreliable(packet)))
      return check(player.server.out, packet);
    require(text_of(packet) == "welcome", "a packet overtook the welcome");
    begin_playing(player.client, player);
  }

  void check(Stream& stream, ByteView packet) {
    if (const char* wrong = stream.hear(packet)) fault_ = wrong;
    ++checked_;
  }

  /// After abort(), ENet gives up a goodbye that a bad link or a slow machine holds up, and says so.
  static bool is_late_abort(const Player& player, const CloseReason& why) {
    return player.fate == Fate::drops && why.cause == Cause::transport_error &&
           why.detail.ends_with("dropped the connection: local_close");
  }

  // What a handler throws comes back here too, as handler_error.
  void note_close(Players& players, End Player::*side, const Connection& gone, const CloseReason& why) {
    const auto entry = players.extract(gone.id());
    if (entry) (entry.mapped()->*side).reason = why;
    if (!entry || (why.is_fault() && !is_late_abort(*entry.mapped(), why)) || !entry.mapped()->ending)
      fault_ = std::string{side == &Player::server ? "the server's" : "a client's"} +
               " end closed unasked, as " + std::string{to_string(why.cause)} + " " + why.detail;
  }

  static bool judge(const Player& player) {
    const End& closer = player.fate == Fate::kicked ? player.server : player.client;
    const End& other = player.fate == Fate::kicked ? player.client : player.server;
    require(closer.reason->cause == Cause::local_close &&
                (other.reason->cause == Cause::remote_close || is_late_abort(player, *other.reason)),
            "a close has the wrong cause");
    require(player.fate == Fate::drops || closer.out.outstanding() == 0, "a graceful close lost packets");
    return true;
  }

  /// The relays are cut at once afterwards, so only what the shutdown delivered can arrive through them.
  void shut_down() {
    for (Player& player : players_) player.ending = true, talk(player.server, 1000, Kind::snapshot);
    const ShutdownReport report = server_.shutdown(patience);
    require(report.complete, "the shutdown left " + std::to_string(report.unsent_bytes) + " bytes");
    damage_.cut = true;
    const auto has_all = [](const Player& player) { return player.server.out.outstanding() == 0; };
    clients_.on_close({});
    for (const auto give_up = SteadyClock::now() + patience;
         !std::all_of(players_.begin(), players_.end(), has_all);) {
      require(SteadyClock::now() < give_up, "a complete shutdown lost packets");
      clients_.drain(forever);
    }
    require(fault_.empty(), fault_);
    damage_.cut = false;
    for (const Player& player : players_) player.client.connection.abort();
  }

  const SteadyClock::time_point began_ = SteadyClock::now();
  const bool over_quic_;
  ConnectOptions dialling_{.timeout = patience};
  std::mt19937_64 random_;
  Damage damage_;
  std::list<test::Relay> relays_;
  std::vector<std::uint16_t> ports_;  // the server's, and then each relay's
  Runtime server_{config_with(true)};
  Runtime client_runtime_{config_with(false)};
  Endpoint& game_ = server_.endpoint();
  Endpoint& clients_ = client_runtime_.endpoint();

  std::list<Player> players_;
  Players by_server_;
  Players by_client_;
  std::string fault_;
  bool churning_ = true;
  std::uint64_t population_ = 0;
  std::uint64_t tick_ = 0;
  std::uint64_t joined_ = 0;
  std::uint64_t roamers_ = 0;
  std::uint64_t departed_ = 0;
  std::uint64_t freezes_ = 0;
  std::uint64_t checked_ = 0;
};

bool read_number(std::string_view text, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace
}  // namespace tickferry::soak

int main(int argc, char** argv) {
  using namespace tickferry::soak;
  std::uint64_t packets = 200'000;
  std::uint64_t seed = 1;
  std::vector<std::string_view> words{argv + 1, argv + argc};
  const bool over_quic = std::erase(words, "--quic") != 0;
  if (words.size() > 2 || (!words.empty() && !read_number(words[0], packets)) ||
      (words.size() > 1 && !read_number(words[1], seed))) {
    std::cerr << "usage: tickferry-soak [--quic] [PACKETS [SEED]], each a whole number in digits\n";
    return 2;
  }
  try {
    Soak{over_quic, seed}.run(packets);
  } catch (const std::exception& error) {
    std::cerr << "tickferry-soak: with seed " << seed << ", " << error.what() << '\n';
    return 1;
  }
}
