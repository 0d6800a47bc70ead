#include "actors/loop/parts.hpp"

namespace tickferry::test::parts {
namespace {

// A batch is a length and then its packet. A plain Bedrock frame is 0xfe and then its batch.
const std::string hi_batch = "\x02hi";
const std::string hi_frame = "\xfe\x02hi";

struct LoneDriver : Surroundings {
  using Surroundings::Surroundings;

  void apply(Control control) { driver.apply(control); }
  void receive(const Lines& frames) {
    for (const std::string& frame : frames) driver.intake.feed(bytes_of(frame));
    driver.take_input();
  }
  void decode_all() {
    while (driver.take_turn()) {
    }
  }

  void send(std::string_view batch, bool notify) {
    driver.send(Command{.bytes = bytes_of(batch).data(),
                        .size_or_index = static_cast<std::uint32_t>(batch.size()),
                        .notify = notify});
  }

  CodecThread thread;
  Driver driver{context, std::make_unique<LoggingTransport>(transport), {}, thread, *this, *this};
};

TEST(DriverAlone, ABatchLeavesAsAFrameBeforeTheClose) {
  LoneDriver rig;
  rig.send(hi_batch, true);
  rig.apply({.kind = Control::Kind::close, .reason = {Cause::local_close, "kicked"}});
  rig.send(hi_batch, true);
  EXPECT_THAT(rig.transport.calls, ElementsAre("send " + hi_frame, "flush", "close"));
  EXPECT_THAT(rig.reports, ElementsAre("flushed", "ended"));
  EXPECT_EQ(rig.driver.reason().detail, "kicked");
}

TEST(DriverAlone, AFenceWaitsForFramesThatItsActorHasNotHeardOfYet) {
  LoneDriver rig;
  rig.driver.intake.feed(bytes_of(hi_frame));
  rig.apply({.kind = Control::Kind::fence});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "fenced"));
}

TEST(DriverAlone, ABrokenFrameEndsItAfterTheBatchesBeforeIt) {
  LoneDriver rig;
  rig.receive({hi_frame, "\xfe\x09hi", hi_frame});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "ended"));
  EXPECT_THAT(rig.transport.calls, ElementsAre("close"));
  EXPECT_EQ(to_string(rig.driver.reason().cause), "truncated_batch");
}

TEST(DriverAlone, OnALoopItStallsUntilTheGameHasCaughtUp) {
  Limits limits;
  limits.decoded_batches = 1;
  LoneDriver rig{limits};
  rig.receive({hi_frame, "\xfe\x02yo"});
  rig.driver.move_to_loop(rig.thread, rig, rig);
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "stalled"));

  rig.recipient.delivered.add({1, hi_batch.size()});
  rig.apply({.kind = Control::Kind::resume});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "stalled", "batch \x02yo"));
}

TEST(DriverAlone, OnALoopItReportsTheFramesOfATransportThatOnlyTheGameMayUse) {
  LoneDriver rig{{}, {.worker_may_send = false}};
  rig.driver.move_to_loop(rig.thread, rig, rig);
  rig.send(hi_batch, false);
  EXPECT_THAT(rig.transport.calls, IsEmpty());
  EXPECT_THAT(rig.reports, ElementsAre("outlet " + hi_frame, "outlet"));
}

}  // namespace
}  // namespace tickferry::test::parts
