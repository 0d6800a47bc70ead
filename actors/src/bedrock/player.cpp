#include "bedrock/player.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <utility>

#include "net/bedrock/refusal.hpp"
#include "net/token/openssl_errors.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::login {
namespace {

std::string hashed_uuid(const std::string& text, const EVP_MD* hash, unsigned version) {
  const token::ErrorScope errors;
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  if (EVP_Digest(text.data(), text.size(), bytes.data(), nullptr, hash, nullptr) != 1)
    throw authority::Refusal::for_now("the server's OpenSSL lacks the hash for a player's UUID");
  bytes[6] = static_cast<unsigned char>((bytes[6] & 0x0fU) | (version << 4U));
  bytes[8] = static_cast<unsigned char>((bytes[8] & 0x3fU) | 0x80U);
  std::string uuid;
  for (std::size_t index = 0; index < 16; ++index)
    uuid += fmt::format("{}{:02x}", index >= 4 && index <= 10 && index % 2 == 0 ? "-" : "", bytes[index]);
  return uuid;
}

bool is_fit_to_show(std::string_view name) noexcept {
  if (name.size() > 64 || trim(name).empty()) return false;
  while (!name.empty()) {
    if (!take_character(name).is_printable()) return false;
  }
  return true;
}

}  // namespace

// Other servers give an account the same UUID, of version 3. Anyone else's has another version, so that no
// name can lead to an account's.
bedrock::Player player_named(std::string name, std::string xuid) {
  if (!is_fit_to_show(name)) throw authority::Refusal{"the name is not 1 to 64 bytes of printable text"};
  const bool signed_in = !xuid.empty();
  std::string uuid = signed_in ? hashed_uuid("pocket-auth-1-xuid:" + xuid, EVP_md5(), 3)
                               : hashed_uuid("tickferry-offline:" + name, EVP_sha256(), 8);
  return {.name = std::move(name), .xuid = std::move(xuid), .uuid = std::move(uuid), .signed_in = signed_in};
}

}  // namespace tickferry::detail::login
