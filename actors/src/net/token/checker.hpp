#pragma once
#include <memory>
#include <string>

#include "net/token/gate.hpp"

namespace tickferry::detail::token {

/// The gate of one key and one audience. Any thread.
class Checker final : public TokenGate {
 public:
  /// `key` is one that key.hpp has given for checking.
  Checker(std::string key, std::string audience, std::shared_ptr<UsedTokens> used);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() override;

  [[nodiscard]] Verdict look_at(std::string_view token,
                                std::chrono::system_clock::time_point now) const override;
  std::string use_up(const Claims& claims, std::chrono::system_clock::time_point now) override;

 private:
  /// Empty if the token is signed with the key.
  [[nodiscard]] std::string forgery_in(std::string_view token) const;
  [[nodiscard]] UsedTokens::Id id_of(const Claims& claims) const;

  std::string key_;
  const std::string audience_;
  const std::shared_ptr<UsedTokens> used_;
};

}  // namespace tickferry::detail::token
