// The input is tried as a token, and then signed, as a header and claims with a line end between them.
#include <cstdlib>

#include "net/token/checker.hpp"
#include "token/issuer.hpp"
#include "token/vectors.hpp"

namespace {

using namespace tickferry;

void try_twice(const std::string& key, const std::string& token) {
  const std::chrono::system_clock::time_point now{std::chrono::seconds{1000}};
  detail::token::Checker gate{key, "eu1", std::make_shared<detail::UsedTokens>()};
  const auto [claims, refusal] = gate.check(token, now);
  if ((claims == nullptr) == refusal.empty()) std::abort();
  if (!claims) return;
  if (claims->subject.empty() || claims->id.empty() || claims->expires <= 1000) std::abort();
  if (gate.check(token, now).claims) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(data, data + size);
  try_twice(test::token_secret, input);
  try_twice(test::es256_public_key, input);
  if (const std::size_t line_end = input.find('\n'); line_end != std::string::npos)
    try_twice(test::token_secret, test::signed_token(input.substr(line_end + 1), input.substr(0, line_end)));
  return 0;
}
