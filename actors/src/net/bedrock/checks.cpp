#include "net/bedrock/checks.hpp"

#include <algorithm>

namespace tickferry::detail::authority {
namespace {

Bearer bearer_in(const Jws& token, const Json& claims) {
  Bearer bearer{p384_key_in(member(claims, "cpk")), std::string{text_in(member(claims, "xname"))}};
  if (bearer.key.empty()) token.refuse("'s `cpk` is not a P-384 key");
  return bearer;
}

}  // namespace

void check_dates(const Jws& token, const Json& claims, Date now) {
  for (const char* name : {"exp", "nbf"}) {
    if (claims.contains(name) && !token::is_time(claims.at(name)))
      token.refuse(std::string{"'s `"} + name + "` is not a number of seconds since 1970");
  }
  const auto seconds = [](Date date) {
    return std::chrono::duration<double>{date.time_since_epoch()}.count();
  };
  if (claims.contains("exp") && seconds(now - leeway) >= claims.at("exp").get<double>())
    token.refuse(" has expired");
  if (claims.contains("nbf") && seconds(now + leeway) < claims.at("nbf").get<double>())
    token.refuse(" is not yet valid");
}

void require_expiry(const Jws& token, const Json& claims) {
  if (!claims.contains("exp")) token.refuse(" has no `exp`");
}

// One account has one spelling, since its UUID follows from the text.
std::string checked_xuid(const Jws& token, const Json& value) {
  const std::string_view xuid = text_in(value);
  if (xuid.empty() || xuid.size() > 20 || xuid.front() == '0' ||
      !std::all_of(xuid.begin(), xuid.end(), [](char each) { return each >= '0' && each <= '9'; }))
    token.refuse(" has no XUID");
  return std::string{xuid};
}

// The key comes from the key set alone, whatever else the header offers. What needs no key is checked first,
// so that a token that could never pass causes no fetch.
Bearer check_issued(const Jws& token, const BedrockConfig& config, KeySet& keys, Date now) {
  token.require_algorithm("RS256");
  const Json claims = token.claims();
  if (text_in(member(claims, "iss")) != config.issuer) token.refuse(" is from another issuer");
  if (!token::names(member(claims, "aud"), config.audience)) token.refuse(" is for another audience");
  require_expiry(token, claims);
  check_dates(token, claims, now);
  Bearer bearer = bearer_in(token, claims);
  bearer.xuid = checked_xuid(token, member(claims, "xid"));
  const std::string_view id = text_in(member(token.header(), "kid"));
  if (id.empty()) token.refuse(" has no `kid`");
  if (!keys.find(id).has_signed(token.signed_part(), token.signature()))
    token.refuse("'s signature is wrong");
  return bearer;
}

Bearer check_self_signed(const Jws& token, Date now) {
  const Json claims = token.claims();
  check_dates(token, claims, now);
  Bearer bearer = bearer_in(token, claims);
  token.require_signed_by(bearer.key);
  return bearer;
}

Bearer read_unchecked(const Jws& token) { return bearer_in(token, token.claims()); }

}  // namespace tickferry::detail::authority
