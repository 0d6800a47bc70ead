#include "bedrock/visit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "game/connection_state.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::login {
namespace {

constexpr std::string_view refused = "login refused: ";

/// The client cannot go on after a gap, so a packet that is not queued ends its login.
void send_or_refuse(const Connection& connection, ByteView packet) {
  if (!is_queued(connection.send(packet)))
    throw authority::Refusal::for_now("a packet of the login could not be sent");
}

}  // namespace

// A client that sees the end of its connection together with a packet may never show that packet.
void part_with(const Connection& connection, ByteView last_packet, std::string detail) {
  connection.send(last_packet);
  connection.close({.detail = std::move(detail), .linger = std::chrono::seconds{5}});
}

/// However it ends, its connection hears of it. That is by way of the connection's own wake-up, which no full
/// queue can refuse and which is safe after the runtime's end.
class Visit::LoginCheck final : public authority::Check {
 public:
  LoginCheck(const Visit& visit, Connection connection, const LoginParts& login)
      : connection_{std::move(connection)},
        verdict_{visit.verdict_},
        rules_{visit.desk_->rules()},
        circumstances_{visit.circumstances_},
        identity_{login.identity},
        client_data_{login.client_data} {}
  ~LoginCheck() override {
    verdict_->given = true;
    try {
      Session::behind(connection_).connection.on_input();
    } catch (...) {  // out of memory: the handshake's deadline ends it
    }
  }

  void run(authority::KeySet& keys) override {
    if (!connection_.is_open()) return;
    Verified verified =
        verify({identity_, client_data_}, circumstances_, rules_, keys, std::chrono::system_clock::now());
    if (circumstances_.has_cipher) verdict_->handshake.emplace(verified.key);
    verdict_->player = std::move(verified.player);
  }
  void refuse(const authority::Refusal& why) override { verdict_->refusal = why; }

 private:
  const Connection connection_;
  const std::shared_ptr<Verdict> verdict_;
  const Rules& rules_;
  const Circumstances circumstances_;
  const std::string identity_;
  const std::string client_data_;
};

void Visit::on_packet(const Connection& connection, ByteView packet, bool more) {
  try {
    require_service();
    switch (stage_) {
      case Stage::settings: return take_settings(connection, packet);
      case Stage::login: return take_login(connection, packet, more);
      case Stage::handshake: body_of(packet, PacketId::client_handshake); return admit(connection);
      case Stage::checks:
      case Stage::nothing: throw authority::Refusal{"a packet came out of turn"};
    }
  } catch (const authority::Refusal& why) {
    refuse(connection, why);
  }
}

void Visit::take_settings(const Connection& connection, ByteView packet) {
  const std::int32_t protocol = read_protocol(body_of(packet, PacketId::request_network_settings));
  const std::vector<std::int32_t>& served = desk_->options().protocols;
  if (std::find(served.begin(), served.end(), protocol) == served.end()) {
    const bool is_newer = protocol > *std::max_element(served.begin(), served.end());
    return part_with(connection,
                     play_status(is_newer ? PlayStatus::outdated_server : PlayStatus::outdated_client),
                     fmt::format("{}the {} is outdated, since protocol {} is not served", refused,
                                 is_newer ? "server" : "client", protocol));
  }
  protocol_ = protocol;
  if (protocol >= since::token_alone) circumstances_.takes_chain = false;
  const CompressionOptions compression =
      compression_for(protocol, Session::behind(connection).login.codec.compression_options());
  send_or_refuse(connection, network_settings(compression));
  connection.enable_compression(compression);
  connection.flush();
  stage_ = Stage::login;
}

void Visit::take_login(const Connection& connection, ByteView packet, bool more) {
  // Those would pass for packets that came under the cipher, from someone who has only replayed this Login.
  if (more && circumstances_.has_cipher) throw authority::Refusal{"other packets came with the Login"};
  const ByteView body = body_of(packet, PacketId::login);
  if (read_protocol(body) != protocol_) throw authority::Refusal{"the Login names another protocol"};
  const LoginParts login = read_login(body);
  if (login.identity.size() > longest_identity)
    throw authority::Refusal{"the Login's identity has over 64 KiB"};
  if (const std::size_t most = desk_->options().max_client_data; login.client_data.size() > most)
    throw authority::Refusal{fmt::format("the client data exceeds max_client_data = {}", most)};
  connection.hold_input();  // the next frame may need the key
  verdict_ = std::make_shared<Verdict>();
  stage_ = Stage::checks;
  desk_->examiner().submit(address_of(connection), body.size(),
                           std::make_unique<LoginCheck>(*this, connection, login));
}

void Visit::on_news(const Connection& connection) {
  stage_ = Stage::nothing;
  desk_->log_notes();
  try {
    require_service();
    if (!verdict_->player)
      return refuse(connection, verdict_->refusal.value_or(authority::Refusal{"it has left"}));
    connection.resume_input();
    if (!verdict_->handshake) return admit(connection);
    machine_ = machine_of(address_of(connection));
    const bool fits = desk_->count(machine_, 0, verdict_->player->client_data.size());
    counted_ = verdict_->player->client_data.size();
    if (!fits) throw authority::Refusal::for_now("too many logins are unfinished");
    send_or_refuse(connection, verdict_->handshake->packet);
    connection.enable_encryption(verdict_->handshake->key);
    connection.flush();
    verdict_->handshake.reset();
    stage_ = Stage::handshake;
  } catch (const authority::Refusal& why) {
    refuse(connection, why);
  }
}

void Visit::require_service() const {
  if (!desk_->is_staffed()) throw authority::Refusal::for_now("the server has stopped taking logins");
  if (!desk_->player_handler) throw authority::Refusal::for_now("the server has set no handler of players");
}

void Visit::let_go() noexcept {
  verdict_.reset();
  if (counted_ != 0) desk_->count(machine_, std::exchange(counted_, 0), 0);
}

void Visit::admit(const Connection& connection) {
  const auto handler = desk_->player_handler;  // a send hook may clear it
  send_or_refuse(connection, play_status(PlayStatus::login_success));
  if (!connection.is_open()) return connection.abort();
  bedrock::Player player = std::move(*verdict_->player);
  player.protocol = protocol_;
  connection.set_name(player.name);
  Session& session = Session::behind(connection);
  session.set_usher(nullptr);
  session.unannounced = false;
  connection.activate();
  (*handler)(connection, std::move(player));
}

void Visit::refuse(const Connection& connection, const authority::Refusal& why) {
  stage_ = Stage::nothing;
  std::string detail = std::string{refused} + why.what();
  const bool try_later = why.try_later;
  let_go();
  if (protocol_ == 0) return connection.close({.detail = std::move(detail)});
  const Bytes packet = try_later
                           ? disconnect(protocol_, DisconnectReason::kicked, detail + "; try again later")
                           : disconnect(protocol_, DisconnectReason::not_authenticated, detail);
  part_with(connection, packet, std::move(detail));
}

void Visit::on_end(const Connection& connection, const CloseReason& reason) {
  if (const auto handler = desk_->failure_handler) (*handler)(connection, reason);
}

}  // namespace tickferry::detail::login
