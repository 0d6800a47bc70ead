#pragma once
/// @file
/// Issuing the tokens that a listener asks for. Link tickferry::token, which `quic` and `websocket` bring.
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "tickferry/clock.hpp"

namespace tickferry {

/// For TokenKey::issue(). Set fields by name, because more may be added.
struct TokenOptions {
  std::string subject{};   ///< Who the player is. It must be set.
  std::string audience{};  ///< The `audience` of the listener that it is for. It must be set.
  Duration lifetime = std::chrono::seconds{60};
  std::string claims{};  ///< Further ones, as a JSON object.
};

/// What signs tokens: a shared secret for HS256, or a PEM private key for ES256. Any thread.
class TokenKey {
 public:
  /// Throws std::runtime_error, which quotes none of the file.
  static TokenKey load(const std::filesystem::path& file);
  /// As load(), from that file's text.
  static TokenKey parse(std::string_view text);

  TokenKey(const TokenKey&) = default;
  TokenKey& operator=(const TokenKey&) = default;
  /// Wipes the key.
  ~TokenKey();

  /// A JWT that lets one client in, once. Throws std::invalid_argument for an option that cannot work.
  [[nodiscard]] std::string issue(const TokenOptions& options) const;

 private:
  TokenKey() = default;

  std::string text_;
};

}  // namespace tickferry
