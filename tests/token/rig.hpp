#pragma once
#include <gmock/gmock.h>

#include "net/token/checker.hpp"
#include "net/token/key.hpp"
#include "token/issuer.hpp"

namespace tickferry::test {

using detail::UsedTokens;
using detail::token::Checker;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

inline Checker checker_of(const std::string& key_text = token_secret, const std::string& audience = "eu1",
                          std::shared_ptr<UsedTokens> used = std::make_shared<UsedTokens>()) {
  return {detail::token::parse_key(key_text, detail::token::KeyUse::checking), audience, std::move(used)};
}

}  // namespace tickferry::test
