#include "tickferry/bedrock_login.hpp"

#include <new>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "bedrock/desk.hpp"
#include "bedrock/visit.hpp"
#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "net/bedrock/offer_gate.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry::bedrock {
namespace {

template <class Handler>
std::shared_ptr<const Handler> shared_or_null(Handler handler) {
  return handler ? std::make_shared<const Handler>(std::move(handler)) : nullptr;
}

}  // namespace

Login::Login(Endpoint& game, LoginOptions options) {
  detail::EndpointState& endpoint = game.state();
  endpoint.require_game_thread_if_known("Login");
  if (endpoint.in.reception && endpoint.in.reception->is_staffed())
    throw std::logic_error{"the site " + endpoint.name + " has a Login already"};
  desk_ = std::make_shared<detail::login::Desk>(endpoint, std::move(options));
  endpoint.in.reception = desk_;
}

Login::~Login() {
  if (detail::other_threads_are_gone()) {  // they may have held its locks, so it is never freed
    std::ignore = new (std::nothrow) std::shared_ptr<detail::login::Desk>{desk_};
  } else {
    desk_->stop();
  }
}

void Login::on_player(std::function<void(const Connection&, Player)> handler) {
  desk_->player_handler = shared_or_null(std::move(handler));
}

void Login::on_failure(std::function<void(const Connection&, const CloseReason&)> handler) {
  desk_->failure_handler = shared_or_null(std::move(handler));
}

void Login::begin(const Connection& connection, ByteView offer_key) { desk_->begin(connection, offer_key); }

// Once the connection is activated, a loop may destroy its transport.
Bytes offer_key(const Connection& connection) {
  const detail::Session* const session = detail::Session::of(connection, "offer_key");
  if (session == nullptr || session->reached(detail::Phase::close_requested)) return {};
  if (session->reached(detail::Phase::active))
    throw std::logic_error{"offer_key() is for a login, and this connection has been activated"};
  const auto offer = session->connection.driver.outlet.transport().offer_identity();
  return offer ? offer->key : Bytes{};
}

void kick(const Connection& connection, std::int32_t protocol, std::string_view message) {
  namespace login = detail::login;
  login::part_with(connection, login::disconnect(protocol, login::DisconnectReason::kicked, message),
                   std::string{message});
}

}  // namespace tickferry::bedrock
