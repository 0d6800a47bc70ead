#include "net/bedrock/issuer_keys.hpp"

#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <stdexcept>

#include "net/bedrock/jws.hpp"
#include "net/token/openssl_errors.hpp"

namespace tickferry::detail::authority {
namespace {

using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

Number number_in(const Json& value) {
  const std::string digits = from_base64(text_in(value)).value_or("");
  return {BN_bin2bn(bytes_of(digits).data(), static_cast<int>(digits.size()), nullptr), BN_free};
}

bool is_for_rs256(const Json& jwk) {
  const auto is_absent_or = [&](const char* name, std::string_view text) {
    return !jwk.contains(name) || text_in(member(jwk, name)) == text;
  };
  return text_in(member(jwk, "kty")) == "RSA" && is_absent_or("use", "sig") && is_absent_or("alg", "RS256");
}

/// Null if it is weak, or so large that each check would be slow.
std::shared_ptr<EVP_PKEY> rsa_key_in(const Json& jwk) {
  const token::ErrorScope errors;
  const Number modulus = number_in(member(jwk, "n"));
  const Number exponent = number_in(member(jwk, "e"));
  const auto has_bits = [](const Number& number, int least, int most) {
    return number && BN_num_bits(number.get()) >= least && BN_num_bits(number.get()) <= most;
  };
  if (!has_bits(modulus, 2048, 8192) || !has_bits(exponent, 2, 64)) return nullptr;

  const std::unique_ptr<OSSL_PARAM_BLD, decltype(&OSSL_PARAM_BLD_free)> list{OSSL_PARAM_BLD_new(),
                                                                             OSSL_PARAM_BLD_free};
  if (!list || OSSL_PARAM_BLD_push_BN(list.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get()) != 1 ||
      OSSL_PARAM_BLD_push_BN(list.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get()) != 1)
    return nullptr;
  const std::unique_ptr<OSSL_PARAM, decltype(&OSSL_PARAM_free)> fields{OSSL_PARAM_BLD_to_param(list.get()),
                                                                       OSSL_PARAM_free};
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> maker{
      EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr), EVP_PKEY_CTX_free};
  EVP_PKEY* key = nullptr;
  if (!fields || !maker || EVP_PKEY_fromdata_init(maker.get()) != 1 ||
      EVP_PKEY_fromdata(maker.get(), &key, EVP_PKEY_PUBLIC_KEY, fields.get()) != 1)
    return nullptr;
  return {key, EVP_PKEY_free};
}

}  // namespace

bool IssuerKey::has_signed(std::string_view message, ByteView signature) const {
  const token::ErrorScope errors;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> check{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  return check && EVP_DigestVerifyInit(check.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
         EVP_DigestVerify(check.get(), signature.data(), signature.size(), bytes_of(message).data(),
                          message.size()) == 1;
}

IssuerKeys parse_key_set(std::string_view text) {
  if (text.size() > largest_key_set) throw std::runtime_error{"this has over 256 KiB, so it is no key set"};
  const std::optional<Json> set = token::parse_object(text);
  if (!set || !member(*set, "keys").is_array())
    throw std::runtime_error{R"(this is not a key set, which is JSON of the form {"keys": [...]})"};
  const Json& list = set->at("keys");
  if (list.size() > most_issuer_keys)
    throw std::runtime_error{fmt::format("this key set has over {} keys", most_issuer_keys)};
  IssuerKeys keys;
  for (const Json& jwk : list) {
    const std::string_view id = text_in(member(jwk, "kid"));
    if (id.empty() || !is_for_rs256(jwk)) continue;
    if (auto key = rsa_key_in(jwk)) keys.emplace(id, IssuerKey{std::move(key)});
  }
  if (keys.empty())
    throw std::runtime_error{"this key set has no RSA key for RS256 with a `kid` and 2048 to 8192 bits"};
  return keys;
}

}  // namespace tickferry::detail::authority
