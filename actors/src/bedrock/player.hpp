#pragma once
#include <string>

#include "tickferry/bedrock_login.hpp"

namespace tickferry::detail::login {

/// With its UUID. It is signed in if it has an XUID. Throws a Refusal for a name that is unfit to show.
bedrock::Player player_named(std::string name, std::string xuid);

}  // namespace tickferry::detail::login
