// Each frame is destroyed exactly once, whoever ends its task.
#include <optional>

#include "bridge/task_support.hpp"
#include "tickferry/detail/offload_queue.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::test {
namespace {

struct TaskEnd : testing::Test {
  TaskEnd() { site->bind(); }

  /// One that waits for a tick, one for its own site, one for another, and one that has not begun.
  template <class Spawner>
  void spawn_four(Spawner& spawner) {
    spawner.spawn(tick_for_ever(ends.token(), &ticks));
    spawner.spawn(note_reply(site->post([] {}), seen, ends.token()));
    spawner.spawn(note_reply(other.post([] {}, 1h), seen, ends.token()));
    on_another_thread([&] { spawner.spawn(tick_for_ever(ends.token(), &ticks)); });
  }

  void expect_four_ended_on(std::thread::id thread) {
    EXPECT_EQ(ends.count, 4);
    EXPECT_EQ(ends.thread, thread);
    other.drain();
    if (site) site->drain(forever);
    site.reset();
    EXPECT_EQ(ends.count, 4);
    EXPECT_EQ(ticks, 0);
    EXPECT_TRUE(seen.empty());
  }

  const std::thread::id here = std::this_thread::get_id();
  Ends ends;
  int ticks = 0;
  Statuses seen;
  DrainSite other;
  std::unique_ptr<ManualClock> clock = std::make_unique<ManualClock>();
  std::unique_ptr<DrainSite> site = std::make_unique<DrainSite>(SiteOptions{}, clock.get());
};

TEST_F(TaskEnd, ATaskThatIsNeverSpawnedNeverRuns) {
  (void)tick_for_ever(ends.token());
  EXPECT_EQ(ends.count, 1);
}

TEST_F(TaskEnd, ACloseOnTheGameThreadDestroysThemAtOnce) {
  spawn_four(*site);
  EXPECT_EQ(site->close(), 1U) << "only the posted job";
  EXPECT_EQ(site->stats().tasks, 0U);
  expect_four_ended_on(here);
}

TEST_F(TaskEnd, ACloseOnAnotherThreadLeavesThemToTheNextDrain) {
  spawn_four(*site);
  on_another_thread([&] { site->close(); });
  EXPECT_EQ(ends.count, 0);
  site->drain(forever);
  expect_four_ended_on(here);
}

TEST_F(TaskEnd, NoneComesBackWhenTheSiteIsReopened) {
  spawn_four(*site);
  on_another_thread([&] { site->close(); });
  detail::SiteControl::reopen(*site);
  site->drain(forever);
  expect_four_ended_on(here);
}

TEST_F(TaskEnd, TheSitesEndDestroysTheRestAndTheirTicketsMayEndLater) {
  spawn_four(*site);
  std::thread::id destroyer;
  on_another_thread([&] {
    destroyer = std::this_thread::get_id();
    site.reset();
    clock.reset();
  });
  expect_four_ended_on(destroyer);
}

TEST_F(TaskEnd, AClosedSiteOrARevokedOwnerRefusesIt) {
  const auto never = [&](Ends::Token /*token*/) -> Task<> {
    ADD_FAILURE();
    co_return;
  };
  Owner plugin{*site};
  ASSERT_TRUE(plugin.revoke());
  EXPECT_FALSE(plugin.spawn(never(ends.token())));
  site->close();
  EXPECT_FALSE(site->spawn(never(ends.token())));
  EXPECT_EQ(ends.count, 2);
  EXPECT_EQ(site->stats().tasks, 0U);
}

TEST_F(TaskEnd, RevokingDestroysAnOwnersTasksAndNoOthers) {
  Owner plugin{*site};
  Ends others;
  spawn_four(plugin);
  site->spawn(tick_for_ever(others.token()));
  EXPECT_TRUE(plugin.revoke());
  EXPECT_EQ(others.count, 0);
  expect_four_ended_on(here);
}

TEST_F(TaskEnd, RevokingOnAnotherThreadNeedsNoDrain) {
  Owner plugin{*site};
  spawn_four(plugin);
  std::thread::id revoker;
  on_another_thread([&] {
    revoker = std::this_thread::get_id();
    EXPECT_TRUE(plugin.revoke());
  });
  expect_four_ended_on(revoker);
}

TEST_F(TaskEnd, RevokingWaitsForARunningTaskBeforeItDestroysAny) {
  Owner plugin{*site};
  Signal running;
  plugin.spawn(note_reply(other.post([] {}), seen, ends.token()));
  Ticket<void> waiting;
  plugin.spawn([&, token = ends.token()]() -> Task<> {
    co_await next_tick();
    waiting = plugin.post([] {});
    running.raise();
    while (!waiting.ready()) std::this_thread::yield();
    EXPECT_EQ(ends.count, 0);
    co_await next_tick();
    ADD_FAILURE();
  });
  std::thread revoker{[&] {
    running.wait();
    EXPECT_TRUE(plugin.revoke());
    EXPECT_EQ(ends.count, 2);
  }};
  site->drain();
  revoker.join();
}

TEST_F(TaskEnd, ATaskThatEndsItselfRunsOnToItsNextWait) {
  Owner plugin{*site};
  Order order;
  const auto task = [&](std::function<void()> end, Ends::Token /*token*/) -> Task<> {
    co_await next_tick();
    const int before = ends.count;
    end();
    order.push_back(ends.count - before);
    co_await next_tick();
    ADD_FAILURE();
  };
  plugin.spawn(task([&] { EXPECT_FALSE(plugin.revoke()); }, ends.token()));
  plugin.spawn(note_reply(other.post([] {}), seen, ends.token()));
  site->spawn(task([&] { site->close(); }, ends.token()));
  site->drain();
  EXPECT_EQ(order, (Order{0, 0}));
  EXPECT_EQ(ends.count, 3);
  EXPECT_TRUE(plugin.revoke());
}

TEST_F(TaskEnd, InnerFramesEndBeforeThoseThatAwaitThem) {
  Order order;
  const auto noting = [&](int number) {
    return std::shared_ptr<void>{nullptr, [&order, number](void*) { order.push_back(number); }};
  };
  const auto inner = [&]() -> Task<> {
    const auto local = noting(1);
    co_await next_tick();
  };
  site->spawn([&]() -> Task<> {
    const auto local = noting(2);
    co_await inner();
  });
  site->close();
  EXPECT_EQ(order, (Order{1, 2}));
}

TEST_F(TaskEnd, AFramesDestructorsMayUseTheSite) {
  site->spawn([&]() -> Task<> {
    const auto on_the_way_out = [&](void*) {
      EXPECT_FALSE(site->spawn(tick_for_ever(ends.token())));
      site->drain();
      site->close();
    };
    const std::shared_ptr<void> local{nullptr, on_the_way_out};
    co_await next_tick();
  });
  site->spawn(tick_for_ever(ends.token(), &ticks));
  site->close();
  EXPECT_EQ(ends.count, 2);
  EXPECT_EQ(ticks, 0);
}

// A pool's thread, another site's, a revocation and a close all race with the drains.
TEST(TaskRace, EveryFrameEndsOnceAndNoneRunsAfterItsRevocation) {
  constexpr int rounds = 150;
  constexpr int each = 8;
  for (int round = 0; round < rounds; ++round) {
    Ends owned;
    Ends unowned;
    std::atomic<int> steps{0};
    std::atomic<bool> revoked{false};
    std::atomic<bool> over{false};
    detail::OffloadQueue pool;
    pool.set_limits(each, SIZE_MAX);
    DrainSite other;
    std::optional<DrainSite> site{std::in_place};
    Owner plugin{*site};
    site->bind();

    const auto offload = [&](const Owner* owner, Duration timeout) {
      detail::Job* const job = detail::make_callable_job<int>([] { return 1; });
      return Ticket<int>{pool.submit(detail::SiteControl::origin_of(*site, owner), job, {.timeout = timeout}),
                         &detail::move_value<int>};
    };
    const auto busy = [&](const Owner* owner, Duration timeout, Ends::Token /*token*/) -> Task<> {
      for (;; ++steps) {
        const Reply<int> reply = co_await offload(owner, timeout);
        EXPECT_TRUE(reply.outcome != Outcome::done || reply.value() == 1);
        (void)co_await other.post([] {}, timeout);
        EXPECT_TRUE(site->on_game_thread());
        EXPECT_FALSE(owner != nullptr && revoked);
      }
    };
    for (int task = 0; task < each; ++task) {
      plugin.spawn(busy(&plugin, task * 20us, owned.token()));
      site->spawn(busy(nullptr, task * 20us, unowned.token()));
    }
    std::thread worker{[&] {
      for (; !over; std::this_thread::yield()) {
        while (const detail::JobRef job = pool.take()) pool.run(*job);
        other.drain();
      }
    }};
    std::thread ender{[&] {
      while (steps < round % 40) std::this_thread::yield();
      if (round % 3 == 0) site->close();
      EXPECT_TRUE(plugin.revoke());
      revoked = true;
      EXPECT_EQ(owned.count, each);
    }};
    for (; !revoked; std::this_thread::yield()) site->drain(20us);
    ender.join();
    site.reset();
    EXPECT_EQ(owned.count, each);
    EXPECT_EQ(unowned.count, each);
    EXPECT_EQ(unowned.thread, std::this_thread::get_id());
    over = true;
    worker.join();
    EXPECT_EQ(pool.depth(), 0U);
  }
}

}  // namespace
}  // namespace tickferry::test
