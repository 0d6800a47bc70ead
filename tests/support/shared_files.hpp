#pragma once
// Test vectors and traffic traces that live beside the repository, in ../shared.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/paths.hpp"

namespace tickferry::test {

/// Such as shared_path("traffic/play.trace").
inline std::filesystem::path shared_path(std::string_view name) {
  return (std::filesystem::path{source_path("../shared")} / name).lexically_normal();
}

inline bool in_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && std::string_view{value} == "true";
}

inline std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot open " + path.string()};
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace tickferry::test

/// In a test body or SetUp(): skips the test if shared_path(name) is missing, or fails it when CI=true.
#define TICKFERRY_REQUIRE_SHARED(name)                                                     \
  do {                                                                                     \
    const auto required_path = ::tickferry::test::shared_path(name);                       \
    if (std::filesystem::exists(required_path)) break;                                     \
    if (::tickferry::test::in_ci()) FAIL() << required_path << " is missing, and CI=true"; \
    GTEST_SKIP() << required_path << " is missing";                                        \
  } while (false)
