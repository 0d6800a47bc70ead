#pragma once
// An issuer that shares no code with the library's, and that signs whatever it is given.
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <string>

namespace tickferry::test {

inline const std::string token_secret = "a secret that is only for these tests";
inline const std::string hs256_header = R"({"alg":"HS256","typ":"JWT"})";

inline std::string base64url(const std::string& bytes) {
  std::string text((bytes.size() * 2) + 5, '\0');
  text.resize(static_cast<std::size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                                       reinterpret_cast<const unsigned char*>(bytes.data()),
                                                       static_cast<int>(bytes.size()))));
  std::erase(text, '=');
  std::replace(text.begin(), text.end(), '+', '-');
  std::replace(text.begin(), text.end(), '/', '_');
  return text;
}

inline std::string signed_token(const std::string& claims, const std::string& header = hs256_header,
                                const std::string& secret = token_secret) {
  const std::string message = base64url(header) + '.' + base64url(claims);
  std::array<unsigned char, 32> digest{};
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(), nullptr);
  return message + '.' + base64url({digest.begin(), digest.end()});
}

}  // namespace tickferry::test
