// Endpoint::offload(), with and without loops.
#include "actors/offload/blocker.hpp"
#include "support/system.hpp"

namespace tickferry::test {
namespace {

using testing::StartsWith;

class Offload : public ModeTest {
 protected:
  Offload() { config.offload = {.threads = 1, .capacity = 2}; }

  /// Occupies the pool's one thread.
  Ticket<int> block(Duration timeout = forever, const OffloadOptions& options = {}) {
    Ticket<int> ticket = game().offload(blocker.job(7), timeout, options);
    EXPECT_TRUE(blocker.holds(1));
    return ticket;
  }
  Ticket<void> offload_what_must_not_run(Duration timeout = forever, const OffloadOptions& options = {}) {
    return game().offload([] { ADD_FAILURE() << "it ran"; }, timeout, options);
  }
  OffloadSnapshot pool() { return runtime().snapshot().offload; }

  Blocker blocker;
};
INSTANTIATE_TEST_SUITE_P(, Offload, testing::Values(no_workers, workers), mode_name);

std::string ending_of(const Status& status) {
  return std::string{to_string(status.outcome)} + (status.started ? ", started" : "");
}

TEST_P(Offload, RunsOnThreadsOfItsOwnThatStartOnlyWhenNeeded) {
  std::thread{[] {}}.join();  // a sanitizer starts a thread of its own with the first one
  config.offload.threads = 2;
  game().drain();
  join().send("hello");
  tick();
  const std::set<std::uint64_t> before = thread_ids();
  EXPECT_EQ(pool().threads, 0U);
  EXPECT_THAT(game().offload(this_thread_name, forever).wait().value(), StartsWith("tf-offload-"));
  EXPECT_EQ(pool().threads, 1U);
  std::set<std::uint64_t> added = thread_ids();
  std::erase_if(added, [&](std::uint64_t id) { return before.contains(id); });
  EXPECT_EQ(added.size(), mode.async ? 1U : 3U) << "else also the timer and the log";

  std::vector<Ticket<int>> tickets;
  for (int job = 1; job <= 3; ++job) {
    tickets.push_back(game().offload(blocker.job(job), forever));
    ASSERT_TRUE(blocker.holds(std::min(job, 2)));
  }
  EXPECT_EQ(pool().threads, 2U);
  EXPECT_EQ(pool().depth, 1U);
  Player& player = join();
  player.send("the codecs go on");
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("the codecs go on"));
  blocker.open();
  EXPECT_EQ(tickets.back().wait().value(), 3);
}

TEST_P(Offload, TakesMoveOnlyWorkAndGivesAnyResultOrWhatItThrew) {
  auto boxed = game().offload([box = std::make_unique<int>(4)]() mutable { return std::move(box); }, 1s);
  EXPECT_EQ(*boxed.wait().value(), 4);
  const Reply<void> nothing = game().offload([] {}, 1s).wait();
  EXPECT_TRUE(nothing);
  const Reply<int> thrown =
      game().offload([]() -> int { throw std::runtime_error{"no database"}; }, 1s).wait();
  EXPECT_EQ(ending_of(thrown), "failed, started");
  EXPECT_EQ(thrown.error, "no database");
  EXPECT_EQ(game().site().stats().submitted, 0U);
  EXPECT_EQ(game().site().stats().outcomes.at(Outcome::done), 0U);
}

TEST_P(Offload, IsFullAtEachLimitAndACancelledJobFreesItsPlace) {
  Ticket<int> running = block();
  const Reply<void> heavy = offload_what_must_not_run(forever, {.extra_bytes = SIZE_MAX}).wait();
  EXPECT_THAT(heavy.error, HasSubstr("offload.capacity_bytes = 67108864"));
  Ticket<void> first = offload_what_must_not_run();
  Ticket<int> second = game().offload([] { return 2; }, forever);
  const Reply<void> refused = offload_what_must_not_run().wait();
  EXPECT_EQ(ending_of(refused), "full");
  EXPECT_THAT(refused.error, HasSubstr("offload.capacity = 2"));
  EXPECT_EQ(refused.depth, 2U);
  EXPECT_EQ(refused.capacity, 2U);

  EXPECT_FALSE(running.cancel());
  EXPECT_TRUE(first.cancel());
  Ticket<int> third = game().offload([] { return 3; }, forever);
  blocker.open();
  EXPECT_EQ(third.wait().value(), 3);
  EXPECT_EQ(second.poll()->value(), 2);
  EXPECT_EQ(ending_of(first.wait()), "cancelled");
  EXPECT_EQ(pool().depth_bytes, 0U);
}

TEST_P(Offload, MeetsItsDeadlinesWhileEveryThreadIsBlockedAndNobodyDrains) {
  Ticket<int> running = block(1s);
  Ticket<void> waiting = offload_what_must_not_run(1s);
  std::promise<std::string> of_running;
  std::promise<std::string> of_waiting;
  running.then([&](const Status& status) { of_running.set_value(ending_of(status)); });
  waiting.then([&](const Status& status) { of_waiting.set_value(ending_of(status)); });
  clock.advance(1s - 1ns);
  EXPECT_FALSE(running.ready() || waiting.ready());
  clock.advance(1ns);
  EXPECT_EQ(of_running.get_future().get(), "still_running, started");
  EXPECT_EQ(of_waiting.get_future().get(), "timed_out");
  EXPECT_EQ(pool().depth, 0U);
  blocker.open();
  EXPECT_EQ(running.wait_late(forever).value(), 7);
}

TEST_P(Offload, ContinuesOnTheGameThreadOfItsOwnEndpoint) {
  config.sites = {{"main", {}}, {"nether", {}}};
  Endpoint& nether = runtime().endpoint("nether");
  std::atomic<int> woken{0};
  nether.drain();
  nether.site().on_wake([&] { ++woken; });
  int value = 0;
  ASSERT_TRUE(nether.offload(blocker.job(5), forever).then_on_game_thread([&](const Reply<int>& reply) {
    EXPECT_TRUE(nether.site().is_draining());
    value = reply.value();
  }));
  EXPECT_EQ(woken, 0);
  blocker.open();
  ASSERT_TRUE(eventually([&] { return woken == 1; }));
  game().drain();
  EXPECT_EQ(value, 0);
  nether.drain();
  EXPECT_EQ(value, 5);
  destroy_runtime();
}

TEST_P(Offload, AnOwnerTakesItsJobsBackAndWaitsForTheOneThatRuns) {
  Owner plugin{game().site()};
  const auto held = std::make_shared<int>();
  auto running =
      game().offload([held, job = blocker.job()] { return job(), held; }, forever, {.owner = &plugin});
  ASSERT_TRUE(blocker.holds(1));
  running.then([held](const Status&) { ADD_FAILURE() << "it was revoked"; });
  Ticket<void> waiting = offload_what_must_not_run(forever, {.owner = &plugin});
  Ticket<int> hosts_own = game().offload([] { return 1; }, forever);

  auto revoked = std::async(std::launch::async, [&] { return plugin.revoke(); });
  EXPECT_EQ(ending_of(waiting.wait()), "cancelled");
  EXPECT_EQ(revoked.wait_for(0s), std::future_status::timeout);
  blocker.open();
  EXPECT_TRUE(revoked.get());
  EXPECT_EQ(held.use_count(), 1) << "neither the work, its result nor its continuation is left";
  EXPECT_EQ(ending_of(offload_what_must_not_run(forever, {.owner = &plugin}).wait()), "cancelled");
  EXPECT_EQ(hosts_own.wait().value(), 1);

  DrainSite elsewhere;
  const Owner stranger{elsewhere};
  EXPECT_THROW((void)offload_what_must_not_run(forever, {.owner = &stranger}), std::invalid_argument);
}

TEST_P(Offload, AShutdownNamesStuckWorkAndTheDestructorWaitsForIt) {
  Ticket<int> running = block(forever, {.name = "save"});
  Ticket<void> waiting = offload_what_must_not_run();
  const ShutdownReport report = runtime().shutdown(10ms);
  EXPECT_THAT(report.stuck, ElementsAre("the offload pool is in the job save"));
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.jobs_never_ran, 1U);
  EXPECT_EQ(ending_of(*waiting.poll()), "closed");
  EXPECT_EQ(ending_of(*offload_what_must_not_run().poll()), "closed");

  auto destroyed = std::async(std::launch::async, [&] { destroy_runtime(); });
  EXPECT_EQ(destroyed.wait_for(20ms), std::future_status::timeout);
  blocker.open();
  destroyed.get();
  EXPECT_EQ(running.poll()->value(), 7);
}

TEST_P(Offload, AShutdownWaitsForWorkThatEndsInTime) {
  Ticket<int> running = block();
  offload_what_must_not_run().then([&](const Status&) { blocker.open(); });
  const ShutdownReport report = runtime().shutdown(forever);
  EXPECT_TRUE(report.complete);
  EXPECT_THAT(report.stuck, IsEmpty());
  EXPECT_TRUE(running.ready());
}

TEST_P(Offload, AJobMayShutTheRuntimeDown) {
  EXPECT_TRUE(game().offload([&] { return runtime().shutdown(forever).complete; }, forever).wait().value());
}

TEST_P(Offload, AfterAShutdownItStartsNoThread) {
  runtime().shutdown(1s);
  const std::set<std::uint64_t> before = thread_ids();
  EXPECT_EQ(ending_of(offload_what_must_not_run().wait()), "closed");
  EXPECT_THAT(thread_ids(), testing::IsSubsetOf(before));
}

TEST_P(Offload, AReloadChangesItsQueueButNotItsThreads) {
  Ticket<int> running = block();
  Config wanted = config;
  wanted.offload.capacity = 1;
  runtime().reload(wanted);
  Ticket<void> waiting = offload_what_must_not_run();
  EXPECT_THAT(offload_what_must_not_run().wait().error, HasSubstr("offload.capacity = 1"));
  EXPECT_TRUE(waiting.cancel());
  wanted.offload.threads = 2;
  EXPECT_THAT([&] { runtime().reload(wanted); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("offload.threads: changing it needs a restart")));
}

TEST_P(Offload, ShowsInTheSnapshot) {
  Ticket<int> running = block(forever, {.name = "save"});
  clock.advance(1s);
  Ticket<void> waiting = game().offload([] {}, forever);
  clock.advance(2s);
  const OffloadSnapshot busy = pool();
  EXPECT_EQ(std::tuple(busy.max_threads, busy.busy_threads, busy.capacity, busy.depth, busy.submitted),
            std::tuple(1U, 1U, 2U, 1U, 2U));
  EXPECT_EQ(std::tuple(busy.running, busy.running_seconds, busy.oldest_wait_seconds),
            std::tuple("save", 3.0, 2.0));

  blocker.open();
  EXPECT_TRUE(waiting.wait());
  ASSERT_TRUE(eventually([&] { return pool().busy_threads == 0; }));
  const OffloadSnapshot idle = pool();
  EXPECT_EQ(std::tuple(idle.outcomes.at(0).outcome, idle.outcomes[0].count), std::tuple("done", 2U));
  EXPECT_EQ(std::tuple(idle.jobs.at(0).name, idle.jobs[0].wait_total_seconds), std::tuple("offload", 2.0));
  EXPECT_EQ(std::tuple(idle.jobs.at(1).name, idle.jobs[1].run_max_seconds), std::tuple("save", 3.0));
}

TEST(OffloadRace, AJobRunsExactlyIfItsTicketSaysThatItStarted) {
  constexpr std::size_t each = 1500;
  std::vector<std::atomic<int>> runs(2 * each);
  std::vector<Ticket<void>> tickets(runs.size());
  {
    Runtime runtime{{.network = {.async = false}, .offload = {.threads = 3, .capacity = 16}}};
    const auto submit = [&](std::size_t first) {
      for (std::size_t job = first; job < first + each; ++job) {
        tickets[job] = runtime.endpoint().offload([&runs, job] { ++runs[job]; }, job % 7 * 30us);
        if (job % 3 == 0) tickets[job].cancel();
        if (job % 10 == 0) (void)tickets[job].wait();
        if (job == each - 100) runtime.shutdown(0s);
      }
    };
    auto other = std::async(std::launch::async, submit, each);
    submit(0);
    other.get();
  }
  for (std::size_t job = 0; job < runs.size(); ++job) {
    const Reply<void> reply = tickets[job].poll().value();
    ASSERT_EQ(runs[job], reply.started ? 1 : 0) << job << ' ' << to_string(reply.outcome);
    ASSERT_EQ(reply.started, reply.outcome == Outcome::done);
  }
}

TEST(OffloadCost, ARuntimeThatOffloadsNothingHasNoThreadForIt) {
  const std::set<std::uint64_t> before = thread_ids();
  const Runtime runtime{{.network = {.async = false}}};
  runtime.endpoint().drain();
  EXPECT_THAT(runtime.snapshot().offload.jobs, IsEmpty()) << "nor a queue";
  EXPECT_THAT(thread_ids(), testing::IsSubsetOf(before));
}

}  // namespace
}  // namespace tickferry::test
