#pragma once
// Who may use a listener.
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"

namespace tickferry::detail::http {

using Digest = std::array<std::uint8_t, 32>;
Digest sha256(std::string_view text);

/// Both throw std::runtime_error, which starts with `setting` and never holds the token.
std::string token_from_file(const std::string& file, const std::string& setting);
std::string token_from_environment(const std::string& variable, const std::string& setting);

/// Constant once made; any thread.
class Access {
 public:
  /// `host` is the listener's own. With `any_host`, a client may call it by any name. So it may with `tls`,
  /// since a browser then checks the name against the certificate.
  Access(std::string host, bool any_host, const std::optional<std::string>& token, bool tls = false);

  /// Throws a Refusal for a foreign Host, Origin or page, or a missing or wrong token.
  void check(const Request& request) const;
  /// For an answer that holds no data, and to which any page may link.
  void check_host_and_origin(const Request& request) const;
  /// As check(), for what the inspector's page may ask from behind a proxy. Only with a token.
  void check_behind_proxy(const Request& request) const;

  /// Whether a token that is sent to it can cross a network in the clear.
  [[nodiscard]] bool exposes_token() const;

 private:
  void check_token(const Request& request) const;
  [[nodiscard]] bool is_own_host(const std::string& header) const;
  static bool has_token(const Request& request, const Digest& expected);

  std::string host_;
  bool any_host_;
  std::string scheme_;
  std::optional<Digest> token_;  // a digest, so that comparing takes as long whatever the lengths
};

}  // namespace tickferry::detail::http
