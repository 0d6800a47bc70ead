#include "actors/codec/parts.hpp"

namespace tickferry::test::parts {
namespace {

// A batch is a length and then its packet. A plain Bedrock frame is 0xfe and then its batch.
const std::string hi_batch = "\x02hi";
const std::string hi_frame = "\xfe\x02hi";

struct LonePipeline : Surroundings {
  using Surroundings::Surroundings;

  void apply(Control control) { pipeline.apply(control); }
  void receive(const Lines& frames) {
    for (const std::string& frame : frames) intake.feed(bytes_of(frame));
    pipeline.take_transport_events();
  }
  void decode_all() {
    while (pipeline.decode()) {
    }
  }

  void send(std::string_view batch, bool notify) {
    pipeline.send(Command{.bytes = bytes_of(batch).data(),
                          .size_or_index = static_cast<std::uint32_t>(batch.size()),
                          .notify = notify});
  }

  CodecThread thread;
  Intake intake{context, *this};
  Outlet outlet{context, std::make_unique<LoggingTransport>(transport), *this, *this};
  Pipeline pipeline{context, {.format = Format::bedrock}, intake, outlet, thread, *this};
};

TEST(PipelineAlone, ABatchLeavesAsAFrameBeforeTheClose) {
  LonePipeline rig;
  rig.send(hi_batch, true);
  rig.apply({.kind = Control::Kind::close, .reason = {Cause::local_close, "kicked"}});
  rig.send(hi_batch, true);
  EXPECT_THAT(rig.transport.calls, ElementsAre("send " + hi_frame, "flush", "close"));
  EXPECT_THAT(rig.reports, ElementsAre("flushed", "ended"));
  EXPECT_EQ(rig.pipeline.reason().detail, "kicked");
}

TEST(PipelineAlone, AFenceWaitsForFramesThatItsActorHasNotHeardOfYet) {
  LonePipeline rig;
  rig.intake.feed(bytes_of(hi_frame));
  rig.apply({.kind = Control::Kind::fence});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "fenced"));
}

TEST(PipelineAlone, ABrokenFrameEndsItAfterTheBatchesBeforeIt) {
  LonePipeline rig;
  rig.receive({hi_frame, "\xfe\x09hi", hi_frame});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "ended"));
  EXPECT_THAT(rig.transport.calls, ElementsAre("close"));
  EXPECT_EQ(to_string(rig.pipeline.reason().cause), "truncated_batch");
}

TEST(PipelineAlone, OnALoopItStallsUntilTheGameHasCaughtUp) {
  Limits limits;
  limits.decoded_batches = 1;
  LonePipeline rig{limits};
  rig.receive({hi_frame, "\xfe\x02yo"});
  rig.pipeline.move_to(rig.thread, rig, rig);
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "stalled"));

  rig.recipient.delivered.add({1, hi_batch.size()});
  rig.apply({.kind = Control::Kind::resume});
  rig.decode_all();
  EXPECT_THAT(rig.reports, ElementsAre("batch " + hi_batch, "stalled", "batch \x02yo"));
}

TEST(PipelineAlone, OnALoopItReportsTheFramesOfATransportThatOnlyTheGameMayUse) {
  LonePipeline rig{{}, {.worker_may_send = false}};
  rig.pipeline.move_to(rig.thread, rig, rig);
  rig.send(hi_batch, false);
  EXPECT_THAT(rig.transport.calls, IsEmpty());
  EXPECT_THAT(rig.reports, ElementsAre("outlet " + hi_frame, "outlet"));
}

}  // namespace
}  // namespace tickferry::test::parts
