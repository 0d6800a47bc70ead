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
  /// A good token is used up by this. An empty one is refused as missing.
  virtual Verdict check(std::string_view token, std::chrono::system_clock::time_point now) = 0;
};

}  // namespace tickferry::detail
