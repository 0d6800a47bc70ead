#pragma once
// All that we use of cpp-jwt: its base64url and its signatures. A key is one that key.hpp has given.
// Its decode() is not used. That reads the real clock, takes the algorithm from the token, judges the claims
// before the signature, and refuses an array of audiences.
#include <optional>
#include <string>
#include <string_view>

namespace tickferry::detail::token {

std::string encode_part(std::string_view bytes);
/// Nothing unless encode_part() would have written just this.
std::optional<std::string> decode_part(std::string_view part);

/// "HS256" or "ES256"
std::string_view algorithm_of(std::string_view key) noexcept;
/// The token's last part. Throws std::runtime_error if OpenSSL fails.
std::string sign(std::string_view key, std::string_view message);
bool is_signed(std::string_view key, std::string_view message, std::string_view signature);

}  // namespace tickferry::detail::token
