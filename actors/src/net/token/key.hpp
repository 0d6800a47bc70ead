#pragma once
// From a key file to a key: a shared secret, or the PEM of one half of a P-256 pair.
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tickferry::detail::token {

enum class KeyUse : std::uint8_t { signing, checking };

/// These two throw std::runtime_error, which quotes none of the text.
std::string parse_key(std::string_view text, KeyUse use);
std::string load_key(const std::filesystem::path& file, KeyUse use);

/// Wherever it stands, since a public key that passed for a secret would let anyone sign.
inline bool is_pem(std::string_view text) noexcept {
  return text.find("-----BEGIN") != std::string_view::npos;
}

void wipe_key(std::string& key) noexcept;

}  // namespace tickferry::detail::token
