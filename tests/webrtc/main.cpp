// Runs the cases in a network namespace that has only loopback.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "support/system.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests) || tickferry::test::keep_to_loopback()) return RUN_ALL_TESTS();
  std::cout
      << "tickferry: a WebRTC test was skipped: this machine allows no network namespace\n[  SKIPPED ]\n";
  const char* const ci = std::getenv("CI");  // NOLINT(concurrency-mt-unsafe): there is one thread
  return ci != nullptr && std::string_view{ci} == "true" ? 1 : 0;
}
