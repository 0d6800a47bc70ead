// The game thread's side: drains, budgets, limits, closing, waking and counters.
#include <functional>
#include <numeric>
#include <stdexcept>

#include "bridge/support.hpp"

namespace tickferry::test {
namespace {

using Drain = SiteTest;

TEST_F(Drain, Q1_AThrowingJobFailsAloneAndTheOthersRun) {
  (void)site.post(note(1));
  auto second = site.post([] { throw std::runtime_error{"no such player"}; });
  (void)site.post(note(3));
  EXPECT_EQ(site.drain().drained, 3U);
  EXPECT_TRUE(ran(second, Outcome::failed));
  EXPECT_EQ(second.wait().error, "no such player");

  auto foreign = site.post([] { throw 4; });
  EXPECT_FALSE(site.drain().reentered);
  EXPECT_EQ(foreign.wait().error, "an exception that is not a std::exception");
  EXPECT_EQ(order, (Order{1, 3}));
}

TEST_F(Drain, Q2_NestedDrainRunsNothing) {
  DrainResult inner;
  (void)site.post([&] {
    inner = site.drain();
    EXPECT_TRUE(site.is_draining());
    order.push_back(1);
  });
  (void)site.post(note(2));
  EXPECT_FALSE(site.drain().reentered);
  EXPECT_TRUE(inner.reentered);
  EXPECT_EQ(inner.drained, 0U);
  EXPECT_EQ(inner.left, 1U);
  EXPECT_EQ(order, (Order{1, 2}));
  EXPECT_FALSE(site.is_draining());
}

TEST_F(Drain, Q3_JobsPostedDuringADrainWaitForTheNext) {
  DrainSite roomy{{}, &clock};
  int rounds = 0;
  Order from_other;
  std::function<void()> job = [&] {
    if (++rounds == 2) return;
    std::thread other{[&] {
      for (int n = 0; n < 400; ++n) (void)roomy.post([&, n] { from_other.push_back(n); });
    }};
    for (int n = 0; n < 400; ++n) (void)roomy.post(note(n));
    (void)roomy.post(job);
    other.join();
  };
  (void)roomy.post(job);
  const DrainResult first = roomy.drain();
  EXPECT_EQ(first.drained, 1U);
  EXPECT_EQ(first.left, 801U);
  EXPECT_EQ(roomy.drain().drained, 801U);
  Order expected(400);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
  EXPECT_EQ(from_other, expected);
  EXPECT_EQ(rounds, 2);
}

TEST_F(Drain, Q4_CancelledAndExpiredJobsFreeTheirPlacesWithoutADrain) {
  for (int round = 0; round < 100; ++round) {
    std::vector<Ticket<void>> tickets(8);
    for (auto& ticket : tickets) ticket = site.post(note(0), 1s);
    for (auto& ticket : tickets) ASSERT_FALSE(ticket.ready());
    if (round % 2 == 0) {
      for (auto& ticket : tickets) ASSERT_TRUE(ticket.cancel());
    } else {
      clock.advance(1s);
    }
  }
  (void)site.post(note(1));
  site.drain();
  EXPECT_EQ(order, Order{1});
}

TEST_F(Drain, Q5_FullQueueRefusesAtOnce) {
  for (int n = 0; n < 8; ++n) (void)site.post(note(0));
  auto refused = site.post(note(1));
  ASSERT_TRUE(never_ran(refused, Outcome::full));
  const auto reply = refused.wait();
  EXPECT_EQ(reply.depth, 8U);
  EXPECT_EQ(reply.capacity, 8U);
  EXPECT_EQ(reply.error, "the site is at its limit: capacity = 8");
  site.drain();
  EXPECT_EQ(order, Order(8, 0));
}

TEST_F(Drain, DefaultCapacityIs1024) {
  DrainSite plain;
  for (int n = 0; n < 1024; ++n) ASSERT_FALSE(plain.post(note(n)).ready());
  EXPECT_EQ(plain.post(note(0)).wait().capacity, 1024U);
}

TEST_F(Drain, AQueueThatIsFullInBytesRefuses) {
  DrainSite small{{.capacity_bytes = 10'000}};
  auto first = small.post(note(1), forever, {.extra_bytes = 6000});
  auto second = small.post(note(2), forever, {.extra_bytes = 6000});
  ASSERT_TRUE(never_ran(second, Outcome::full));
  EXPECT_EQ(second.wait().error, "the site is at its limit: capacity_bytes = 10000");
  first.cancel();
  auto huge = small.post(note(3), forever, {.extra_bytes = SIZE_MAX});
  EXPECT_TRUE(never_ran(huge, Outcome::full));
  EXPECT_FALSE(small.post(note(4), forever, {.extra_bytes = 6000}).ready());
}

TEST_F(Drain, Q6_BudgetStopsTheDrainAndKeepsOrder) {
  DrainSite roomy{{}, &clock};
  Order expected;
  for (int n = 0; n < 100; ++n) {
    (void)roomy.post([&, n] { clock.advance(1ms), order.push_back(n); });
    expected.push_back(n);
  }
  for (std::size_t waiting = 100; waiting != 0; waiting -= 5) {
    const DrainResult result = roomy.drain(5ms);
    ASSERT_EQ(result.peak, waiting);
    ASSERT_EQ(result.drained, 5U);
    ASSERT_EQ(result.left, waiting - 5);
  }
  EXPECT_EQ(order, expected);

  for (int n = 0; n < 3; ++n) (void)roomy.post([&] { clock.advance(1s); });
  EXPECT_EQ(roomy.drain(5ms).drained, 1U);
  EXPECT_EQ(roomy.drain(0ms).drained, 1U);
}

TEST_F(Drain, Q7_DrainOffTheGameThreadRunsNothing) {
  (void)site.post(note(1));
  on_another_thread([&] {
    EXPECT_FALSE(site.on_game_thread());
    const DrainResult result = site.drain();
    EXPECT_TRUE(result.wrong_thread);
    EXPECT_EQ(result.left, 1U);
  });
  EXPECT_TRUE(order.empty());
  EXPECT_EQ(site.stats().wrong_thread_drains, 1U);
  EXPECT_EQ(site.drain().drained, 1U);
}

TEST_F(Drain, FirstDrainBindsAndBindMovesTheGameThread) {
  DrainSite fresh;
  EXPECT_FALSE(fresh.on_game_thread());
  fresh.drain();
  EXPECT_TRUE(fresh.on_game_thread());
  (void)fresh.post([&] { on_another_thread([&] { EXPECT_THROW(fresh.bind(), std::logic_error); }); });
  EXPECT_EQ(fresh.drain().drained, 1U);
  (void)fresh.post(note(1));
  on_another_thread([&] { fresh.bind(), fresh.drain(); });
  EXPECT_EQ(order, Order{1});
  EXPECT_FALSE(fresh.on_game_thread());
  EXPECT_TRUE(site.on_game_thread());
}

TEST_F(Drain, SitesAreIndependent) {
  DrainSite other;
  handle_echo();
  auto unhandled = other.request(Echo{}, forever);
  EXPECT_TRUE(never_ran(unhandled, Outcome::no_handler));
  (void)other.post(note(1));
  (void)site.post([&] { other.drain(), other.close(); });
  (void)site.post(note(2));
  site.drain();
  EXPECT_EQ(order, (Order{1, 2}));
}

TEST_F(Drain, L4_CloseWakesWaitersAndRefusesNewJobs) {
  std::vector<std::thread> callers(4);
  for (auto& caller : callers) {
    caller = std::thread{[&] {
      const auto reply = site.post(note(1)).wait();
      EXPECT_EQ(reply.outcome, Outcome::closed);
      EXPECT_FALSE(reply.started);
    }};
  }
  while (site.stats().depth < 4) std::this_thread::yield();
  EXPECT_EQ(site.close(), 4U);
  for (auto& caller : callers) caller.join();
  auto late = site.post(note(2));
  EXPECT_TRUE(never_ran(late, Outcome::closed));
  EXPECT_EQ(site.close(), 0U);
  site.drain();
  EXPECT_TRUE(order.empty());
}

TEST_F(Drain, TicketsPromisesAndOwnersOutliveTheirSite) {
  auto doomed = std::make_unique<DrainSite>();
  Owner owner{*doomed};
  const auto held = std::make_shared<int>();
  doomed->handle<Echo>([&, held](Echo, Promise<int> promise) { promises.push_back(std::move(promise)); });
  auto finished = doomed->post([] { return 5; });
  auto deferred = doomed->request(Echo{}, forever);
  doomed->drain(forever);
  auto waiting = doomed->post([held] {});
  doomed.reset();

  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(finished.wait().value(), 5);
  EXPECT_TRUE(ran(deferred, Outcome::closed));
  EXPECT_TRUE(never_ran(waiting, Outcome::closed));
  EXPECT_FALSE(promises.at(0).fulfil(1));
  EXPECT_EQ(owner.post(note(1)).wait().outcome, Outcome::closed);
}

// The ticket is made before initialization reaches the site's definition.
extern DrainSite static_site;
Ticket<int> static_ticket = static_site.post([] { return 7; });
constinit DrainSite static_site{{.capacity = 4}};

TEST(StaticSite, IsUsableDuringStaticInitialization) {
  EXPECT_EQ(static_site.drain().drained, 1U);
  EXPECT_EQ(static_ticket.wait().value(), 7);
}

TEST_F(Drain, WakeIsCalledOnceForEachDrainThatIsNeeded) {
  int wakes = 0;
  site.on_wake([&] { wakes += site.stats().depth != 0 ? 1 : 100; });  // stats() takes the site's lock
  EXPECT_EQ(wakes, 0);
  (void)site.post(note(1));
  (void)site.post(note(2));
  EXPECT_EQ(wakes, 1);
  site.drain(0ms);
  EXPECT_EQ(wakes, 2) << "the budget left a job behind";
  site.drain();
  EXPECT_EQ(wakes, 2);
  (void)site.post(note(3));
  EXPECT_EQ(wakes, 3);

  site.on_wake([&] { throw ++wakes; });
  EXPECT_EQ(wakes, 4) << "a new callback hears of waiting work";
  EXPECT_EQ(site.drain().drained, 1U);
}

TEST(EmptyDrain, IsCountedAndReadsNoClock) {
  struct CountingClock : Clock {
    TimePoint now() const noexcept override { return TimePoint{Duration{++reads}}; }
    mutable int reads = 0;
  } clock;
  DrainSite site{{}, &clock};
  auto job = site.post([] {}, 1s);
  site.drain();
  EXPECT_EQ(job.wait().outcome, Outcome::done);
  clock.reads = 0;
  for (int n = 0; n < 100; ++n) EXPECT_EQ(site.drain().drained, 0U);
  EXPECT_EQ(clock.reads, 0);
  EXPECT_EQ(site.stats().drain_calls, 101U);
}

TEST_F(Drain, CountersMeasureWaitAndRunTime) {
  site.handle<Echo>(
      [&](Echo echo) {
        clock.advance(echo.value * 1ms);
        EXPECT_EQ(site.stats().running, "echo");
        EXPECT_EQ(site.stats().running_for, echo.value * 1ms);
        order.push_back(echo.value);
        return 0;
      },
      "echo");
  for (const int milliseconds : {1, 2, 9}) (void)site.request(Echo{milliseconds}, forever);
  clock.advance(10ms);
  EXPECT_EQ(site.stats().oldest_wait, 10ms);
  site.drain(forever);

  const SiteStats stats = site.stats();
  EXPECT_EQ(order, (Order{1, 2, 9}));
  EXPECT_EQ(stats.drained, 3U);
  EXPECT_EQ(stats.peak_depth, 3U);
  EXPECT_EQ(stats.drain_time, 12ms);
  EXPECT_EQ(stats.running, "");
  const HandlerStats& echo = stats.handlers.at(1);
  EXPECT_EQ(echo.runs, 3U);
  EXPECT_EQ(echo.wait.total, 10ms + 11ms + 13ms);
  EXPECT_EQ(echo.run.max, 9ms);
  EXPECT_EQ(echo.run.p99, 9ms);
  EXPECT_GE(echo.run.p50, 2ms);
  EXPECT_LE(echo.run.p50, 2500us);
}

TEST(NamedPost, CountsUnderItsNameUntilThereAreTooMany) {
  DrainSite site;
  const auto runs = [&](const std::string& name) {
    std::uint64_t sum = 0;
    for (const HandlerStats& handler : site.stats().handlers) sum += handler.name == name ? handler.runs : 0;
    return sum;
  };
  const std::string longest(127, 'n');
  for (int time = 0; time < 2; ++time)
    (void)site.post([&] { EXPECT_EQ(site.stats().running, "save"); }, forever, {.name = std::string{"save"}});
  (void)site.post([] {}, forever, {.name = longest + "\xC3\xA9"});
  for (int number = 0; number < 300; ++number)
    (void)site.post([] {}, forever, {.name = std::to_string(number)});
  site.drain(forever);
  EXPECT_EQ(runs("save"), 2U);
  EXPECT_EQ(runs(longest), 1U);
  EXPECT_EQ(runs("253"), 1U);
  EXPECT_EQ(runs("post"), 300U - 254U);
  EXPECT_EQ(site.stats().handlers.size(), 257U);
}

TEST_F(Drain, M3_EverySubmissionCountsUnderOneOutcome) {
  auto no_handler = site.request(Echo{}, forever);
  defer_echo();
  auto done = site.post(note(1));
  auto failed = site.post([] { throw 1; });
  auto cancelled = site.post(note(0));
  cancelled.cancel();
  EXPECT_EQ(site.post(note(0)).wait().outcome, Outcome::would_deadlock);
  auto timed_out = site.post(note(0), 0s);
  auto late = site.request(Echo{}, 1s);  // not counted again when it is answered
  auto dropped = site.request(Echo{}, forever);
  auto full = site.post(note(0), forever, {.extra_bytes = SIZE_MAX});
  site.drain();
  clock.advance(1s);
  site.expire();
  EXPECT_EQ(late.wait().outcome, Outcome::still_running);
  EXPECT_TRUE(promises.at(0).fulfil(1));
  promises.clear();
  auto closed = site.post(note(0));
  EXPECT_GT(site.stats().depth_bytes, 0U);
  site.close();

  EXPECT_EQ(order, (Order{1}));
  EXPECT_EQ(no_handler.wait().outcome, Outcome::no_handler);
  EXPECT_EQ(done.wait().outcome, Outcome::done);
  EXPECT_EQ(failed.wait().outcome, Outcome::failed);
  EXPECT_EQ(cancelled.wait().outcome, Outcome::cancelled);
  EXPECT_EQ(timed_out.wait().outcome, Outcome::timed_out);
  EXPECT_EQ(dropped.wait().outcome, Outcome::dropped);
  EXPECT_EQ(full.wait().outcome, Outcome::full);
  EXPECT_EQ(closed.wait().outcome, Outcome::closed);
  const SiteStats stats = site.stats();
  EXPECT_EQ(stats.submitted, 10U);
  EXPECT_EQ(stats.outcomes.size(), 10U);
  for (const auto& [outcome, count] : stats.outcomes) EXPECT_EQ(count, 1U) << outcome;
  EXPECT_EQ(stats.depth, 0U);
  EXPECT_EQ(stats.depth_bytes, 0U);
}

TEST_F(Drain, AWakeThatANestedDrainAnsweredIsRepeated) {
  bool woken = false;
  site.on_wake([&] { woken = true; });
  (void)site.post([&] {
    (void)site.post(note(1));
    EXPECT_TRUE(std::exchange(woken, false) && site.drain().reentered);
  });
  site.drain();
  EXPECT_TRUE(woken);
}

TEST_F(Drain, ContinuationsRunInOrderAndCountAsLeft) {
  auto ticket = site.post([] {});
  for (const int number : {1, 2, 3}) {
    EXPECT_TRUE(ticket.then_on_game_thread([this, number](const Reply<void>&) { order.push_back(number); }));
  }
  EXPECT_EQ(site.drain().left, 3U);
  EXPECT_EQ(site.drain(0ms).left, 2U);
  EXPECT_EQ(site.drain().left, 0U);
  EXPECT_EQ(order, (Order{1, 2, 3}));
}

TEST_F(Drain, ExpireReturnsTheDeadlineOfARetry) {
  site.post([] {}, 1s).then([&](const Reply<void>&) { (void)site.post([] {}, 2s); });
  clock.advance(1s);
  EXPECT_EQ(site.expire(), clock.now() + 2s);
}

TEST_F(Drain, StaggeredJobsExpireOneByOneWhateverEndsBetween) {
  defer_echo();
  std::vector<Ticket<int>> tickets;
  const auto request = [&](int number, Duration timeout) {
    tickets.push_back(site.request(Echo{}, timeout));
    tickets.back().then([this, number](const Reply<int>& /*reply*/) { order.push_back(number); });
  };
  for (const int number : {5, 1, 3, 2}) request(number, number * 1s);
  clock.advance(1s);
  EXPECT_EQ(site.expire(), TimePoint{2s});
  tickets.back().cancel();
  site.drain();
  promises.at(1).fulfil(0);
  site.drain();
  tickets.clear();  // frees the jobs that have ended, whose deadlines are still to come
  request(6, 4s);   // due together with the first, and so after it
  request(4, 3s);
  clock.advance(1s);
  EXPECT_EQ(site.expire(), TimePoint{4s});
  clock.advance(3s);
  EXPECT_EQ(site.expire(), TimePoint::max());
  EXPECT_EQ(order, (Order{1, 2, 3, 4, 5, 6}));
}

TEST_F(Drain, AnsweredDeferredJobsAreFreedWhileOthersStayOutstanding) {
  struct Lend {
    using Reply = std::shared_ptr<int>;
  };
  std::vector<Promise<std::shared_ptr<int>>> loans;
  site.handle<Lend>([&](Lend, Promise<std::shared_ptr<int>> loan) { loans.push_back(std::move(loan)); });
  while (loans.size() < 100) (void)site.request(Lend{}, forever), site.drain();
  const auto token = std::make_shared<int>();
  for (; !loans.empty(); site.drain()) {
    EXPECT_LE(static_cast<std::size_t>(token.use_count() - 1) * 3, loans.size());
    loans.back().fulfil(token);
    loans.pop_back();
  }
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace tickferry::test
