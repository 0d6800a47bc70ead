#pragma once
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "net/driver.hpp"
#include "net/token/characters.hpp"

namespace tickferry::detail {

/// Checks the tokens that peers show at one listener. Any thread.
class TokenGate {
 public:
  static constexpr std::size_t longest_token = token::longest;

  struct Verdict {
    std::shared_ptr<const Claims> claims{};  // null if it is refused
    std::string refusal{};                   // for the client and the log, so it quotes nothing of the token
  };

  /// Null if the listener asks for no token. Throws std::runtime_error if its key cannot be used.
  static std::shared_ptr<TokenGate> of(const ListenRequest& request);

  virtual ~TokenGate() = default;
  /// An empty token is refused as missing.
  [[nodiscard]] virtual Verdict look_at(std::string_view token,
                                        std::chrono::system_clock::time_point now) const = 0;
  /// For claims that look_at() has given. Returns why they are refused after all, if they are.
  virtual std::string use_up(const Claims& claims, std::chrono::system_clock::time_point now) = 0;

  /// Both at once.
  Verdict check(std::string_view token, std::chrono::system_clock::time_point now) {
    Verdict verdict = look_at(token, now);
    if (verdict.claims) verdict.refusal = use_up(*verdict.claims, now);
    if (!verdict.refusal.empty()) verdict.claims.reset();
    return verdict;
  }
};

}  // namespace tickferry::detail
