#include "actors/loop/parts.hpp"

namespace tickferry::test::parts {
namespace {

struct LoneIntake : Surroundings {
  using Surroundings::Surroundings;

  FeedResult feed(std::string_view frame) { return intake.feed(bytes_of(frame)); }
  /// The waiting frames, and then the ending if there is one.
  Lines take() {
    std::optional<Frame> frame;
    std::unique_ptr<const Intake::End> end;
    intake.take_events(frame, end);
    Lines lines;
    while (frame) {
      lines.emplace_back(text_of(frame->bytes.view()));
      if (intake.advance(frame, lines.back().size())) lines.emplace_back("resume");
    }
    if (end) lines.push_back(std::string{to_string(end->reason.cause)} + end->reason.detail);
    return lines;
  }

  Intake intake{context, *this};
};

TEST(IntakeAlone, ABurstIsAnnouncedOnceToWhoeverHasTheCodec) {
  LoneIntake rig;
  rig.feed("a");
  rig.feed("b");
  EXPECT_EQ(rig.announcements, 1);
  rig.intake.attach(rig);
  EXPECT_THAT(rig.take(), ElementsAre("a", "b"));
  rig.feed("c");
  rig.feed("d");
  rig.intake.closed();
  EXPECT_EQ(rig.announcements, 1);
  EXPECT_EQ(rig.pokes, 1);
  EXPECT_THAT(rig.take(), ElementsAre("c", "d", "remote_close"));
  EXPECT_EQ(rig.feed("late"), FeedResult::closed);
}

TEST(IntakeAlone, TheHandshakesLimitHoldsUntilItEnds) {
  const Limits limits = [] {
    Limits small;
    small.handshake_receive_frames = 1;
    return small;
  }();
  LoneIntake stranger{limits};
  LoneIntake player{limits};
  player.intake.end_handshake();
  for (LoneIntake* rig : {&stranger, &player}) rig->feed("a"), rig->feed("b");
  EXPECT_THAT(stranger.take(), ElementsAre("a", HasSubstr("limits.handshake_receive_frames = 1")));
  EXPECT_THAT(player.take(), ElementsAre("a", "b"));
}

TEST(IntakeAlone, APausedTransportResumesAtHalfTheLimit) {
  Limits limits;
  limits.receive_frames = 4;
  limits.on_receive_overflow = ReceiveOverflow::pause;
  LoneIntake rig{limits, {.can_pause = true}};
  for (const char* frame : {"a", "b", "c", "d"}) EXPECT_EQ(rig.feed(frame), FeedResult::accepted);
  EXPECT_EQ(rig.feed("e"), FeedResult::paused);
  EXPECT_THAT(rig.take(), ElementsAre("a", "b", "resume", "c", "d"));
}

TEST(IntakeAlone, OnlyCrossingTheLowWatermarkIsToldAndShuttingGivesAllBack) {
  LoneIntake rig;
  const std::size_t low = rig.shared.limits->low_watermark;
  for (const std::size_t bytes : {low, low + 1, low + 2, low}) rig.intake.set_backlog(bytes);
  EXPECT_THAT(rig.backlog_changes, ElementsAre(true, false));
  rig.feed("unread");
  rig.intake.shut();
  EXPECT_THAT(rig.take(), IsEmpty());
  EXPECT_EQ(rig.shared.totals.send.get().bytes + rig.shared.totals.receive.get().bytes, 0U);
}

}  // namespace
}  // namespace tickferry::test::parts
