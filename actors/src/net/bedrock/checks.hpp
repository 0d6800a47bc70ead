#pragma once
// What a token must pass, in an offer and in a Login alike. Each check throws a Refusal.
#include <string>

#include "net/bedrock/clocks.hpp"
#include "net/bedrock/jws.hpp"
#include "net/bedrock/key_set.hpp"

namespace tickferry::detail::authority {

/// By how much the issuer's clock and ours may differ.
inline constexpr std::chrono::seconds leeway{60};

/// Whom a token is about.
struct Bearer {
  Bytes key;  // as KeyPair::public_key()
  std::string name{};
  std::string xuid{};  // empty unless the issuer vouches for it
};

/// `exp` and `nbf`, where it has them.
void check_dates(const Jws& token, const Json& claims, Date now);
void require_expiry(const Jws& token, const Json& claims);
std::string checked_xuid(const Jws& token, const Json& value);

/// All the checks of the issuer's token. It lets KeysPending through.
Bearer check_issued(const Jws& token, const BedrockConfig& config, KeySet& keys, Date now);
/// For one that its own key has signed, which proves nothing else.
Bearer check_self_signed(const Jws& token, Date now);
/// What it says, with no check but of its form.
Bearer read_unchecked(const Jws& token);

}  // namespace tickferry::detail::authority
