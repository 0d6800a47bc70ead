#include "net/bedrock/server_identity.hpp"

#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "net/bedrock/jws.hpp"
#include "net/token/openssl_errors.hpp"

namespace tickferry::detail::authority {

// HKDF-SHA-384 with no salt. Its output fails to be a scalar of P-384 once in 2^194.
KeyPair lasting_key_of(const Identity& identity) {
  const ByteView label = bytes_of("tickferry nethernet server key 1");
  const Key& secret = IdentityAccess::private_key(identity);
  const token::ErrorScope errors;
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> hkdf{
      EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr), EVP_PKEY_CTX_free};
  std::array<std::uint8_t, 48> scalar{};
  std::size_t size = scalar.size();
  if (!hkdf || EVP_PKEY_derive_init(hkdf.get()) != 1 ||
      EVP_PKEY_CTX_set_hkdf_md(hkdf.get(), EVP_sha384()) != 1 ||
      EVP_PKEY_CTX_set1_hkdf_key(hkdf.get(), secret.data(), static_cast<int>(secret.size())) != 1 ||
      EVP_PKEY_CTX_add1_hkdf_info(hkdf.get(), label.data(), static_cast<int>(label.size())) != 1 ||
      EVP_PKEY_derive(hkdf.get(), scalar.data(), &size) != 1)
    throw std::runtime_error{"OpenSSL cannot derive the key for nethernet:// from the identity"};
  const KeyPair key = KeyPair::from_scalar(scalar);
  OPENSSL_cleanse(scalar.data(), scalar.size());
  return key;
}

ServerIdentity::ServerIdentity(const KeyPair& key, const Fingerprint& own)
    : key_{key}, signed_fingerprint_{detached_signature(key, signed_text_of({own}))} {}

const std::string& ServerIdentity::line(Date now) {
  if (!line_.empty() && now >= issued_ && now < issued_ + renewal) return line_;
  const auto second = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch());
  const Json claims{
      {"cpk", jwk_of(key_.public_key())}, {"iat", second.count()}, {"exp", (second + lifetime).count()}};
  line_ = write_identity_line({self_signed_token(key_, claims), signed_fingerprint_});
  issued_ = now;
  return line_;
}

}  // namespace tickferry::detail::authority
