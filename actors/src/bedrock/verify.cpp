#include "bedrock/verify.hpp"

#include <openssl/crypto.h>

#include <utility>

#include "bedrock/chain.hpp"
#include "bedrock/player.hpp"
#include "net/bedrock/checks.hpp"
#include "net/bedrock/refusal.hpp"

namespace tickferry::detail::login {
namespace {

using authority::Refusal;

enum class Authentication : std::uint8_t { unstated, signed_in, self_signed };

Authentication authentication_in(const authority::Json& identity) {
  const authority::Json& type = authority::member(identity, "AuthenticationType");
  if (type.is_null()) return Authentication::unstated;
  if (type == 0) return Authentication::signed_in;
  if (type == 2) return Authentication::self_signed;
  throw Refusal{type == 1 ? "the AuthenticationType is a guest's" : "the AuthenticationType is unknown"};
}

authority::Bearer check_identity(const authority::Json& identity, const Circumstances& circumstances,
                                 const Rules& rules, authority::KeySet& keys, authority::Date now) {
  const auto require_offline = [&] {
    if (!circumstances.offline) throw Refusal{"only players who are signed in may join"};
  };
  const Authentication type = authentication_in(identity);
  if (type == Authentication::self_signed) require_offline();
  const std::string_view text = authority::text_in(authority::member(identity, "Token"));
  if (text.empty()) {
    if (!circumstances.takes_chain)
      throw Refusal{"the Login has no token, and a chain is only for older clients over RakNet"};
    const authority::Json chain = chain_in(identity);
    if (chain.size() == 1) require_offline();
    if (chain.size() != 1 && rules.chain_root.empty())
      throw Refusal{"the Login has no token of this server's issuer"};
    return check_chain(chain, rules.chain_root, now);
  }
  if (type == Authentication::unstated) throw Refusal{"the AuthenticationType is missing"};
  const authority::Jws token{text, "the token"};
  if (type == Authentication::self_signed) return authority::check_self_signed(token, now);
  // An offline server may have no way to Mojang's service, and has not asked for one.
  if (circumstances.offline && !rules.has_own_keys) return authority::read_unchecked(token);
  return authority::check_issued(token, rules.issuer, keys, now);
}

}  // namespace

Verified verify(const LoginParts& login, const Circumstances& circumstances, const Rules& rules,
                authority::KeySet& keys, authority::Date now) {
  // With neither, nothing shows that the client holds the Login's key, and the Login may be another's.
  const bool proves_key = circumstances.has_cipher || !circumstances.offer_key.empty();
  if (!proves_key && !circumstances.offline)
    throw Refusal{"the connection has neither a cipher nor the key of an offer"};
  const auto identity = token::parse_object(login.identity);
  if (!identity) throw Refusal{"the Login's identity is not a JSON object, or nests too deep"};
  authority::Bearer bearer = check_identity(*identity, circumstances, rules, keys, now);
  if (!circumstances.offer_key.empty() && bearer.key != circumstances.offer_key)
    throw Refusal{"the Login's key is not the offer's"};
  if (!proves_key || (circumstances.offline && !rules.has_own_keys)) bearer.xuid.clear();

  Verified verified{player_named(std::move(bearer.name), std::move(bearer.xuid)), std::move(bearer.key)};
  const authority::Jws client_data{login.client_data, "the client data", login.client_data.size()};
  client_data.require_signed_by(verified.key);
  verified.player.client_data = client_data.payload();
  return verified;
}

Handshake::Handshake(ByteView client_key) {
  const KeyPair own = KeyPair::generate();
  const Bytes salt = random_bytes(16);
  packet =
      server_handshake(authority::self_signed_token(own, {{"salt", authority::to_base64(text_of(salt))}}));
  key = own.agree(client_key, salt);
}

Handshake::~Handshake() { OPENSSL_cleanse(key.data(), key.size()); }

}  // namespace tickferry::detail::login
