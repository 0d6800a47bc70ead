// A 60 Hz server and its players over ENet, each through a relay that loses and delays datagrams.
#include <array>
#include <cstring>
#include <deque>
#include <random>
#include <thread>

#include "measure.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "support/relay.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::bench {
namespace {

constexpr std::chrono::nanoseconds lossy_tick{1'000'000'000 / 60};
constexpr std::chrono::microseconds one_way{25'000};
constexpr unsigned lost_percent = 5;
constexpr std::size_t snapshot_parts = 10;
constexpr std::size_t part_size = 1000;
constexpr std::size_t download_size = std::size_t{2} << 20U;

struct PartHeader {
  std::uint32_t part;
  std::uint32_t tick;
};

struct LossyPlayer {
  LossyPlayer(std::uint16_t port, unsigned seed)
      : relay{port,
              [random = std::minstd_rand{seed}](std::string_view /*datagram*/) mutable {
                return random() % 100 < lost_percent ? test::Relay::Delays{} : test::Relay::Delays{one_way};
              }},
        content{seed} {}

  /// Bytes that are its own, and do not compress.
  Bytes make(std::size_t size) {
    Bytes bytes(size);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(content() >> 8U);
    return bytes;
  }

  test::Relay relay;
  std::minstd_rand content;
  Connection server_end;
  Connection client_end;
  std::array<std::uint32_t, snapshot_parts> newest{};
  Bytes download;  // until it has arrived
  bool greeted = false;
};

class LossyGame {
 public:
  LossyGame(const std::string& design, const Workload& workload) : runtime_{config_for(design, workload)} {
    clients_.on_packet(
        [this](const Connection& from, Packet packet) { hear(*by_id_.at(from.id()), packet.bytes()); });
    for (Endpoint* side : {&server_, &clients_}) {
      side->on_close([this](const Connection& /*gone*/, const CloseReason& reason) {
        fault_ = "a player was dropped: " + reason.detail;
      });
    }
    while (players_.size() < workload.connections) join(design);
    wait_for("the greetings", [&] {
      return std::all_of(players_.begin(), players_.end(), [](const auto& each) { return each.greeted; });
    });
  }

  std::map<std::string, double> play(std::size_t ticks) {
    constexpr std::size_t warm_up = 10;
    Samples unused;
    Samples ages;
    Samples ages_in_download;
    for (LossyPlayer& player : players_) player.download = player.make(download_size);
    next_tick_ = std::chrono::steady_clock::now();
    while (tick_ < warm_up) play_tick(unused);
    counted_ = {tick_, static_cast<std::uint32_t>(tick_ + ticks)};
    while (tick_ < counted_.second) play_tick(ages);

    for (LossyPlayer& player : players_) player.server_end.send(player.download, {.channel = 1});
    std::size_t download_ticks = 0;
    const auto downloading = [](const LossyPlayer& player) { return !player.download.empty(); };
    for (; download_ticks < 4 * ticks && std::any_of(players_.begin(), players_.end(), downloading);
         ++download_ticks)
      play_tick(ages_in_download);

    double rtt_ms = 0;
    for (const LossyPlayer& player : players_)
      rtt_ms += std::chrono::duration<double, std::milli>{player.server_end.info().rtt}.count();
    return {{"age_ticks_p90", ages.percentile(0.9)},
            {"age_ticks_p90_with_download", ages_in_download.percentile(0.9)},
            {"arrived_share",
             static_cast<double>(arrived_) / static_cast<double>(ticks * snapshot_parts * players_.size())},
            {"download_ticks", static_cast<double>(download_ticks)},
            {"rtt_ms", rtt_ms / static_cast<double>(players_.size())}};
  }

 private:
  static Config config_for(const std::string& design, const Workload& workload) {
    Config config{.network = {.threads = workload.loops}, .codec = {.format = Format::native}};
    config.codec.cipher = design == "aes_gcm" ? Cipher::aes_gcm : Cipher::none;  // a secure one has its own
    config.sites["main"] = config.sites["clients"] = {};
    config.limits.close_timeout = {};
    config.log.level = LogLevel::error;
    return config;
  }

  void wait_for(const char* what, const std::function<bool()>& condition) {
    if (!test::eventually([&] { return drain(), server_.flush(), condition(); }))
      throw std::runtime_error{std::string{what} + " took over a minute"};
  }

  void join(const std::string& design) {
    LossyPlayer& player = players_.emplace_back(listener_.port(), static_cast<unsigned>(players_.size() + 1));
    ConnectionOptions client{.side = Side::client};
    ConnectionOptions server;
    if (design == "tickferry") {
      client.server_key = identity_.public_key();
      server.identity = identity_;
    }
    player.client_end = clients_.open(dialler_.connect("127.0.0.1", player.relay.port()), std::move(client));
    by_id_[player.client_end.id()] = &player;
    std::unique_ptr<Transport> transport;
    wait_for("connecting", [&] { return (transport = listener_.accept()) != nullptr; });
    player.server_end = server_.open(std::move(transport), std::move(server));
    for (const Connection& end : {player.server_end, player.client_end}) {
      end.enable_compression();
      if (design == "aes_gcm") end.enable_encryption({static_cast<std::uint8_t>(players_.size())});
      end.activate();
    }
    player.server_end.send(bytes_of("hello"));
  }

  void hear(LossyPlayer& player, ByteView packet) {
    if (packet.size() == download_size) {
      if (!std::equal(packet.begin(), packet.end(), player.download.begin(), player.download.end()))
        fault_ = "a download was damaged";
      player.download = Bytes{};
    } else if (packet.size() == part_size) {
      PartHeader header{};
      std::memcpy(&header, packet.data(), sizeof header);
      player.newest.at(header.part) = std::max(player.newest.at(header.part), header.tick);
      if (header.tick >= counted_.first && header.tick < counted_.second) ++arrived_;
    } else {
      player.greeted = true;
    }
  }

  void drain() {
    clients_.drain(forever);
    server_.drain(forever);
    if (!fault_.empty()) throw std::runtime_error{fault_};
  }

  // A part's age is read just before the server sends the next, when it is greatest.
  void play_tick(Samples& ages) {
    std::this_thread::sleep_until(next_tick_ += lossy_tick);
    drain();
    for (LossyPlayer& player : players_) {
      for (std::uint32_t part = 0; part < snapshot_parts; ++part) {
        if (!player.download.empty()) ages.add(tick_ - player.newest[part]);
        Bytes packet = player.make(part_size);
        const PartHeader header{part, tick_};
        std::memcpy(packet.data(), &header, sizeof header);
        player.server_end.send(packet, {.reliability = Reliability::unreliable});
      }
    }
    server_.flush();
    ++tick_;
  }

  const Identity identity_ = Identity::generate();
  std::deque<LossyPlayer> players_;
  EnetHost listener_ = EnetHost::listen("127.0.0.1", 0, {.drain_timeout = {}});
  EnetHost dialler_ = EnetHost::client("127.0.0.1", {.drain_timeout = {}});
  Runtime runtime_;
  Endpoint& server_ = runtime_.endpoint("main");
  Endpoint& clients_ = runtime_.endpoint("clients");
  std::map<ConnectionId, LossyPlayer*> by_id_;
  std::chrono::steady_clock::time_point next_tick_;
  std::uint32_t tick_ = 0;
  std::pair<std::uint32_t, std::uint32_t> counted_;  // the ticks before the download
  std::size_t arrived_ = 0;
  std::string fault_;
};

}  // namespace

Results run_lossy(const Workload& workload) {
  Results results;
  for (const std::string& design : chosen_designs(workload, {"tickferry", "plain", "aes_gcm"}))
    results[design] = LossyGame{design, workload}.play(workload.ticks);
  return results;
}

}  // namespace tickferry::bench
