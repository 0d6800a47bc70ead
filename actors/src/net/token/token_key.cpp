#include "tickferry/token.hpp"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <stdexcept>

#include "net/openssl.hpp"
#include "net/token/gate.hpp"
#include "net/token/json.hpp"
#include "net/token/key.hpp"
#include "net/token/signature.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry {
namespace {

namespace token = detail::token;

void require_text(std::string_view name, std::string_view value) {
  if (value.empty()) throw std::invalid_argument{fmt::format("a token's {} must be set", name)};
  if (detail::find_invalid_utf8(value) != std::string_view::npos)
    throw std::invalid_argument{fmt::format("a token's {} must be UTF-8", name)};
}

token::Json further_claims(std::string_view text) {
  std::optional<token::Json> claims = token::parse_object(text.empty() ? "{}" : text);
  if (!claims) {
    throw std::invalid_argument{
        fmt::format(R"(a token's claims must be a JSON object, such as {{"team": "red"}}, at most {} deep)",
                    token::deepest_json)};
  }
  for (const char* name : {"sub", "aud", "exp", "jti"}) {
    if (claims->contains(name))
      throw std::invalid_argument{fmt::format("`{}` is set for each token; remove it from the claims", name)};
  }
  if (claims->contains("nbf") && !claims->at("nbf").is_number())
    throw std::invalid_argument{"`nbf` must be a number of seconds since 1970"};
  return std::move(*claims);
}

std::string new_token_id() {
  std::string bytes(16, '\0');
  detail::prepare_openssl();
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1)
    throw std::runtime_error{"the system gives no random bytes for a token's id"};
  return token::encode_part(bytes);
}

}  // namespace

TokenKey TokenKey::load(const std::filesystem::path& file) {
  TokenKey key;
  key.text_ = token::load_key(file, token::KeyUse::signing);
  return key;
}

TokenKey TokenKey::parse(std::string_view text) {
  TokenKey key;
  key.text_ = token::parse_key(text, token::KeyUse::signing);
  return key;
}

TokenKey::~TokenKey() { token::wipe_key(text_); }

std::string TokenKey::issue(const TokenOptions& options) const {
  require_text("subject", options.subject);
  require_text("audience", options.audience);
  if (options.lifetime < std::chrono::seconds{1} || options.lifetime > std::chrono::days{365})
    throw std::invalid_argument{"a token's lifetime must be from 1 s to 365 days"};
  const auto expires = std::chrono::system_clock::now().time_since_epoch() + options.lifetime;
  token::Json claims = further_claims(options.claims);
  claims["sub"] = options.subject;
  claims["aud"] = options.audience;
  claims["exp"] = std::chrono::ceil<std::chrono::seconds>(expires).count();
  claims["jti"] = new_token_id();

  const std::string header = fmt::format(R"({{"alg":"{}","typ":"JWT"}})", token::algorithm_of(text_));
  const std::string message = token::encode_part(header) + '.' + token::encode_part(claims.dump());
  std::string whole = message + '.' + token::sign(text_, message);
  if (whole.size() > detail::TokenGate::longest_token)
    throw std::invalid_argument{
        "this token would have over 8 KiB, which no listener takes; shorten its claims"};
  return whole;
}

}  // namespace tickferry
