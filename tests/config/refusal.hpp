#pragma once
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "tickferry/config.hpp"

namespace tickferry::test {

/// The ConfigError that `action` throws. The test fails if there is none.
template <class Action>
ConfigError error_of(Action action) {
  try {
    action();
  } catch (const ConfigError& error) {
    return error;
  }
  ADD_FAILURE() << "it was accepted";
  return {"", {}};
}

inline ConfigError refusal_of(std::string_view toml, std::string_view table = {}) {
  return error_of([&] { Config::parse(toml, table); });
}

struct Refusal {
  std::string toml;
  std::size_t line;
  std::string key;
  std::string says;
};

/// Each text must have exactly that one problem.
inline void expect_refusals(const std::vector<Refusal>& cases) {
  for (const Refusal& expected : cases) {
    SCOPED_TRACE(expected.toml.substr(0, 200));
    const ConfigError error = refusal_of(expected.toml);
    EXPECT_EQ(error.problems().size(), 1U) << error.what();
    if (error.problems().empty()) continue;
    EXPECT_EQ(error.problems()[0].line, expected.line);
    EXPECT_EQ(error.problems()[0].key, expected.key);
    EXPECT_THAT(error.problems()[0].message, testing::HasSubstr(expected.says));
  }
}

}  // namespace tickferry::test
