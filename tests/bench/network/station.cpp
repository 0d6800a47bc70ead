#include "network/station.hpp"

#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "tickferry/runtime.hpp"

#ifdef TICKFERRY_BENCH_GNS
#include "network/gns_station.hpp"
#endif

namespace tickferry::bench {
namespace {

/// The public API with default settings.
class OwnStation final : public Station {
 public:
  OwnStation(const std::string& scheme, Setup setup)
      : host_{scheme + "://127.0.0.1:"},
        setup_{std::move(setup)},
        runtime_{Config{.network = {.threads = setup_.loops}, .log = {.level = LogLevel::error}}} {
    game_.on_packet([this](const Connection& from, Packet packet) {
      setup_.on_packet(number_of(from), packet.channel(), packet.bytes());
    });
    game_.on_writable([this](const Connection& peer) { peers_[number_of(peer)].congested = false; });
    game_.on_close([this](const Connection&, const CloseReason& reason) {
      fault_ = "a connection has closed with " + std::string{to_string(reason.cause)} + ": " + reason.detail;
    });
  }
  OwnStation(const OwnStation&) = delete;
  OwnStation& operator=(const OwnStation&) = delete;
  ~OwnStation() override {
    for (const Peer& peer : peers_) peer.connection.abort();
  }

  std::uint16_t listen() override { return game_.listen(host_ + "0", {.identity = setup_.identity}).port(); }
  void connect(std::uint16_t port) override {
    number_of(game_.connect(host_ + std::to_string(port), {.server_key = setup_.identity.public_key()}));
  }
  void send(std::size_t peer, ByteView packet, SendOptions options) override {
    const SendResult result = peers_[peer].connection.send(packet, options);
    if (result == SendResult::queued) return;
    if (!is_queued(result) || options.channel != download_channel)
      throw std::runtime_error{"a send has ended with " + std::string{to_string(result)}};
    peers_[peer].congested = true;
  }
  bool wants_download(std::size_t peer) override { return !peers_[peer].congested; }
  void flush() override { game_.flush(); }
  void drain() override {
    game_.drain(forever);
    if (!fault_.empty()) throw std::runtime_error{fault_};
  }

 private:
  struct Peer {
    Connection connection;
    bool congested = false;
  };

  std::size_t number_of(const Connection& peer) {
    const auto [entry, is_new] = numbers_.try_emplace(peer.id(), peers_.size());
    if (is_new) peers_.push_back({peer});
    return entry->second;
  }

  const std::string host_;
  const Setup setup_;
  std::vector<Peer> peers_;
  std::unordered_map<ConnectionId, std::size_t> numbers_;
  std::string fault_;
  Runtime runtime_;
  Endpoint& game_ = runtime_.endpoint();
};

}  // namespace

std::vector<std::string> built_of(std::vector<std::string> designs) {
#ifndef TICKFERRY_BENCH_GNS
  std::erase_if(designs, [](const std::string& name) { return name.starts_with("gns"); });
#endif
  return designs;
}

std::unique_ptr<Station> make_station(const std::string& design, Station::Setup setup) {
#ifdef TICKFERRY_BENCH_GNS
  if (design.starts_with("gns")) return std::make_unique<GnsStation>(std::move(setup));
#endif
  return std::make_unique<OwnStation>(design == "tickferry_enet" ? "enet" : "quic", std::move(setup));
}

}  // namespace tickferry::bench
