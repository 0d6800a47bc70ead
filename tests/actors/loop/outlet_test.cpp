#include "actors/loop/parts.hpp"

namespace tickferry::test::parts {
namespace {

struct OutletAlone : testing::Test, Surroundings {
  void write(std::string_view frame) {
    outlet.perform(WriteFrame{Reliability::reliable_ordered}, bytes_of(frame));
  }

  Outlet outlet{context, std::make_unique<LoggingTransport>(transport), *this, *this};
};

TEST_F(OutletAlone, FlushesOnceAfterACommandsFramesAndThenCountsIt) {
  shared.totals.send.add({1, 40});
  write("a");
  write("b");
  outlet.perform(FinishCommand{40}, {});
  outlet.perform(ConfirmFlush{}, {});
  EXPECT_THAT(transport.calls, ElementsAre("send a", "send b", "flush"));
  EXPECT_THAT(reports, ElementsAre("flushed"));
  EXPECT_EQ(outlet.completed().bytes, 40U);
  EXPECT_EQ(shared.totals.send.get().bytes, 0U);
}

TEST_F(OutletAlone, KeepsAllThatFollowsARefusedFrameInOrderUntilARetry) {
  transport.accepting = false;
  write("refused");
  transport.accepting = true;
  write("behind it");
  outlet.perform(ConfirmFlush{}, {});
  outlet.perform(CloseTransport{}, {});
  outlet.perform(ResumeReads{}, {});
  EXPECT_THAT(transport.calls, ElementsAre("resume"));
  EXPECT_THAT(reports, IsEmpty());

  outlet.perform(RetryWrites{}, {});
  EXPECT_THAT(transport.calls, ElementsAre("resume", "send refused", "send behind it", "flush", "close"));
  EXPECT_THAT(reports, ElementsAre("flushed"));
}

TEST_F(OutletAlone, ALingerLeavesTheTransportOpen) {
  write("goodbye");
  outlet.perform(BeginLinger{}, {});
  EXPECT_THAT(transport.calls, ElementsAre("send goodbye", "flush"));
  EXPECT_THAT(reports, ElementsAre("lingering"));
}

TEST_F(OutletAlone, AThrowingTransportIsClosedOnceAndNoFlushIsConfirmed) {
  transport.broken = true;
  write("lost");
  outlet.perform(ConfirmFlush{}, {});
  outlet.perform(Abandon{Cause::local_close}, {});
  EXPECT_THAT(transport.calls, ElementsAre("close"));
  EXPECT_THAT(reports, IsEmpty());
  EXPECT_EQ(outlet.failure().value_or(CloseReason{}).detail, "cable cut");
}

}  // namespace
}  // namespace tickferry::test::parts
