#include "tickferry/identity.hpp"

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <stdexcept>

#include "source_text.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/detail/noise.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry {
namespace {

// The file is one line: this, its version, a colon and the private key.
constexpr std::string_view identity_mark = "tickferry-identity-";

std::optional<Key> key_from_hex(std::string_view digits) {
  Key key{};
  if (digits.size() != 2 * key.size()) return std::nullopt;
  for (std::size_t index = 0; index < key.size(); ++index) {
    const char* const pair = &digits[2 * index];
    if (std::from_chars(pair, pair + 2, key[index], 16).ptr != pair + 2) return std::nullopt;
  }
  return key;
}

std::string key_as_hex(const Key& key) { return fmt::format("{:02x}", fmt::join(key, "")); }

}  // namespace

PublicKey PublicKey::parse(std::string_view text) {
  if (text.find(identity_mark) != std::string_view::npos)
    throw std::invalid_argument{"this is an identity, which must stay secret, and not its public key"};
  const std::optional<Key> key = key_from_hex(detail::trim(detail::without_bom(text)));
  if (!key) throw std::invalid_argument{"a public key is 64 hex digits"};
  return {*key};
}

std::string PublicKey::to_string() const { return key_as_hex(bytes); }

Identity::Identity(int version, const Key& secret)
    : signing_key_{version == 1 ? std::nullopt : std::optional{secret}},
      private_key_{signing_key_ ? detail::private_key_of_signer(secret) : secret},
      public_key_{detail::public_key_of(private_key_)} {}

Identity::~Identity() {
  detail::wipe(private_key_);
  if (signing_key_) detail::wipe(*signing_key_);
}

Identity Identity::generate() { return {2, detail::new_private_key()}; }

Identity Identity::load(const std::filesystem::path& file) {
  return detail::IdentityAccess::read(settings::read_source(file), file.string());
}

Identity Identity::parse(std::string_view text) { return detail::IdentityAccess::read(text, {}); }

std::string Identity::to_secret_text() const {
  return fmt::format("{}{}:{}\n", identity_mark, signing_key_ ? 2 : 1,
                     key_as_hex(signing_key_.value_or(private_key_)));
}

Identity detail::IdentityAccess::read(std::string_view text, std::string_view source) {
  const auto refusal = [&](const char* why) { return ConfigError{source, {{.message = why}}}; };
  text = trim(without_bom(text));
  if (const auto problem = settings::screen(text)) throw ConfigError{source, {*problem}};
  if (key_from_hex(text))
    throw refusal(
        "this looks like a public key, or a bare private one; name the file that `tickferry keygen` made");
  if (!text.starts_with(identity_mark))
    throw refusal("this is not an identity; make one with `tickferry keygen`");
  text.remove_prefix(identity_mark.size());
  if (!text.starts_with("1:") && !text.starts_with("2:"))
    throw refusal("this identity is not of version 1 or 2, the only ones that are known here");
  const std::optional<Key> key = key_from_hex(text.substr(2));
  if (!key) throw refusal("this identity is damaged: 64 hex digits, and nothing else, must follow its colon");
  return {text.front() - '0', *key};
}

}  // namespace tickferry
