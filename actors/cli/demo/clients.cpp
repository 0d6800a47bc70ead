#include "demo/clients.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <stdexcept>
#include <unordered_map>

#include "tickferry/enet.hpp"
#include "tickferry/key_pair.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::cli {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t logins_at_once = 64;
// Over ENet, the one socket of connect() would overflow where the system grants only small buffers.
constexpr std::size_t clients_per_socket = 25;

/// The server's codec, and limits that take whatever that server may send.
Config client_config(const Config& server) {
  Config config{
      .network = {.async = false}, .codec = server.effective().codec, .log = {.level = LogLevel::off}};
  config.limits.max_batch = std::max(config.limits.max_batch, server.limits.max_batch);
  config.limits.max_packets = std::max(config.limits.max_packets, server.limits.max_packets);
  config.limits.receive_bytes = std::max(config.limits.receive_bytes, server.limits.receive_bytes);
  config.limits.send_bytes = std::max(config.limits.send_bytes, server.limits.send_bytes);
  config.limits.receive_frames = config.limits.total_receive_frames;
  config.limits.packet_rate = config.limits.byte_rate = 0;
  // They must not send a batch that the server refuses.
  config.limits.cut_batch_bytes = std::min(server.limits.cut_batch_bytes, server.limits.max_batch);
  config.limits.cut_batch_packets = std::min(server.limits.cut_batch_packets, server.limits.max_packets);
  return config;
}

/// Belongs to the clients' thread.
class Crowd {
 public:
  Crowd(const Plan& plan, const Config& config, std::span<const std::uint16_t> ports,
        Clients::Progress& progress)
      : plan_{plan}, ports_{ports}, progress_{progress}, runtime_{config} {
    endpoint_.on_packet([this](const Connection& from, Packet packet) {
      guarded(from, [&](Client& client) { receive(client, packet.bytes()); });
    });
    endpoint_.on_close([this](const Connection& from, const CloseReason& reason) {
      ++closed_;
      guarded(from, [&](Client& client) {
        if (reason.is_fault()) throw std::runtime_error{describe(reason)};
        client.verifier.check_complete();
      });
    });
    endpoint_.on_writable([this](const Connection& from) { clients_.at(from.id()).sender.writable(); });
  }

  /// Returns the first failure, or nothing.
  std::string run() {
    while (failure_.empty() && closed_ < plan_.players && !progress_.stop) {
      while (clients_.size() < std::min(plan_.players, ready_ + logins_at_once)) connect();
      const bool behind = endpoint_.drain(10ms).left != 0;
      send_input();
      endpoint_.flush();
      progress_.verified = verified_;
      if (!behind) std::this_thread::sleep_for(4ms);
    }
    return failure_;
  }

 private:
  struct Client {
    std::size_t number;
    Connection connection;
    Sender sender;
    Verifier verifier;
    Step expected = Step::settings;
    std::optional<KeyPair> keys{};
    SteadyClock::time_point started{};
  };

  template <class Action>
  void guarded(const Connection& connection, const Action& action) {
    Client& client = clients_.at(connection.id());
    try {
      action(client);
    } catch (const std::exception& error) {
      if (failure_.empty()) failure_ = fmt::format("client {}: {}", client.number, error.what());
    }
  }

  Connection dial() {
    const std::uint16_t port = ports_[clients_.size() % ports_.size()];
    const auto key = plan_.identity ? std::optional{plan_.identity->public_key()} : std::nullopt;
    if (plan_.transport == "quic")
      return endpoint_.connect(plan_.url(port), {.server_key = key, .timeout = peer_timeout});
    if (clients_.size() % clients_per_socket == 0) {
      sockets_.push_back(EnetHost::client(
          loopback,
          {.max_connections = clients_per_socket, .timeout = peer_timeout, .drain_timeout = 200ms}));
    }
    return endpoint_.open(sockets_.back().connect(loopback, port), {.side = Side::client, .server_key = key});
  }

  void connect() {
    const std::size_t number = clients_.size();
    const Connection connection = dial();
    clients_.emplace(connection.id(), Client{number, connection, Sender{{plan_.input, number, plan_.ticks}},
                                             Verifier{{plan_.world, number, plan_.ticks}}});
    const std::array body{static_cast<std::uint8_t>(number), static_cast<std::uint8_t>(number >> 8U)};
    send_step(connection, Step::hello, {body});
  }

  void receive(Client& client, ByteView packet) {
    if (client.expected == Step::playing) {
      client.verifier.check(packet);
      ++verified_;
    } else if (client.expected == Step::settings) {
      body_of(packet, Step::settings);
      if (plan_.identity) return get_ready(client);
      client.connection.enable_compression();
      send_step(client.connection, Step::login, {client.keys.emplace(KeyPair::generate()).public_key()});
      client.expected = Step::welcome;
    } else if (client.expected == Step::welcome && client.keys) {
      const ByteView body = body_of(packet, Step::welcome, salt_size);
      const Key key = client.keys->agree(body.subspan(salt_size), body.first(salt_size));
      if (runtime_.config().codec.effective_cipher() != Cipher::none)
        client.connection.enable_encryption(key);
      get_ready(client);
    } else {
      body_of(packet, Step::start);
      client.started = SteadyClock::now();
      client.expected = Step::playing;
    }
  }

  void get_ready(Client& client) {
    send_step(client.connection, Step::ready);
    client.connection.activate();
    client.expected = Step::start;
    ++ready_;
  }

  void send_input() {
    const auto now = SteadyClock::now();
    std::uint64_t sent = 0;
    for (auto& [id, client] : clients_) {
      if (client.expected != Step::playing) continue;
      client.sender.send_due(client.connection,
                             static_cast<std::uint64_t>((now - client.started) / tick_length) + 1);
      sent += client.sender.sent();
    }
    progress_.sent = sent;
  }

  const Plan& plan_;
  std::span<const std::uint16_t> ports_;
  Clients::Progress& progress_;
  std::deque<EnetHost> sockets_;
  Runtime runtime_;
  Endpoint& endpoint_ = runtime_.endpoint();
  std::unordered_map<ConnectionId, Client> clients_;
  std::size_t ready_ = 0;
  std::size_t closed_ = 0;
  std::uint64_t verified_ = 0;
  std::string failure_;
};

}  // namespace

Clients::Clients(const Plan& plan, const Config& server_config, std::span<const std::uint16_t> ports)
    : thread_{[this, &plan, config = client_config(server_config), ports] {
        try {
          failure_ = Crowd{plan, config, ports, progress_}.run();
        } catch (const std::exception& error) {
          failure_ = std::string{"clients: "} + error.what();
        }
        progress_.ended = true;
      }} {}

const std::string& Clients::stop() {
  progress_.stop = true;
  if (thread_.joinable()) thread_.join();
  return failure_;
}

}  // namespace tickferry::cli
