#include "net/token/checker.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "net/token/characters.hpp"
#include "net/token/json.hpp"
#include "net/token/key.hpp"
#include "net/token/signature.hpp"

namespace tickferry::detail {
namespace token {
namespace {

constexpr const char* has_expired = "the token has expired";
constexpr const char* used_before = "the token has been used before";

std::int64_t whole_seconds(std::chrono::system_clock::time_point time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

std::string malformed(std::string_view why) { return fmt::format("the token is malformed: {}", why); }
TokenGate::Verdict refused(std::string why) { return {.refusal = std::move(why)}; }

std::optional<Json> object_in(std::string_view part) {
  const std::optional<std::string> text = decode_part(part);
  return text ? parse_object(*text) : std::nullopt;
}

bool is_text(const Json& value) { return !text_in(value).empty(); }

/// Empty if each claim that we read is there, and of its type.
std::string_view flaw_in(const Json& claims) {
  const Json& audience = member(claims, "aud");
  if (!is_text(member(claims, "sub"))) return "it needs `sub`, as a string";
  if (!is_text(member(claims, "jti"))) return "it needs `jti`, as a string";
  if (!audience.is_string() && !audience.is_array()) return "it needs `aud`, as a string or an array";
  if (!is_time(member(claims, "exp"))) return "it needs `exp`, as a number of seconds since 1970";
  if (claims.contains("nbf") && !is_time(member(claims, "nbf")))
    return "its `nbf` is not a number of seconds since 1970";
  return {};
}

}  // namespace

Checker::Checker(std::string key, std::string audience, std::shared_ptr<UsedTokens> used)
    : key_{std::move(key)}, audience_{std::move(audience)}, used_{std::move(used)} {}

Checker::~Checker() { wipe_key(key_); }

TokenGate::Verdict Checker::look_at(std::string_view token, std::chrono::system_clock::time_point now) const {
  if (token.empty()) return refused("the token is missing, and this listener needs one");
  if (token.size() > longest_token) return refused(malformed("it has over 8 KiB"));
  if (!has_token_characters(token) || std::count(token.begin(), token.end(), '.') != 2)
    return refused(malformed("a JWT is three parts in base64url, with dots between them"));
  if (std::string why = forgery_in(token); !why.empty()) return refused(std::move(why));

  const std::size_t start = token.find('.') + 1;
  const std::optional<Json> claims = object_in(token.substr(start, token.rfind('.') - start));
  if (!claims) return refused(malformed("its claims are not a JSON object, or nest too deep"));
  if (const std::string_view flaw = flaw_in(*claims); !flaw.empty()) return refused(malformed(flaw));
  if (!names(claims->at("aud"), audience_)) return refused("the token is for another audience");
  const double seconds = std::chrono::duration<double>{now.time_since_epoch()}.count();
  const auto expires = claims->at("exp").get<double>();
  if (seconds >= expires) return refused(has_expired);
  if (seconds < claims->value("nbf", seconds)) return refused("the token is not yet valid");
  Claims proven{.subject = claims->at("sub").get<std::string>(),
                .id = claims->at("jti").get<std::string>(),
                .expires = static_cast<std::int64_t>(std::ceil(expires)),
                .json = claims->dump()};
  if (used_->has(id_of(proven), whole_seconds(now))) return refused(used_before);
  return {.claims = std::make_shared<const Claims>(std::move(proven))};
}

// The key alone decides how it is checked. The header is read only to refuse with a better reason.
std::string Checker::forgery_in(std::string_view token) const {
  const std::optional<Json> header = object_in(token.substr(0, token.find('.')));
  if (!header) return malformed("its header is not a JSON object, or nests too deep");
  if (text_in(member(*header, "alg")) != algorithm_of(key_))
    return fmt::format("the token's algorithm is not {}, which this listener needs", algorithm_of(key_));
  if (header->contains("crit")) return malformed("its header demands an extension, and none is known here");
  const std::size_t last_dot = token.rfind('.');
  if (!is_signed(key_, token.substr(0, last_dot), token.substr(last_dot + 1)))
    return "the token's signature does not match this listener's key";
  return {};
}

// With the key, since the issuers of two listeners may pick the same id.
UsedTokens::Id Checker::id_of(const Claims& claims) const {
  std::string named = key_ + '\0' + claims.id;
  UsedTokens::Id id{};
  SHA256(reinterpret_cast<const unsigned char*>(named.data()), named.size(), id.data());
  wipe_key(named);
  return id;
}

std::string Checker::use_up(const Claims& claims, std::chrono::system_clock::time_point now) {
  switch (used_->use(id_of(claims), claims.expires, whole_seconds(now))) {
    case UsedTokens::Outcome::first_use: return {};
    case UsedTokens::Outcome::used_before: return used_before;
    case UsedTokens::Outcome::expired: return has_expired;
    case UsedTokens::Outcome::full: break;
  }
  return "the server remembers too many used tokens to take another; try again later";
}

}  // namespace token

std::shared_ptr<TokenGate> TokenGate::of(const ListenRequest& request) {
  const std::string& file = request.options.token_key_file;
  if (file.empty()) return nullptr;
  try {
    return std::make_shared<token::Checker>(
        token::load_key(std::u8string{file.begin(), file.end()}, token::KeyUse::checking),
        request.options.audience, request.used_tokens ? request.used_tokens : std::make_shared<UsedTokens>());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{std::string{"token_key_file: "} + error.what()};
  }
}

}  // namespace tickferry::detail
