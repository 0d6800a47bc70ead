#pragma once
// Signed tokens and P-384 keys, as Bedrock writes them. Plain functions, for any thread.
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "net/token/json.hpp"
#include "tickferry/key_pair.hpp"

namespace tickferry::detail::authority {

using token::Json;
using token::member;
using token::text_in;

inline constexpr std::size_t longest_jwt = 16 << 10;

/// The standard alphabet, with padding.
std::string to_base64(std::string_view bytes);
/// Either alphabet, with or without padding.
std::optional<std::string> from_base64(std::string_view text);

/// From a JWK or from DER in base64, to the one form of KeyPair::public_key(), so that equal keys have equal
/// bytes. Empty if it is neither. Whether it lies on the curve shows when it verifies.
Bytes p384_key_in(const Json& value);
Json jwk_of(ByteView public_key);

/// With the algorithm ES384, and `signer` as its `x5u`.
std::string self_signed_token(const KeyPair& signer, const Json& claims);
/// A JWS that leaves its payload out.
std::string detached_signature(const KeyPair& signer, std::string_view payload);

/// A JWS in its compact form. It views its text. What it finds wrong, it throws as a Refusal that begins with
/// its name, such as "the token".
class Jws {
 public:
  Jws(std::string_view text, std::string_view name, std::size_t longest = longest_jwt);

  [[nodiscard]] const Json& header() const noexcept { return header_; }
  [[nodiscard]] std::string_view signed_part() const noexcept { return signed_part_; }
  [[nodiscard]] ByteView signature() const noexcept { return bytes_of(signature_); }
  /// The text of a JSON object.
  [[nodiscard]] std::string payload() const;
  [[nodiscard]] Json claims() const;

  void require_algorithm(std::string_view algorithm) const;
  /// As ES384.
  void require_signed_by(ByteView key) const;
  void require_detached_signed_by(ByteView key, std::string_view payload) const;

  /// `flaw` follows its name, as in " has expired" or "'s signature is wrong".
  [[noreturn]] void refuse(std::string_view flaw) const;

 private:
  void verify(ByteView key, std::string_view message) const;

  std::string_view name_;
  std::string_view signed_part_;
  std::string_view payload_part_;
  Json header_;
  std::string signature_;
};

}  // namespace tickferry::detail::authority
