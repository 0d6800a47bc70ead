#pragma once
#include <string>
#include <string_view>

#include "tickferry/key_pair.hpp"

namespace bedrock_server {

struct Handshake {
  std::string token;  ///< Signed, for the client: the server's public key and the salt.
  tickferry::Key key;
};

/// Agrees on a key with whichever public key `client_token` names. It verifies no signature, so it
/// authenticates nobody. Throws if the token or the key is malformed.
Handshake answer_login(const tickferry::KeyPair& server_keys, std::string_view client_token);

}  // namespace bedrock_server
