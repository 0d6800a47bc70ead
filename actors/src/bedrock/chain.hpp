#pragma once
// The chain of tokens with which a client said who it is, before the issuer's single token.
#include <string_view>

#include "net/bedrock/checks.hpp"

namespace tickferry::detail::login {

inline constexpr std::string_view mojangs_root =
    "MHYwEAYHKoZIzj0CAQYFK4EEACIDYgAECRXueJeTDqNRRgJi/vlRufByu/2G0i2Ebt6YMar5QX/R0DIIyrJMcUpruK4QveTf"
    "JSTp3Shlq4Gk34cD/4GUWwkv0DVuzeuB+tXija7HBxii03NHDbPAD0AKnLr2wdAp";

/// The array of one token or three in a Login's identity. Throws a Refusal.
authority::Json chain_in(const authority::Json& identity);

/// For what chain_in() has given. One token vouches for nothing, and so gives no XUID. Throws a Refusal.
authority::Bearer check_chain(const authority::Json& chain, const Bytes& root, authority::Date now);

}  // namespace tickferry::detail::login
