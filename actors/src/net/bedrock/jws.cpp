#include "net/bedrock/jws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "net/bedrock/refusal.hpp"
#include "net/token/characters.hpp"
#include "net/token/signature.hpp"

namespace tickferry::detail::authority {
namespace {

// Every P-384 key's DER is these bytes, and then the two coordinates of its point.
constexpr std::string_view before_point{
    "\x30\x76\x30\x10\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x05\x2b\x81\x04\x00\x22\x03\x62\x00\x04", 24};
constexpr std::size_t coordinate_size = 48;

std::string der_of_jwk(const Json& jwk) {
  if (text_in(member(jwk, "kty")) != "EC" || text_in(member(jwk, "crv")) != "P-384") return {};
  std::string der{before_point};
  for (const char* name : {"x", "y"}) {
    const std::string coordinate = from_base64(text_in(member(jwk, name))).value_or("");
    if (coordinate.size() != coordinate_size) return {};
    der += coordinate;
  }
  return der;
}

std::string signature_part(const KeyPair& signer, std::string_view message) {
  return token::encode_part(text_of(signer.sign(bytes_of(message))));
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text = token::encode_part(bytes);
  std::replace(text.begin(), text.end(), '-', '+');
  std::replace(text.begin(), text.end(), '_', '/');
  return text.append((4 - (text.size() % 4)) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string part{text.substr(0, text.find_last_not_of('=') + 1)};
  std::replace(part.begin(), part.end(), '+', '-');
  std::replace(part.begin(), part.end(), '/', '_');
  return token::decode_part(part);
}

Bytes p384_key_in(const Json& value) {
  const std::string der = value.is_object() ? der_of_jwk(value) : from_base64(text_in(value)).value_or("");
  if (der.size() != before_point.size() + (2 * coordinate_size) || !der.starts_with(before_point)) return {};
  return {der.begin(), der.end()};
}

Json jwk_of(ByteView public_key) {
  const std::string_view point = text_of(public_key).substr(before_point.size());
  return {{"kty", "EC"},
          {"crv", "P-384"},
          {"x", token::encode_part(point.substr(0, coordinate_size))},
          {"y", token::encode_part(point.substr(coordinate_size))}};
}

std::string self_signed_token(const KeyPair& signer, const Json& claims) {
  const Json header{{"alg", "ES384"}, {"x5u", to_base64(text_of(signer.public_key()))}};
  const std::string message = token::encode_part(header.dump()) + '.' + token::encode_part(claims.dump());
  return message + '.' + signature_part(signer, message);
}

std::string detached_signature(const KeyPair& signer, std::string_view payload) {
  const std::string header = token::encode_part(R"({"alg":"ES384"})");
  return header + ".." + signature_part(signer, header + '.' + token::encode_part(payload));
}

Jws::Jws(std::string_view text, std::string_view name, std::size_t longest) : name_{name} {
  if (text.size() > longest) refuse(fmt::format(" has over {} bytes", longest));
  if (std::count(text.begin(), text.end(), '.') != 2 || !token::has_token_characters(text))
    refuse(" is not three parts in base64url, with dots between them");
  const std::size_t header_size = text.find('.');
  signed_part_ = text.substr(0, text.rfind('.'));
  payload_part_ = signed_part_.substr(header_size + 1);
  if (header_size > longest_jwt) refuse("'s header is too long");
  auto header = token::parse_object(token::decode_part(text.substr(0, header_size)).value_or(""));
  if (!header) refuse("'s header is not a JSON object, or nests too deep");
  if (header->contains("crit")) refuse("'s header demands an extension, and none is known here");
  header_ = std::move(*header);
  signature_ = token::decode_part(text.substr(signed_part_.size() + 1)).value_or("");
}

std::string Jws::payload() const {
  std::string text = token::decode_part(payload_part_).value_or("");
  if (!token::is_object(text)) refuse("'s claims are not a JSON object, or nest too deep");
  return text;
}

Json Jws::claims() const { return token::parse_object(payload()).value(); }

void Jws::require_algorithm(std::string_view algorithm) const {
  if (text_in(member(header_, "alg")) != algorithm) refuse(fmt::format("'s algorithm is not {}", algorithm));
}

void Jws::require_signed_by(ByteView key) const { verify(key, signed_part_); }

void Jws::require_detached_signed_by(ByteView key, std::string_view payload) const {
  if (!payload_part_.empty()) refuse(" has a payload of its own");
  verify(key, std::string{signed_part_} + token::encode_part(payload));
}

void Jws::verify(ByteView key, std::string_view message) const {
  require_algorithm("ES384");
  try {
    if (!KeyPair::verify(key, bytes_of(message), signature())) refuse("'s signature is wrong");
  } catch (const std::invalid_argument&) {
    refuse("'s signer has no P-384 key");
  }
}

void Jws::refuse(std::string_view flaw) const { throw Refusal{std::string{name_}.append(flaw)}; }

}  // namespace tickferry::detail::authority
