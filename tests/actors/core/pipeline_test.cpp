// One connection's logic, with nothing around it but a list of what it asks for.
#include "core/pipeline.hpp"

#include <gmock/gmock.h>

#include <array>
#include <deque>

#include "tickferry/detail/noise.hpp"

namespace tickferry::test::core {
namespace {

using namespace detail;
using testing::ElementsAre;
using testing::IsEmpty;
using State = Pipeline::State;

struct End final : Pipeline::Output {
  explicit End(CodecSetup setup = {}) : pipeline{*this, std::move(setup), workspace, Limits{}, {}} {}

  void write(OutletCall call, ByteView frame) override {
    constexpr std::array names{"frame",   "finish", "flush",   "confirm", "linger",
                               "barrier", "close",  "abandon", "retry",   "resume"};
    if (std::holds_alternative<FlushFrames>(call) || std::holds_alternative<SetReason>(call)) return;
    calls.emplace_back(names.at(call.index()));
    if (!frame.empty()) frames.emplace_back(frame);
  }
  void deliver(const CheckedBatch& batch, const Frame& /*frame*/) override {
    batches.emplace_back(text_of(batch.bytes));
  }
  [[nodiscard]] bool peer_gone() const override { return false; }

  void receive(std::string_view frame) { pipeline.take_frame({Buffer{bytes_of(frame)}}, {1024, "a limit"}); }
  void pass_frames_to(End& other) {
    for (; !frames.empty(); frames.pop_front()) other.receive(text_of(frames.front().view()));
  }

  std::vector<std::string> calls;
  std::deque<Buffer> frames;
  std::vector<std::string> batches;
  Workspace workspace;
  Pipeline pipeline;
};

struct SecureEnds {
  const Key secret{1};
  SeenHellos seen;
  End server{{.chain = {.format = Format::native}, .key = {{public_key_of(secret), &secret, &seen}}}};
  End client{{.chain = {.format = Format::native, .side = Side::client}, .key = {{public_key_of(secret)}}}};
};

TEST(PipelineStates, ACloseFollowsWhatWasSentAndNothingFollowsIt) {
  End end;
  end.pipeline.send(bytes_of("\x02hi"), {}, true);
  end.pipeline.begin_close({Cause::local_close, "kicked"}, true);
  end.pipeline.send(bytes_of("\x02no"), {}, true);
  end.pipeline.follow_with(ConfirmFlush{});
  EXPECT_EQ(end.pipeline.state(), State::closing);
  end.pipeline.begin_close({Cause::shutdown}, false);
  end.pipeline.abort({Cause::remote_close});
  EXPECT_THAT(end.calls, ElementsAre("frame", "linger", "close", "abandon"));
  EXPECT_EQ(end.pipeline.reason().detail, "kicked");
}

TEST(PipelineStates, AfterAnAbortItStillDecodesAndKeepsItsReason) {
  End end;
  end.pipeline.abort({Cause::send_overflow});
  end.receive("\xfe\x02hi");
  EXPECT_EQ(end.pipeline.state(), State::draining);
  end.receive("broken");
  EXPECT_EQ(end.pipeline.state(), State::ended);
  EXPECT_THAT(end.batches, ElementsAre("\x02hi"));
  EXPECT_THAT(end.calls, ElementsAre("abandon"));
  EXPECT_EQ(to_string(end.pipeline.reason().cause), "send_overflow");
}

TEST(PipelineStates, AFaultOverrulesAClose) {
  End end;
  end.pipeline.begin_close({}, false);
  end.pipeline.abort({Cause::close_timeout});
  EXPECT_EQ(to_string(end.pipeline.reason().cause), "close_timeout");
}

TEST(PipelineStates, BatchesAndACloseWaitForTheHandshake) {
  SecureEnds ends;
  End& client = ends.client;
  client.pipeline.send(bytes_of("\x02hi"), {}, true);
  client.pipeline.begin_close({Cause::local_close, "done", 7}, false);
  EXPECT_THAT(client.calls, IsEmpty());
  client.pipeline.send_hello();
  client.pass_frames_to(ends.server);
  EXPECT_EQ(client.pipeline.state(), State::handshaking);
  ends.server.pass_frames_to(client);
  EXPECT_EQ(client.pipeline.state(), State::closing);
  EXPECT_EQ(ends.server.pipeline.state(), State::handshaking);
  client.pass_frames_to(ends.server);
  EXPECT_EQ(ends.server.pipeline.state(), State::open);
  EXPECT_THAT(ends.server.batches, ElementsAre("\x02hi"));
  ends.server.pipeline.abort({Cause::remote_close});
  EXPECT_TRUE(ends.server.pipeline.reason() == (CloseReason{Cause::remote_close, "done", 7}));
}

TEST(PipelineStates, ACloseWithNothingToTellDoesNotWait) {
  SecureEnds ends;
  ends.client.pipeline.begin_close({}, false);
  EXPECT_THAT(ends.client.calls, ElementsAre("close"));
  EXPECT_FALSE(ends.client.pipeline.owes_hello());
}

}  // namespace
}  // namespace tickferry::test::core
