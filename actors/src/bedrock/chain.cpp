#include "bedrock/chain.hpp"

#include "net/bedrock/refusal.hpp"

namespace tickferry::detail::login {
namespace {

using authority::Json;
using authority::Jws;
using authority::member;
using authority::text_in;

/// Returns its claims.
Json check_link(const Jws& link, const Bytes& signer, authority::Date now) {
  Json claims = link.claims();
  authority::check_dates(link, claims, now);
  link.require_signed_by(signer);
  return claims;
}

Json check_vouched_link(const Jws& link, const Bytes& signer, authority::Date now) {
  Json claims = check_link(link, signer, now);
  authority::require_expiry(link, claims);
  if (text_in(member(claims, "iss")) != "Mojang") link.refuse(" is from another issuer");
  return claims;
}

Bytes next_key_in(const Json& claims) { return authority::p384_key_in(member(claims, "identityPublicKey")); }

authority::Bearer bearer_of(const Json& claims) {
  return {next_key_in(claims), std::string{text_in(member(member(claims, "extraData"), "displayName"))}};
}

}  // namespace

Json chain_in(const Json& identity) {
  const auto certificate = token::parse_object(text_in(member(identity, "Certificate")));
  Json chain = member(certificate ? *certificate : identity, "chain");
  if (!chain.is_array() || (chain.size() != 1 && chain.size() != 3))
    throw authority::Refusal{"the Login has no token, and no chain of one token or three"};
  return chain;
}

// Each token names the signer of the next. The client signs the first, so only the last says who it is.
authority::Bearer check_chain(const Json& chain, const Bytes& root, authority::Date now) {
  const Jws first{text_in(chain.at(0)), "the chain's first token"};
  const Json own = check_link(first, authority::p384_key_in(member(first.header(), "x5u")), now);
  if (chain.size() == 1) return bearer_of(own);
  if (next_key_in(own) != root) throw authority::Refusal{"the chain does not lead to the root key"};
  const Json middle = check_vouched_link({text_in(chain.at(1)), "the chain's second token"}, root, now);
  const Jws last{text_in(chain.at(2)), "the chain's third token"};
  const Json claims = check_vouched_link(last, next_key_in(middle), now);
  authority::Bearer bearer = bearer_of(claims);
  bearer.xuid = authority::checked_xuid(last, member(member(claims, "extraData"), "XUID"));
  return bearer;
}

}  // namespace tickferry::detail::login
