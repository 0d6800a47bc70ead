#include "bedrock/desk.hpp"

#include <algorithm>
#include <stdexcept>

#include "bedrock/chain.hpp"
#include "bedrock/visit.hpp"
#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "net/bedrock/offer_gate.hpp"

namespace tickferry::detail::login {
namespace {

bool is_for_bedrock(const Session& session) noexcept {
  return session.login.codec.format == Format::bedrock || session.login.codec.format == Format::nethernet;
}

void check_options(const bedrock::LoginOptions& options) {
  if (options.protocols.empty())
    throw std::invalid_argument{"protocols: name the versions that the game speaks, such as {2169}"};
  if (*std::min_element(options.protocols.begin(), options.protocols.end()) < since::network_settings)
    throw std::invalid_argument{
        "protocols: the login before protocol 554, of game 1.19.30, is not supported"};
  if (options.max_client_data == 0 || options.max_client_data > Desk::room.bytes / 4)
    throw std::invalid_argument{"max_client_data must be from 1 byte to 32 MiB"};
}

}  // namespace

Desk::Desk(EndpointState& endpoint, bedrock::LoginOptions options)
    : endpoint_{endpoint},
      options_{std::move(options)},
      rules_{endpoint.runtime.config.get()->bedrock},
      held_{endpoint.runtime.config.get()->limits.total_decoded_bytes / 4} {
  check_options(options_);
  const bool is_mojangs = rules_.issuer.issuer == BedrockConfig{}.issuer;
  rules_.chain_root =
      authority::p384_key_in(options_.chain_root.empty() ? mojangs_root : trim(options_.chain_root));
  if (rules_.chain_root.empty())
    throw std::invalid_argument{"chain_root: this is not a public P-384 key, as DER in base64"};
  if (!is_mojangs && options_.chain_root.empty()) rules_.chain_root.clear();
  auto source = authority::KeySource::of(rules_.issuer, std::exchange(options_.key_set, nullptr));
  rules_.has_own_keys = !source.is_default;
  examiner_ = std::make_unique<authority::Examiner>(
      room, std::move(source), endpoint.shared.clock,
      [this](LogLevel level, std::string_view text) { note(level, text); });
}

void Desk::receive(const Connection& connection) {
  Session& session = Session::behind(connection);
  if (!is_for_bedrock(session)) return;
  try {
    begin(connection, {});
  } catch (...) {  // it must not come to the game unchecked
    session.receive_queue.drop();
    session.close_for_throw("the login");
  }
}

void Desk::begin(const Connection& connection, ByteView offer_key) {
  if (!offer_key.empty() && authority::p384_key_in(authority::to_base64(text_of(offer_key))).empty())
    throw std::invalid_argument{"an offer's key is a P-384 SubjectPublicKeyInfo of 120 bytes"};
  Session* const session = Session::of(connection, "begin");
  if (session == nullptr) return;
  const CodecOptions& codec = session->login.codec;
  if (&session->endpoint() != &endpoint_ || session->connection.side != Side::server ||
      !is_for_bedrock(*session)) {
    throw std::invalid_argument{
        "a Login takes the server's end of a connection of its own endpoint, in the bedrock or nethernet "
        "format"};
  }
  if (session->ushered) throw std::logic_error{"this connection is logging in already"};
  if (session->reached(Phase::close_requested)) return session->receive_queue.drop();
  if (session->reached(Phase::active)) throw std::logic_error{"this connection has been activated already"};

  const auto offer = session->connection.driver.outlet.transport().offer_identity();
  if (offer && offer_key.empty()) offer_key = offer->key;
  session->set_usher(std::make_shared<Visit>(
      shared_from_this(), Circumstances{.offline = options_.offline || (offer && offer->offline),
                                        .takes_chain = codec.format == Format::bedrock,
                                        .has_cipher = codec.effective_cipher() != Cipher::none,
                                        .offer_key = {offer_key.begin(), offer_key.end()}}));
}

bool Desk::count(const std::string& machine, std::size_t before, std::size_t now) {
  Share& share = shares_[machine];
  share.bytes += now - before;
  const bool fits = held_.charge(share.charged, share.bytes);
  if (share.bytes == 0) shares_.erase(machine);
  return fits;
}

void Desk::stop() noexcept {
  examiner_.reset();
  player_handler.reset();
  failure_handler.reset();
}

void Desk::note(LogLevel level, std::string_view text) {
  constexpr std::size_t most = 8;
  const std::lock_guard lock{notes_mutex_};
  if (notes_.size() == most) notes_.erase(notes_.begin());
  notes_.emplace_back(level, text);
}

void Desk::log_notes() {
  std::unique_lock lock{notes_mutex_};
  const auto notes = std::exchange(notes_, {});
  lock.unlock();
  for (const auto& [level, text] : notes) endpoint_.runtime.log->write(level, text);
}

}  // namespace tickferry::detail::login
