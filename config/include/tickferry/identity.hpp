#pragma once
/// @file
/// The keys of the secure handshake. Plain values, for any thread.
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tickferry/codec_options.hpp"

namespace tickferry {

namespace detail {
struct IdentityAccess;
}

/// What a client knows its server by: an X25519 public key. It is no secret.
struct PublicKey {
  Key bytes{};

  /// From 64 hex digits. Throws std::invalid_argument.
  static PublicKey parse(std::string_view text);
  /// As 64 hex digits.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const PublicKey&) const = default;
};

/// A server's lasting key pair.
class Identity {
 public:
  /// Makes a new, random one.
  static Identity generate();
  /// From a file of `tickferry keygen`. Throws ConfigError, which quotes none of it.
  static Identity load(const std::filesystem::path& file);
  /// As load(), from that file's text.
  static Identity parse(std::string_view text);

  Identity(const Identity&) = default;
  Identity& operator=(const Identity&) = default;
  /// Wipes the private key.
  ~Identity();

  /// What its clients need, as their `server_key`.
  [[nodiscard]] const PublicKey& public_key() const noexcept { return public_key_; }
  /// The text of its file, which holds the private key.
  [[nodiscard]] std::string to_secret_text() const;

 private:
  friend struct detail::IdentityAccess;
  /// From the version of its file, and the key in it.
  Identity(int version, const Key& secret);

  std::optional<Key> signing_key_;  // Ed25519, from which the other follows; a file of version 1 has none
  Key private_key_;
  PublicKey public_key_;
};

namespace detail {
struct IdentityAccess {
  static Identity read(std::string_view text, std::string_view source);
  static const Key& private_key(const Identity& identity) noexcept { return identity.private_key_; }
  static const std::optional<Key>& signing_key(const Identity& identity) noexcept {
    return identity.signing_key_;
  }
};
}  // namespace detail

}  // namespace tickferry
