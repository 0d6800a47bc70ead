#pragma once
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "tickferry/bytes.hpp"

struct evp_pkey_st;

namespace tickferry::detail::authority {

inline constexpr std::size_t largest_key_set = 256 << 10;
inline constexpr std::size_t most_issuer_keys = 64;

/// A public RSA key. Any thread.
struct IssuerKey {
  /// As RS256.
  [[nodiscard]] bool has_signed(std::string_view message, ByteView signature) const;

  std::shared_ptr<evp_pkey_st> key;
};

/// By their `kid`.
using IssuerKeys = std::map<std::string, IssuerKey, std::less<>>;

/// The keys of a JWK set that suit RS256; it passes over the others, as RFC 7517 asks. Throws
/// std::runtime_error if it is no such set, or is too large.
IssuerKeys parse_key_set(std::string_view text);

}  // namespace tickferry::detail::authority
