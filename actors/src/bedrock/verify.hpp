#pragma once
// The slow part of a login. Plain functions, for any thread.
#include <cstddef>

#include "bedrock/packets.hpp"
#include "net/bedrock/clocks.hpp"
#include "net/bedrock/key_set.hpp"
#include "tickferry/bedrock_login.hpp"

namespace tickferry::detail::login {

inline constexpr std::size_t longest_identity = 64 << 10;

/// What holds for all of a Login's connections.
struct Rules {
  BedrockConfig issuer{};
  bool has_own_keys = false;  // the host has said where the issuer's keys are
  Bytes chain_root{};         // empty if no chain is taken
};

/// What is known of one connection before its Login.
struct Circumstances {
  bool offline = false;      // it need not be signed in
  bool takes_chain = false;  // it is an older client, and not over NetherNet
  bool has_cipher = false;
  Bytes offer_key{};
};

struct Verified {
  bedrock::Player player;
  Bytes key;  // the client's. Where no offer has shown that it holds this key, the cipher must.
};

/// Throws a Refusal, or KeysPending. It leaves the player's protocol to the caller.
Verified verify(const LoginParts& login, const Circumstances& circumstances, const Rules& rules,
                authority::KeySet& keys, authority::Date now);

/// The server's half of the key agreement.
struct Handshake {
  explicit Handshake(ByteView client_key);
  Handshake(const Handshake&) = default;
  Handshake& operator=(const Handshake&) = default;
  ~Handshake();

  Bytes packet;
  Key key{};
};

}  // namespace tickferry::detail::login
