#include "net/peer_channel.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <thread>

#include "tickferry/enet.hpp"

namespace tickferry::test::channels {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<detail::EarlyBudget> early_budget(const EnetOptions& options) {
  return std::make_shared<detail::EarlyBudget>("Options::", options);
}

class TextChannel final : public detail::PeerChannel<std::string> {
 public:
  explicit TextChannel(std::shared_ptr<detail::EarlyBudget> early = early_budget({.early_frames = 2}))
      : PeerChannel{{.options = "Options::",
                     .max_frame = 8,
                     .window = {3, 10},
                     .early = std::move(early),
                     .lanes = 2},
                    "203.0.113.7:5000"} {}
  bool say(std::string_view frame, std::uint8_t channel = 0) {
    return send(channel, bytes_of(frame), Reliability::reliable_ordered);
  }
  Outbox take(std::vector<std::string>& taken, std::size_t room = SIZE_MAX) {
    std::vector<Outgoing> frames;
    const Outbox left = take_outbox(frames, [&](std::size_t /*lane*/) { return room; });
    for (const Outgoing& outgoing : frames) taken.push_back(outgoing.frame);
    return left;
  }

  int wakes = 0;

 private:
  [[nodiscard]] std::string pack(ByteView frame, Reliability /*reliability*/) const override {
    return std::string{text_of(frame)};
  }
  void wake() override { ++wakes; }
};

struct LoggingInlet final : Inlet {
  FeedResult feed(ByteView frame) override { return note(text_of(frame)), FeedResult::accepted; }
  void closed() override { note("closed"); }
  void failed(std::string_view what) override { note(what); }
  void writable() override { note("writable"); }
  void set_backlog(std::size_t bytes) override { backlog = bytes; }
  void note(std::string_view call) { calls.emplace_back(call), wake(); }

  std::function<void()> wake = [] {};
  std::vector<std::string> calls;
  std::size_t backlog = 0;
};

struct PeerChannel : testing::Test {
  TextChannel channel;
  std::shared_ptr<LoggingInlet> inlet = std::make_shared<LoggingInlet>();
  std::vector<std::string> taken;
};

TEST_F(PeerChannel, EarlyFramesAndTheFirstEndingWaitForStart) {
  EXPECT_FALSE(channel.deliver(bytes_of("a")));
  EXPECT_FALSE(channel.deliver(bytes_of("b")));
  EXPECT_THAT(channel.deliver(bytes_of("c")).value_or(""), HasSubstr("Options::early_frames = 2"));
  channel.end("first");
  channel.end("second");
  channel.start(inlet);
  EXPECT_THAT(inlet->calls, ElementsAre("a", "b", "first"));
}

TEST_F(PeerChannel, AFullWindowRefusesUntilTheLibraryHoldsLess) {
  channel.start(inlet);
  for (const char* frame : {"a", "b", "c"}) EXPECT_TRUE(channel.say(frame));
  EXPECT_EQ(channel.take(taken), TextChannel::Outbox::empty);
  EXPECT_FALSE(channel.say("too many"));
  channel.set_in_flight(0, {1, 2}, 2);
  EXPECT_THAT(inlet->calls, ElementsAre("writable"));
  EXPECT_TRUE(channel.say("12345678"));
  EXPECT_EQ(inlet->backlog, 10U);
  EXPECT_FALSE(channel.say("too much"));
  channel.take(taken);
  EXPECT_THAT(taken, ElementsAre("a", "b", "c", "12345678"));
}

TEST_F(PeerChannel, AFullLaneLeavesTheOthersFree) {
  channel.start(inlet);
  while (channel.say("bulk", 1)) continue;
  EXPECT_TRUE(channel.say("urgent", 0));
  EXPECT_FALSE(channel.say("shared", 3));
  EXPECT_EQ(channel.take(taken, 1), TextChannel::Outbox::more);
  EXPECT_THAT(taken, ElementsAre("urgent", "bulk"));
}

TEST_F(PeerChannel, LanesThatThePeerCarriesAsOneShareAWindow) {
  channel.start(inlet);
  channel.say("b1", 1);
  channel.say("a", 0);
  channel.agree_on_lanes(1);
  EXPECT_TRUE(channel.say("b2", 1));
  EXPECT_FALSE(channel.say("b3", 1));
  channel.take(taken);
  EXPECT_THAT(taken, ElementsAre("a", "b1", "b2"));
  channel.set_in_flight(0, {}, 0);
  EXPECT_EQ(inlet->backlog, 0U);
  EXPECT_THAT(inlet->calls, ElementsAre("writable"));
}

TEST_F(PeerChannel, AfterABarrierOtherLanesWaitForTheFramesBeforeIt) {
  channel.start(inlet);
  channel.say("before", 0);
  channel.barrier();
  EXPECT_TRUE(channel.say("own", 0));
  EXPECT_FALSE(channel.say("other", 1));
  channel.take(taken);
  channel.set_in_flight(0, {1, 3}, 3);
  EXPECT_THAT(inlet->calls, ElementsAre("writable"));
  EXPECT_TRUE(channel.say("other", 1));
}

TEST_F(PeerChannel, TheCloseFollowsTheFramesAndABurstWakesOnce) {
  channel.say("a");
  channel.say("b");
  EXPECT_EQ(channel.wakes, 1);
  channel.close();
  EXPECT_EQ(channel.take(taken, 1), TextChannel::Outbox::more);
  EXPECT_EQ(channel.take(taken, 1), TextChannel::Outbox::closed);
  EXPECT_THAT(taken, ElementsAre("a", "b"));
}

TEST_F(PeerChannel, ALinkThatIsBehindRefusesOnlyUnreliableFrames) {
  channel.start(inlet);
  channel.set_link_behind(true);
  EXPECT_TRUE(channel.say("chat"));
  EXPECT_FALSE(channel.send(0, bytes_of("pos"), Reliability::unreliable));
  channel.set_link_behind(false);
  EXPECT_THAT(inlet->calls, ElementsAre("writable"));
  EXPECT_TRUE(channel.send(0, bytes_of("pos"), Reliability::unreliable));
}

TEST_F(PeerChannel, TheLastWordHasArrivedOnceAllOfTheFirstChannelHas) {
  channel.say("bulk", 1);
  channel.say("bye");
  EXPECT_FALSE(channel.abandonment());
  channel.abandon(Cause::rate_limited);
  EXPECT_EQ(channel.take(taken), TextChannel::Outbox::closed);
  EXPECT_EQ(channel.abandonment().value().cause, Cause::rate_limited);
  EXPECT_FALSE(channel.abandonment().value().last_word_arrived);
  channel.set_in_flight(0, {}, 0);
  EXPECT_TRUE(channel.abandonment().value().last_word_arrived);
}

TEST_F(PeerChannel, ALastWordThatWasRefusedNeverArrives) {
  channel.start(inlet);
  while (channel.say("full")) continue;
  channel.abandon(Cause::send_overflow);
  channel.take(taken);
  channel.set_in_flight(0, {}, 0);
  EXPECT_FALSE(channel.abandonment().value().last_word_arrived);
}

TEST_F(PeerChannel, NothingWakesTheIoThreadAfterTheEnd) {
  channel.end({});
  channel.say("a");
  channel.close();
  channel.take(taken);
  EXPECT_EQ(channel.wakes, 0);
  EXPECT_TRUE(taken.empty());
}

TEST_F(PeerChannel, AnotherThreadCanUseItWhileTheInletWakesTheHost) {
  int wakes = 0;
  inlet->wake = [&] {
    std::thread{[&] {
      channel.barrier();
      if (++wakes == 1) static_cast<void>(channel.deliver(bytes_of("meanwhile")));
    }}.join();
  };
  EXPECT_FALSE(channel.deliver(bytes_of("early")));
  channel.start(inlet);
  EXPECT_FALSE(channel.deliver(bytes_of("later")));
  while (channel.say("12345678")) channel.take(taken);
  channel.set_in_flight(0, {}, 0);
  channel.end({});
  EXPECT_THAT(inlet->calls, ElementsAre("early", "meanwhile", "later", "writable", "closed"));
}

TEST_F(PeerChannel, EarlyFramesShareATotalThatLeavesEachPeerItsShare) {
  const auto budget = early_budget({.max_connections = 5, .total_waiting_bytes = 10});
  TextChannel hoarder{budget};
  TextChannel large{budget};
  TextChannel small{budget};
  EXPECT_FALSE(hoarder.deliver(bytes_of("0123456789")));
  EXPECT_THAT(large.deliver(bytes_of("abc")).value_or(""), HasSubstr("Options::total_waiting_bytes = 10"));
  EXPECT_FALSE(small.deliver(bytes_of("ab")));
  hoarder.start(inlet);
  EXPECT_FALSE(large.deliver(bytes_of("abc")));
}

}  // namespace
}  // namespace tickferry::test::channels
