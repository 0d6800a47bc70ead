#include "splice/handover.hpp"

#include <gmock/gmock.h>

namespace tickferry::detail {
namespace {

std::string taken_from(Handover& handover) {
  std::vector<Handover::Call> calls;
  std::string batches = handover.take(calls) ? "" : "overflow ";
  for (const Handover::Call& call : calls) batches += call.batch;
  return batches;
}

TEST(Handover, TheGameThreadsCallsWaitBehindTheWorkersUntilTheFence) {
  Handover handover;
  handover.add({"a"}, true, 1000);
  handover.await_fence();
  handover.add({"c"}, false, 1000);
  EXPECT_EQ(taken_from(handover), "a");
  EXPECT_TRUE(handover.busy());
  handover.add({"b"}, true, 1000);
  handover.pass_fence();
  EXPECT_EQ(taken_from(handover), "bc");
  EXPECT_FALSE(handover.busy());
}

TEST(Handover, AFenceThatNeverComesEndsInAnOverflow) {
  Handover handover;
  handover.await_fence();
  handover.add({std::string(600, 'a')}, false, 1000);
  EXPECT_EQ(taken_from(handover), "");
  handover.add({std::string(600, 'b')}, false, 1000);
  EXPECT_EQ(taken_from(handover), "overflow ");
}

}  // namespace
}  // namespace tickferry::detail
