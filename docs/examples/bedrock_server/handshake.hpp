#pragma once
#include <string>

#include "tickferry/key_pair.hpp"

namespace bedrock_server {

struct Handshake {
  std::string token;  ///< Signed, for the client: the server's public key and the salt.
  tickferry::Key key;
};

/// Checks the signatures in a Login packet's body, and agrees on a key with their signer. That takes
/// milliseconds. It does NOT check that Mojang vouches for the signer, who may so claim any name.
/// Throws if a signature is wrong, or a token or key is malformed.
Handshake answer_login(tickferry::ByteView login);

}  // namespace bedrock_server
