#include "demo/server.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace tickferry::cli {
namespace {

struct Stall {
  using Reply = void;
};

}  // namespace

template <class Action>
void Server::guarded(const Connection& connection, const Action& action) {
  try {
    action(players_.at(connection.id()));
  } catch (const std::exception& error) {
    if (failure_.empty()) failure_ = fmt::format("server, connection {}: {}", connection.id(), error.what());
  }
}

Server::Server(const Plan& plan, const Config& config, std::uint16_t port) : plan_{plan}, runtime_{config} {
  const CodecOptions& codec = runtime_.config().codec;
  ListenOptions listening{.identity = plan.identity, .format = codec.format, .timeout = peer_timeout};
  if (!plan.identity) listening.cipher = codec.effective_cipher();
  for (const auto& site : runtime_.config().sites) {
    Endpoint& endpoint = *endpoints_.emplace_back(&runtime_.endpoint(site.first));
    ports_.push_back(endpoint.listen(plan.url(ports_.empty() ? port : 0), listening).port());
    endpoint.on_open([this](const Connection& from) { players_.emplace(from.id(), Player{from}); });
    endpoint.on_packet([this](const Connection& from, Packet packet) {
      guarded(from, [&](Player& player) {
        if (player.expected != Step::playing || !player.streams) return log_in(player, packet.bytes());
        player.streams->verifier.check(packet.bytes());
        ++verified_;
      });
    });
    endpoint.on_close([this](const Connection& from, const CloseReason& reason) {
      guarded(from, [&](const Player& player) {
        if (!closing_ || !player.streams) throw std::runtime_error{describe(reason)};
        player.streams->verifier.check_complete();
      });
    });
    endpoint.on_writable([this](const Connection& from) {
      if (auto& streams = players_.at(from.id()).streams) streams->sender.writable();
    });
  }
}

void Server::admit() {
  for (auto& [id, player] : players_) {
    if (player.key.valid() && player.key.wait_for(Duration::zero()) == std::future_status::ready)
      guarded(player.connection, [this](Player& agreed) { welcome(agreed); });
  }
}

void Server::log_in(Player& player, ByteView packet) {
  const Connection& connection = player.connection;
  if (player.expected == Step::hello) {
    const ByteView body = body_of(packet, Step::hello, 2);
    player.number = body[0] | std::size_t{body[1]} << 8U;
    player.streams = {Sender{{plan_.world, player.number, plan_.ticks}},
                      Verifier{{plan_.input, player.number, plan_.ticks}}};
    send_step(connection, Step::settings);
    if (!plan_.identity) connection.enable_compression();
    player.expected = plan_.identity ? Step::ready : Step::login;
  } else if (player.expected == Step::login) {
    const ByteView client_key = body_of(packet, Step::login);
    connection.hold_input();
    player.salt = random_bytes(salt_size);
    // It takes a millisecond, which is too long for the game thread.
    player.key = std::async(std::launch::async, &KeyPair::agree, &keys_,
                            Bytes{client_key.begin(), client_key.end()}, player.salt);
    player.expected = Step::ready;
  } else {
    body_of(packet, Step::ready);
    connection.set_name(fmt::format("player-{}", player.number + 1));
    connection.activate();
    player.expected = Step::playing;
    ++ready_;
  }
}

void Server::welcome(Player& player) {
  const Key key = player.key.get();
  send_step(player.connection, Step::welcome, {player.salt, keys_.public_key()});
  if (runtime_.config().codec.effective_cipher() != Cipher::none) player.connection.enable_encryption(key);
  player.connection.resume_input();
}

void Server::start() {
  for (const auto& [id, player] : players_) send_step(player.connection, Step::start);
}

void Server::produce(std::uint64_t ticks) const noexcept {
  for (const auto& [id, player] : players_) {
    if (player.streams) player.streams->sender.fetch_due(ticks);
  }
}

void Server::tick(std::uint64_t ticks) {
  Endpoint& first = *endpoints_.front();  // all sites share this thread, so one of them stands for it
  const ScopedSpan whole = first.begin_tick(ticks);
  for (Endpoint* endpoint : endpoints_) endpoint->drain();
  ScopedSpan sending = first.span("send_world");
  for (auto& [id, player] : players_) {
    if (player.streams) player.streams->sender.send_due(player.connection, ticks);
  }
  sending.end();
  for (Endpoint* endpoint : endpoints_) endpoint->flush();
}

Ticket<void> Server::stall(std::function<void()> block) {
  const bool has_main = runtime_.config().sites.contains("main");
  DrainSite& site = (has_main ? runtime_.endpoint() : *endpoints_.front()).site();
  site.handle<Stall>([block = std::move(block)](const Stall& /*stall*/) { block(); }, "demo_stall");
  return site.request(Stall{}, forever);
}

void Server::close_all() {
  closing_ = true;
  for (const auto& [id, player] : players_) player.connection.close();
}

std::uint64_t Server::sent() const noexcept {
  std::uint64_t count = 0;
  for (const auto& [id, player] : players_) count += player.streams ? player.streams->sender.sent() : 0;
  return count;
}

}  // namespace tickferry::cli
