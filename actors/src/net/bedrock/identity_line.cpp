#include "net/bedrock/identity_line.hpp"

#include "net/bedrock/jws.hpp"
#include "net/bedrock/refusal.hpp"

namespace tickferry::detail::authority {

// Its `idp` is not read: nothing signs that, and the settings say who the issuer is.
Assertion read_identity_line(std::string_view value) {
  const std::optional<Json> envelope = token::parse_object(from_base64(value).value_or(""));
  if (!envelope) throw Refusal{"the offer's identity is not a JSON object in base64"};
  const Json inside = token::parse_object(text_in(member(*envelope, "assertion"))).value_or(Json{});
  Assertion assertion{std::string{text_in(member(inside, "token"))},
                      std::string{text_in(member(inside, "fingerprints"))}};
  if (assertion.token.empty() || assertion.fingerprints.empty())
    throw Refusal{"the offer's identity has no assertion with a token and fingerprints"};
  return assertion;
}

std::string write_identity_line(const Assertion& assertion) {
  const Json inside{{"token", assertion.token}, {"fingerprints", assertion.fingerprints}};
  const Json envelope{{"idp", {{"domain", "self"}, {"protocol", "default"}}}, {"assertion", inside.dump()}};
  return to_base64(envelope.dump());
}

// Both ends must arrive at the same bytes: sorted names and no spaces, as dump() writes them.
std::string signed_text_of(const std::vector<Fingerprint>& fingerprints) {
  Json list = Json::array();
  for (const auto& [algorithm, digest] : fingerprints)
    list.push_back(Json{{"algorithm", algorithm}, {"digest", digest}});
  return Json{{"fingerprint", std::move(list)}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tickferry::detail::authority
