#pragma once
#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "handoff/report.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::detail {

/// A secure connection's codec until its handshake is done. The codec's thread.
struct Handshake {
  // What its chain is made from. That is left to the loop, so that open() costs no more than it usually does.
  PublicKey server_key;
  std::optional<Identity> identity;  // this and `seen` are for the server
  SeenHellos* seen = nullptr;
  CompressionOptions compression;
  ChainOptions chain{};

  /// A batch, a call that follows one, or a switch.
  struct Waiting {
    std::variant<SendOptions, OutletCall, CompressionOptions> what;
    Buffer batch{};
  };
  std::vector<Waiting> waiting{};
  std::optional<OutletCall> close{};  // it follows them

  [[nodiscard]] bool has_packets() const noexcept {
    return std::any_of(waiting.begin(), waiting.end(),
                       [](const Waiting& each) { return !each.batch.empty(); });
  }
  [[nodiscard]] HandshakeKey key() const noexcept {
    return {server_key.bytes, identity ? &IdentityAccess::private_key(*identity) : nullptr, seen};
  }
};

/// Both ends of a secure connection decode every algorithm from the start, so it always has an id byte.
inline CompressionOptions with_id_byte(CompressionOptions options) noexcept {
  if (options.algorithm == Compression::off) options.algorithm = Compression::none;
  return options;
}

}  // namespace tickferry::detail
