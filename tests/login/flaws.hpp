#pragma once
// Tokens that each fail one check alone. Both an offer and a Login must refuse them all.
#include <functional>
#include <vector>

#include "login/issuer.hpp"

namespace tickferry::test {

struct Flaw {
  const char* refusal;
  std::function<void(Draft&)> spoil;
};

inline std::vector<Flaw> flaws() {
  const auto claim = [](const char* name, const json& value) {
    return [=](Draft& token) { token.claims[name] = value; };
  };
  const auto without = [](const char* name) { return [=](Draft& token) { token.claims.erase(name); }; };
  const auto header = [](const char* name, const json& value) {
    return [=](Draft& token) { token.header[name] = value; };
  };
  json other_curve = jwk_of(KeyPair::generate());
  other_curve["crv"] = "P-256";
  const std::string issuer = BedrockConfig{}.issuer;
  return {
      {"the token's algorithm is not RS256", header("alg", "none")},
      {"the token's algorithm is not RS256", header("alg", "HS256")},
      {"the token's header demands an extension", header("crit", json::array({"b64"}))},
      {"the token has no `kid`", [](Draft& token) { token.header.erase("kid"); }},
      {"the token's `kid` is not in the issuer's key set", header("kid", "third")},
      {"the token's signature is wrong", [](Draft& token) { token.signer = &second_issuer(); }},
      {"the token's signature is wrong",  // though it brings its signer's key along
       [](Draft& token) {
         token.signer = &second_issuer();
         token.header["jwk"] = second_issuer().jwk();
       }},
      {"the token is from another issuer", claim("iss", issuer.substr(0, issuer.size() - 1))},
      {"the token is from another issuer", without("iss")},
      {"the token is for another audience", claim("aud", "api://other")},
      {"the token is for another audience", claim("aud", json::array({"api://other"}))},
      {"the token is for another audience", without("aud")},
      {"the token has no `exp`", without("exp")},
      {"the token's `exp` is not a number", claim("exp", "tomorrow")},
      {"the token's `exp` is not a number", [](Draft& token) { token.claims["exp"] = token.now * 1000; }},
      {"the token has expired", [](Draft& token) { token.claims["exp"] = token.now - 60; }},
      {"the token's `nbf` is not a number", claim("nbf", nullptr)},
      {"the token is not yet valid", [](Draft& token) { token.claims["nbf"] = token.now + 61; }},
      {"the token's `cpk` is not a P-384 key", without("cpk")},
      {"the token's `cpk` is not a P-384 key", claim("cpk", base64(std::string(120, 'x')))},
      {"the token's `cpk` is not a P-384 key", claim("cpk", other_curve)},
      {"signer has no P-384 key",
       [](Draft& token) {  // a point that is not on the curve
         std::string der = decoded(token.claims["cpk"]);
         der.back() ^= 1;
         token.claims["cpk"] = base64(der);
       }},
      {"the token has no XUID", without("xid")},
      {"the token has no XUID", claim("xid", "")},
      {"the token has no XUID", claim("xid", "0")},
      {"the token has no XUID", claim("xid", "25x")},
      {"the token has over 16384 bytes", claim("more", std::string(13'000, 'x'))},
      {"the token's claims are not a JSON object, or nest too deep",
       claim("more", json::parse(std::string(40, '[') + std::string(40, ']')))},
  };
}

/// What is unusual, and must pass.
inline std::vector<std::function<void(Draft&)>> oddities(const KeyPair& key) {
  return {
      [](Draft& /*token*/) {},
      [&key](Draft& token) { token.claims["cpk"] = jwk_of(key); },
      [](Draft& token) {
        token.claims["aud"] = json::array({"api://other", BedrockConfig{}.audience});
      },
      [](Draft& token) { token.claims["exp"] = token.now - 59; },
      [](Draft& token) { token.claims["nbf"] = token.now + 60; },
      [](Draft& token) { token.claims.erase("nbf"); },
  };
}

}  // namespace tickferry::test
