// What only goes wrong on Windows.
#include <gtest/gtest.h>

#include "support/system.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::test {
namespace {

// With CAF's own thread_local reference to its logger, one of the first few would never end.
TEST(Windows, ManyRuntimesStartAndStopAndLeaveNoHandle) {
  const auto start_and_stop = [](int times) {
    for (int round = 0; round < times; ++round) {
      Runtime runtime{{.network = {.threads = 2}}};
      auto ticket = runtime.endpoint().site().post([round] { return round; });
      runtime.endpoint().drain();
      EXPECT_EQ(ticket.wait().value(), round);
    }
    return open_descriptors();
  };
  const std::size_t warm = start_and_stop(100);
  EXPECT_LE(start_and_stop(RUNTIMES), warm + 8)
      << "each static lock gets a handle when two threads first meet at it";
}

}  // namespace
}  // namespace tickferry::test
