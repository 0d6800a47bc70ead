#pragma once
// The tests' own issuer and clients. They share no code of tokens with the library, and sign what they are
// given.
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <chrono>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "tickferry/config.hpp"
#include "tickferry/key_pair.hpp"
#include "token/issuer.hpp"

namespace tickferry::test {

using nlohmann::json;

inline const std::string adas_xuid = "2535400000000001";
inline const std::string adas_uuid = "058728db-7a88-3a63-af82-7174a02a2e35";  // as bedrock-protocol has it

inline std::string string_of(ByteView bytes) { return std::string{tickferry::text_of(bytes)}; }

inline std::string base64(const std::string& bytes) {
  std::string text = base64url(bytes);
  std::replace(text.begin(), text.end(), '-', '+');
  std::replace(text.begin(), text.end(), '_', '/');
  return text.append((4 - (text.size() % 4)) % 4, '=');
}

/// Of either alphabet.
inline std::string decoded(std::string text) {
  std::erase(text, '=');
  std::replace(text.begin(), text.end(), '-', '+');
  std::replace(text.begin(), text.end(), '_', '/');
  const std::size_t size = text.size() * 3 / 4;
  text.append((4 - (text.size() % 4)) % 4, 'A');
  Bytes bytes(text.size());
  EVP_DecodeBlock(bytes.data(), bytes_of(text).data(), static_cast<int>(text.size()));
  return string_of(bytes).substr(0, size);
}

/// The header is part 0.
inline std::string part_of(std::string token, int index) {
  for (; index > 0; --index) token.erase(0, token.find('.') + 1);
  return decoded(token.substr(0, token.find('.')));
}

inline std::int64_t seconds_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

class Issuer {
 public:
  explicit Issuer(std::string id, std::size_t bits = 2048)
      : id_{std::move(id)}, key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits), EVP_PKEY_free} {}

  [[nodiscard]] json jwk() const {
    return {{"kty", "RSA"},
            {"use", "sig"},
            {"kid", id_},
            {"n", number(OSSL_PKEY_PARAM_RSA_N)},
            {"e", number(OSSL_PKEY_PARAM_RSA_E)}};
  }
  [[nodiscard]] std::string key_set() const { return json{{"keys", json::array({jwk()})}}.dump(); }

  [[nodiscard]] std::string sign(const std::string& header, const std::string& claims) const {
    const std::string message = base64url(header) + '.' + base64url(claims);
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer{EVP_MD_CTX_new(), EVP_MD_CTX_free};
    Bytes signature(static_cast<std::size_t>(EVP_PKEY_get_size(key_.get())));
    std::size_t size = signature.size();
    EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key_.get());
    EVP_DigestSign(signer.get(), signature.data(), &size, bytes_of(message).data(), message.size());
    return message + '.' + base64url(string_of(signature));
  }

 private:
  [[nodiscard]] std::string number(const char* name) const {
    BIGNUM* value = nullptr;
    EVP_PKEY_get_bn_param(key_.get(), name, &value);
    Bytes digits(static_cast<std::size_t>(BN_num_bytes(value)));
    BN_bn2bin(value, digits.data());
    BN_free(value);
    return base64url(string_of(digits));
  }

  std::string id_;
  std::shared_ptr<EVP_PKEY> key_;
};

/// The one that the servers trust, and another.
inline const Issuer& issuer() {
  static const Issuer made{"first"};
  return made;
}
inline const Issuer& second_issuer() {
  static const Issuer made{"second"};
  return made;
}

inline std::string der_of(const KeyPair& key) { return base64(string_of(key.public_key())); }
inline json jwk_of(const KeyPair& key) {
  const std::string der = string_of(key.public_key());
  return {{"kty", "EC"},
          {"crv", "P-384"},
          {"x", base64url(der.substr(24, 48))},
          {"y", base64url(der.substr(72))}};
}

inline std::string es384(const KeyPair& key, const std::string& claims) {
  const std::string message =
      base64url(json{{"alg", "ES384"}, {"x5u", der_of(key)}}.dump()) + '.' + base64url(claims);
  return message + '.' + base64url(string_of(key.sign(bytes_of(message))));
}

/// A good token of the issuer's, which a test may spoil before it is signed.
struct Draft {
  explicit Draft(const KeyPair& key, std::int64_t date = seconds_now())
      : now{date},
        claims{{"iss", BedrockConfig{}.issuer},
               {"aud", BedrockConfig{}.audience},
               {"nbf", date},
               {"exp", date + 3600},
               {"cpk", der_of(key)},
               {"xid", adas_xuid},
               {"xname", "Ada"}} {}

  [[nodiscard]] std::string text() const { return signer->sign(header.dump(), claims.dump()); }

  std::int64_t now;
  json header{{"alg", "RS256"}, {"kid", "first"}};
  json claims;
  const Issuer* signer = &issuer();
};

inline const std::string fingerprints_text = R"({"fingerprint":[{"algorithm":"sha-256","digest":"AA:BB"}]})";

/// The value of an offer's `a=identity`.
inline std::string identity_line(const std::string& token, const KeyPair& key,
                                 const std::string& fingerprints = fingerprints_text) {
  std::string signature = es384(key, fingerprints);
  const std::size_t payload = signature.find('.') + 1;
  signature.erase(payload, signature.rfind('.') - payload);
  const json assertion{{"token", token}, {"fingerprints", signature}};
  return base64(
      json{{"idp", {{"domain", ""}, {"protocol", "default"}}}, {"assertion", assertion.dump()}}.dump());
}

/// The identity of a Login.
inline std::string with_token(const std::string& token, int type = 0) {
  return json{{"AuthenticationType", type}, {"Token", token}}.dump();
}

inline Bytes with_protocol(Bytes packet, std::uint32_t protocol) {
  for (int shift = 24; shift >= 0; shift -= 8) packet.push_back(static_cast<std::uint8_t>(protocol >> shift));
  return packet;
}

inline Bytes login_packet(const std::string& identity, const std::string& client_data,
                          std::uint32_t protocol = 2169) {
  Bytes packet = with_protocol({1}, protocol);
  std::size_t size = identity.size() + client_data.size() + 8;
  for (; size >= 0x80; size >>= 7U) packet.push_back(static_cast<std::uint8_t>(size | 0x80U));
  packet.push_back(static_cast<std::uint8_t>(size));
  for (const std::string* block : {&identity, &client_data}) {
    for (unsigned shift = 0; shift < 32; shift += 8)
      packet.push_back(static_cast<std::uint8_t>(block->size() >> shift));
    packet.insert(packet.end(), block->begin(), block->end());
  }
  return packet;
}

}  // namespace tickferry::test
