#include "net/token/signature.hpp"

#include <openssl/crypto.h>

#include <jwt/algorithm.hpp>
#include <stdexcept>

#include "net/token/characters.hpp"
#include "net/token/key.hpp"
#include "net/token/openssl_errors.hpp"

namespace tickferry::detail::token {
namespace {

using Hs256 = jwt::HMACSign<jwt::algo::HS256>;
using Es256 = jwt::PEMSign<jwt::algo::ES256>;

}  // namespace

std::string encode_part(std::string_view bytes) {
  std::string part = jwt::base64_encode(bytes.data(), bytes.size());
  part.resize(jwt::base64_uri_encode(part.data(), part.size()));
  return part;
}

std::optional<std::string> decode_part(std::string_view part) {
  // cpp-jwt indexes a table with each char, and so would read outside it for one that is not ASCII.
  if (!has_token_characters(part) || part.find('.') != std::string_view::npos) return std::nullopt;
  std::string bytes = jwt::base64_uri_decode(part.data(), part.size());
  if (encode_part(bytes) != part) return std::nullopt;
  return bytes;
}

std::string_view algorithm_of(std::string_view key) noexcept { return is_pem(key) ? "ES256" : "HS256"; }

std::string sign(std::string_view key, std::string_view message) {
  const ErrorScope errors;
  const auto [signature, error] = is_pem(key) ? Es256::sign(key, message) : Hs256::sign(key, message);
  if (error) throw std::runtime_error{"cannot sign a token: " + error.message()};
  return encode_part(signature);
}

bool is_signed(std::string_view key, std::string_view message, std::string_view signature) {
  const ErrorScope errors;
  if (is_pem(key)) return decode_part(signature) && Es256::verify(key, message, signature).first;
  // cpp-jwt's own comparison stops at the first difference, so its time would give the right one away.
  const auto [digest, error] = Hs256::sign(key, message);
  const std::string right = encode_part(digest);
  return !error && right.size() == signature.size() &&
         CRYPTO_memcmp(right.data(), signature.data(), right.size()) == 0;
}

}  // namespace tickferry::detail::token
