#pragma once
#include <string>

#include "net/bedrock/clocks.hpp"
#include "net/bedrock/identity_line.hpp"
#include "tickferry/identity.hpp"
#include "tickferry/key_pair.hpp"

namespace tickferry::detail::authority {

/// Clients remember this key, so the way from an identity to it must never change.
KeyPair lasting_key_of(const Identity& identity);

/// The `a=identity` of a listener's answers. One thread at a time.
class ServerIdentity {
 public:
  static constexpr std::chrono::seconds lifetime{60};
  static constexpr std::chrono::seconds renewal{10};

  ServerIdentity(const KeyPair& key, const Fingerprint& own);

  /// It signs a new token only when the last is as old as `renewal`.
  const std::string& line(Date now);

 private:
  const KeyPair key_;
  const std::string signed_fingerprint_;
  std::string line_;
  Date issued_{};
};

}  // namespace tickferry::detail::authority
