#pragma once
// The value of `a=identity`, which has one form in an offer and in an answer.
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "net/bedrock/offer_gate.hpp"

namespace tickferry::detail::authority {

inline constexpr std::size_t longest_identity_line = 32 << 10;

struct Assertion {
  std::string token;         // names a key, as its `cpk`
  std::string fingerprints;  // that key's detached signature of signed_text_of() them
};

/// Throws a Refusal.
Assertion read_identity_line(std::string_view value);
std::string write_identity_line(const Assertion& assertion);

std::string signed_text_of(const std::vector<Fingerprint>& fingerprints);

}  // namespace tickferry::detail::authority
