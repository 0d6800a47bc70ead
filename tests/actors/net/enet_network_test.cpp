// ENet over a network that loses and delays, and under a wall clock that jumps.
#include "actors/net/enet_rig.hpp"
#include "support/relay.hpp"
#ifdef __linux__
#include "support/wall_clock.hpp"
#endif

namespace tickferry::test {
namespace {

Bytes marked(std::string_view mark, std::size_t size = 0) {
  Bytes frame(std::max(size, mark.size()), '.');
  std::copy(mark.begin(), mark.end(), frame.end() - static_cast<std::ptrdiff_t>(mark.size()));
  return frame;
}

/// One connection through a relay, which loses the datagrams that hold "LOST" while it has losses left.
struct Path {
  explicit Path(const EnetOptions& given = {}, std::chrono::milliseconds first_delay = 0ms)
      : delay{first_delay}, options{given} {}
  Path(const Clock& stepped, const EnetOptions& given)
      : delay{0ms}, options{undrained(given)}, clock{&stepped} {}
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  ~Path() { server.reset(); }  // while the relay can still carry its farewell

  Relay::Delays pass(std::string_view datagram) {
    if (policy_in_use) return policy(datagram);
    if (datagram.find("LOST") != std::string_view::npos && losses_left-- > 0) return {};
    return {datagram.find("LATE") != std::string_view::npos ? 100ms : delay.load()};
  }
  /// Once, in place of the losses and delays.
  void use(Relay::Policy given) {
    policy = std::move(given);
    policy_in_use = true;
  }
  /// Sends a reliable frame, and returns all that has arrived with it.
  std::vector<Bytes> finish() const {
    near.push(marked("end"));
    const Heard heard = far.inlet->when([](const Heard& each) {
      return !each.ending.empty() || (!each.frames.empty() && each.frames.back() == marked("end"));
    });
    EXPECT_EQ(heard.ending, "");
    return heard.frames;
  }

  Relay::Policy policy;
  std::atomic<bool> policy_in_use{false};
  std::atomic<int> losses_left{1};
  std::atomic<std::chrono::milliseconds> delay;
  const EnetOptions options;
  const Clock* const clock = nullptr;
  std::optional<ClockedHost> server{std::in_place, options, clock};
  Relay relay{server->port(), [this](std::string_view datagram) { return pass(datagram); }};
  ClockedHost client{options, clock};
  End near{client.connect(loopback, relay.port())};
  End far{accept_one(*server)};
};

const EnetOptions small_buffers{.max_frame = 64 << 10, .window_bytes = 64 << 10};

TEST(EnetNetwork, ARisingRoundTripDropsNoUnreliableFrame) {
  Path path{{}, 20ms};  // ENet never throttles a link whose usual round trip is within its variance
  path.near.push({1});
  path.near.inlet->when_delivered();
  path.delay = 150ms;
  for (int frame = 0; frame < 30; ++frame) path.near.push(Bytes(1200, 2));
  path.near.inlet->when_delivered();
  path.delay = 0ms;
  for (int frame = 0; frame < 50; ++frame) path.near.push({3}, Reliability::unreliable_sequenced);
  EXPECT_THAT(path.finish(), testing::Contains(Bytes{3}).Times(50));
}

TEST(EnetNetwork, UnreliableFramesThatLoseAFragmentKeepNothingOut) {
  for (const EnetOptions& options :
       {small_buffers, EnetOptions{.max_frame = 64 << 10, .window_bytes = 1 << 10}}) {
    Path path{options};
    path.losses_left = 1000;
    for (int frame = 0; frame < 20; ++frame)
      path.near.push(marked("LOST", 50'000), Reliability::unreliable_sequenced);
    EXPECT_EQ(path.finish().size(), 1U);
  }
}

TEST(EnetNetwork, FramesBehindALostOneLeaveItRoom) {
  Path path{small_buffers};
  path.losses_left = 2;
  path.near.push(marked("LOST"));
  for (int frame = 0; frame < 100; ++frame) path.near.push(Bytes(5000, 1));
  EXPECT_EQ(path.finish().size(), 102U);
}

TEST(EnetNetwork, FramesThatOnlyWaitInASlowLinksQueueAreNotSentAgain) {
  using SteadyClock = std::chrono::steady_clock;
  std::atomic<std::size_t> offered = 0;
  Path path;
  path.finish();  // so that the round trip is known to be short
  path.use([&, free_at = SteadyClock::now()](std::string_view datagram) mutable -> Relay::Delays {
    if (datagram.size() < 500) return {0us};
    offered += datagram.size();
    const auto now = SteadyClock::now();
    free_at = std::max(free_at, now) + static_cast<int>(datagram.size()) * 10us;
    return {std::chrono::duration_cast<std::chrono::microseconds>(free_at - now)};
  });
  path.near.push(Bytes(60'000, 1));
  path.near.inlet->when_delivered();
  EXPECT_LT(offered, 90'000U);
}

TEST(EnetNetwork, NoDatagramIsTooLargeForATunnelAndACutBatchFitsOne) {
  Bytes batch = marked("last byte", 1226);
  batch[0] = '<';
  std::atomic<bool> whole = false;
  Path path;
  path.use([&](std::string_view datagram) {
    if (datagram.find(text_of(batch)) != std::string_view::npos) whole = true;
    return datagram.size() > 1252 ? Relay::Delays{} : Relay::Delays{0us};
  });
  for (const End* end : {&path.near, &path.far}) {
    for (std::size_t size = 1200; size < 1300; ++size) end->push(Bytes(size, 1)), end->push(Bytes(60, 2));
    EXPECT_EQ(end->inlet->when_delivered().ending, "");
  }
  path.near.push(batch, Reliability::unreliable);
  EXPECT_THAT(path.finish(), testing::Contains(batch));
  EXPECT_TRUE(whole);
}

TEST(EnetNetwork, SequencedFramesBehindALostReliableOneArriveOnceAndInTheirPlaces) {
  Path path;
  path.use([passed_all = false](std::string_view datagram) mutable {
    const bool lost = !passed_all && datagram.find("LOST") != std::string_view::npos;
    passed_all = passed_all || datagram.find("end") != std::string_view::npos;
    return lost ? Relay::Delays{} : Relay::Delays{0us, 2ms};
  });
  std::vector<Bytes> sent{marked("LOST", 1240)};  // with no room beside it
  path.near.push(sent[0]);
  for (std::size_t number = 0; number < 30; ++number) {
    sent.push_back(marked(std::to_string(number), number % 4 == 0 ? 2000 : 10));
    path.near.push(sent.back(),
                   number % 3 == 2 ? Reliability::reliable_ordered : Reliability::unreliable_sequenced);
  }
  sent.push_back(marked("end"));
  EXPECT_TRUE(path.finish() == sent);
  EXPECT_EQ(path.far.inlet->after(sent.size()).unreliable, 20U);
}

TEST(EnetNetwork, AnAbandonedConnectionStillDeliversItsLastWord) {
  const ManualClock clock;  // the grace cannot pass
  Path path{clock, {}};
  path.near.push(marked("LATE goodbye"));
  path.near.transport->abandon(Cause::rate_limited);
  const Heard heard = path.far.inlet->at_end();
  EXPECT_EQ(heard.ending, "closed");
  EXPECT_EQ(heard.frames, std::vector<Bytes>{marked("LATE goodbye")});
}

TEST(EnetNetwork, AnAbandonedConnectionGivesUpItsBacklogAndNamesTheCause) {
  ManualClock clock;
  Path path{clock, {.timeout = 1h}};
  path.losses_left = 1'000'000;
  path.near.push(marked("LOST", 50'000));
  path.near.transport->abandon(Cause::rate_limited);
  EXPECT_GE(step_until(clock, 50ms, [&] { return path.far.inlet->has_ended(); }), 750ms);
  EXPECT_THAT(path.far.inlet->at_end().ending, HasSubstr("dropped the connection: rate_limited"));
  EXPECT_EQ(path.near.inlet->at_end().backlog_at_end, 50'000U);  // lost, and never shown as delivered
}

TEST(EnetNetwork, APeerThatNeverTakesItsLastFrameLosesItsPlaceAfterAClose) {
  ManualClock clock;
  Path path{clock, {.max_connections = 1, .timeout = 2s}};
  path.use([](std::string_view datagram) {
    if (datagram.find("LOST") != std::string_view::npos) return Relay::Delays{};
    Relay::Delays repeats{0us};  // which pass for signs of life
    while (repeats.back() < 10s) repeats.push_back(repeats.back() + 5ms);
    return repeats;
  });
  path.far.push(marked("taken"));
  path.far.inlet->when_delivered();
  path.far.push(marked("LOST"));
  path.far.transport->close();
  EnetHost other = EnetHost::client(loopback, {.drain_timeout = 0ms});
  std::optional<End> call;
  const Duration waited = step_until(clock, 20ms, [&] {
    if (!call || call->inlet->has_ended()) call.emplace(other.connect(loopback, path.server->port()));
    return path.server->accept() != nullptr;
  });
  EXPECT_GE(waited, 2s);
}

TEST(EnetNetwork, NoFrameCrossesASwitchAndLaterOnesDoNotWait) {
  Path path;
  const auto send = [&](std::string_view mark, Reliability reliability) {
    path.near.push(marked(mark, 1000), reliability);  // a datagram each
  };
  send("LOST announcement", Reliability::reliable_ordered);
  path.near.transport->barrier();
  send("switched", Reliability::unreliable);
  path.near.inlet->when_delivered();
  path.losses_left = 1000;
  send("LOST news", Reliability::reliable_ordered);
  send("overtaking", Reliability::unreliable);
  path.far.inlet->when([](const Heard& heard) {
    return std::count(heard.frames.begin(), heard.frames.end(), marked("overtaking", 1000)) == 1;
  });
  path.losses_left = 0;
  const std::vector<Bytes> frames = path.finish();
  const auto place_of = [&](std::string_view mark) {
    return std::find(frames.begin(), frames.end(), marked(mark, 1000));
  };
  EXPECT_LT(place_of("LOST announcement"), place_of("switched"));
}

TEST(EnetNetwork, AnUnreliableFrameFromBeforeASwitchDoesNotArriveAfterIt) {
  Path path;
  path.near.push(marked("LATE plain", 1000), Reliability::unreliable);
  path.near.push(marked("announcement", 1000));
  path.near.transport->barrier();
  path.near.push(marked("LATE reliable", 1000));
  const std::vector<Bytes> frames = path.finish();
  EXPECT_TRUE(frames.size() == 3 || frames.front() == marked("LATE plain", 1000));
}

#ifdef __linux__  // on Windows, ENet does not read the wall clock
TEST(EnetNetwork, AStepOfTheWallClockDropsNobodyAndStopsNoResend) {
  for (const long step : {15L, -600L, 400'000L, -400'000L}) {
    Path path;
    path.near.push(marked("LOST"));
    ASSERT_TRUE(eventually([&] { return path.losses_left <= 0; }));
    wall_clock_offset_seconds += step;
    EXPECT_EQ(path.finish().size(), 2U) << step;
  }
}
#endif

/// Repeats each datagram that holds a goodbye for two seconds, as a peer does whose answer was lost.
Relay::Delays repeat_goodbyes(std::string_view datagram) {
  constexpr std::string_view disconnect_command = "\x84\xFF";
  Relay::Delays delays{4ms};
  while (datagram.find(disconnect_command, 4) != std::string_view::npos && delays.back() < 2s)
    delays.push_back(delays.back() + 2ms);
  return delays;
}

void come_and_go(int times, const EnetOptions& options, bool kicked) {
  EnetHost server = EnetHost::listen(loopback, 0, options);
  const Relay relay{server.port(), repeat_goodbyes};
  EnetHost client = EnetHost::client(loopback, options);
  for (int time = 0; time < times; ++time) {
    const End near{client.connect(loopback, relay.port())};
    near.push({1});
    ASSERT_EQ(near.inlet->when_delivered().ending, "") << time;
    const End far{accept_one(server)};
    far.push({2});
    ASSERT_EQ(far.inlet->when_delivered().ending, "") << time;
    (kicked ? far : near).transport->close();
    ASSERT_EQ((kicked ? near : far).inlet->at_end().ending, "closed") << time;
  }
}

TEST(EnetNetwork, ARepeatedGoodbyeEndsNoLaterConnection) {
  for (const bool kicked : {true, false}) come_and_go(8, {.drain_timeout = 0ms}, kicked);
}

TEST(EnetNetwork, ARepeatedGoodbyeDoesNotRefuseTheNextCallFromItsSlot) {
  come_and_go(2, {.max_connections = 1, .drain_timeout = 0ms}, true);
}

TEST(EnetNetwork, AnUnansweredGoodbyeFreesItsSlotBeforeTheTimeout) {
  ManualClock clock;
  Path path{clock, {.max_connections = 1, .timeout = 1h}};
  path.delay = 1h;
  path.near.transport->close();
  EXPECT_LT(step_until(clock, 50ms, [&] { return path.near.inlet->has_ended(); }), 1h);
  EnetHost other = EnetHost::listen(loopback, 0, path.options);
  const End call{path.client.connect(loopback, other.port())};
  EXPECT_NE(accept_one(other), nullptr);
}

TEST(EnetNetwork, ThePeerWithTheMostIncompleteDataIsDroppedAtTheTotal) {
  Path path{{.total_waiting_bytes = 100'000}};
  path.losses_left = 1'000'000;
  const End other{path.client.connect(loopback, path.relay.port())};
  const End other_far{accept_one(*path.server)};
  other.push(marked("LOST", 60'000));
  path.near.push(marked("LOST", 50'000));
  EXPECT_THAT(other_far.inlet->at_end().ending, HasSubstr("total_waiting_bytes = 100000"));
  path.losses_left = 0;
  EXPECT_EQ(path.finish().size(), 2U);
}

}  // namespace
}  // namespace tickferry::test
