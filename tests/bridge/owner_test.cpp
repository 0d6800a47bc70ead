// Owners: taking back what a plugin gave to a site.

#include <stdexcept>
#include <string>

#include "bridge/plugin.hpp"
#include "bridge/support.hpp"
#include "support/paths.hpp"
#include "support/system.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::test {
namespace {

struct Owners : SiteTest {
  Owner plugin{site};
  std::shared_ptr<int> held = std::make_shared<int>();
};

TEST_F(Owners, L5_RevokeCancelsItsJobsAndKeepsOthersInOrder) {
  Owner other{site};
  (void)other.post(note(1));
  auto queued = plugin.post(note(0));
  (void)site.post(note(2));
  (void)plugin.post(note(0));
  (void)other.post(note(3));
  EXPECT_TRUE(plugin.revoke());
  EXPECT_TRUE(never_ran(queued, Outcome::cancelled));
  auto refused = plugin.post(note(0));
  EXPECT_TRUE(never_ran(refused, Outcome::cancelled));
  site.drain();
  EXPECT_EQ(order, (Order{1, 2, 3}));
}

TEST_F(Owners, RevokeRemovesHandlersAndFreesTheirType) {
  plugin.handle<Echo>([kept = held](Echo) { return 0; });
  auto queued = site.request(Echo{}, forever);
  queued.then([&](const Reply<int>&) { order.push_back(1); });
  EXPECT_TRUE(plugin.revoke());
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_TRUE(never_ran(queued, Outcome::cancelled));
  EXPECT_EQ(order, Order{1}) << "the host's continuation is not the plugin's to take back";
  EXPECT_EQ(site.request(Echo{}, forever).wait().outcome, Outcome::no_handler);
  EXPECT_THROW(plugin.handle<Echo>([](Echo) { return 0; }), std::logic_error);
  EXPECT_NO_THROW(handle_echo());
}

TEST_F(Owners, RevokeDestroysHooks) {
  using Hook = std::shared_ptr<int>;
  const auto destroy = [](void* hook) { delete static_cast<Hook*>(hook); };
  const auto call = [](void* hook, void*) { **static_cast<Hook*>(hook) += 1; };
  const detail::OwnedClosure hook{&plugin, new Hook{held}, destroy};
  EXPECT_TRUE(hook.visit(call, nullptr));
  EXPECT_TRUE(plugin.revoke());
  EXPECT_FALSE(hook.visit(call, nullptr));
  EXPECT_THROW((detail::OwnedClosure{&plugin, new Hook{held}, destroy}), std::logic_error);
  EXPECT_EQ(*held, 1);
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(Owners, RevokeDestroysTheContinuationOfARefusedJob) {
  auto refused = plugin.request(Echo{}, forever);
  EXPECT_TRUE(refused.then_on_game_thread([kept = held](const Reply<int>&) {}));
  EXPECT_TRUE(plugin.revoke());
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(Owners, PromiseTakesNoValueOnceRevocationHasBegun) {
  plugin.handle<Echo>([&](Echo, Promise<int> promise) { promises.push_back(std::move(promise)); });
  auto first = site.request(Echo{}, forever);
  auto second = site.request(Echo{}, forever);
  site.drain();
  first.then([&](const Reply<int>&) { EXPECT_FALSE(promises.at(1).fulfil(1)); });
  EXPECT_TRUE(plugin.revoke());
  EXPECT_TRUE(ran(first, Outcome::dropped));
  EXPECT_TRUE(ran(second, Outcome::dropped));
}

TEST_F(Owners, L7_RevokeFromAnotherThreadWaitsForTheRunningJob) {
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    Owner unloaded{site};
    Signal started;
    Ticket<void> behind;
    bool finished = false;  // not atomic, so that ThreadSanitizer sees a revocation that does not wait
    auto running = unloaded.post([&, kept = held] {
      started.raise();
      while (!behind.ready()) std::this_thread::yield();  // the revocation has begun
      finished = true;
    });
    behind = unloaded.post(note(1));
    std::thread unloader{[&] {
      started.wait();
      EXPECT_TRUE(unloaded.revoke());
      EXPECT_TRUE(finished);
      EXPECT_EQ(held.use_count(), 1);
    }};
    site.drain();
    unloader.join();
    EXPECT_TRUE(ran(running));
  }
}

TEST_F(Owners, L7_RevokeFromInsideItsOwnJobReturnsFalse) {
  plugin.handle<Echo>([&, kept = held](Echo) {
    EXPECT_FALSE(plugin.revoke());
    EXPECT_EQ(kept.use_count(), 2) << "the running handler is still alive";
    return 0;
  });
  auto running = site.request(Echo{}, forever);
  auto behind = site.request(Echo{}, forever);
  site.drain();
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_TRUE(ran(running));
  EXPECT_TRUE(never_ran(behind, Outcome::cancelled));
  EXPECT_TRUE(plugin.revoke());
}

TEST_F(Owners, JobMayDestroyItsOwnOwner) {
  auto doomed = std::make_unique<Owner>(site);
  (void)doomed->post([&] { doomed.reset(); });
  (void)doomed->post(note(1));
  EXPECT_EQ(site.drain().drained, 1U);
  EXPECT_TRUE(order.empty());
}

// Each owner's job, on a game thread of its own, revokes the next owner's.
TEST(OwnerRing, OwnersThatRevokeEachOtherFromInsideDoNotDeadlock) {
  struct Member {
    DrainSite site;
    Owner owner{site};
    Signal inside;
    std::shared_ptr<int> held = std::make_shared<int>();
  };
  for (const std::size_t size : {2U, 3U}) {
    std::vector<Member> ring(size);
    std::atomic<int> unfinished{0};
    std::vector<std::thread> threads;
    for (std::size_t index = 0; index < size; ++index) {
      Member& self = ring[index];
      Member& next = ring[(index + 1) % size];
      self.owner.handle<Echo>([kept = self.held](Echo) { return 0; });
      (void)self.owner.post([&] {
        self.inside.raise();
        for (const Member& member : ring) member.inside.wait();
        if (next.owner.revoke()) {
          EXPECT_EQ(next.held.use_count(), 1);
        } else {
          ++unfinished;
        }
      });
      threads.emplace_back([&] { self.site.drain(); });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(unfinished, 1) << "only the call that would close the ring gives up";
    for (const Member& member : ring) EXPECT_EQ(member.held.use_count(), 1);
  }
}

TEST(Plugin, WhatItsTasksWaitedForMayEndAfterItIsUnmapped) {
  DrainSite site;
  DrainSite other;
  PluginHost host{.site = &site};
  other.handle<AskLater>([&](AskLater, Promise<int> later) { host.promises.push_back(std::move(later)); });
  std::optional<Library> library{test::plugin_path};
  library->function<decltype(plugin_load)>("plugin_load")(host);
  library->function<decltype(plugin_spawn_tasks)>("plugin_spawn_tasks")(host, other);
  site.drain(forever);
  other.drain();
  ASSERT_EQ(site.stats().tasks, 2U);

  ASSERT_TRUE(library->function<decltype(plugin_unload)>("plugin_unload")());
  EXPECT_EQ(host.live_objects, 0);
  library.reset();
  ASSERT_FALSE(Library::is_loaded(test::plugin_path));
  EXPECT_TRUE(host.promises.back().fail("too late"));
  EXPECT_EQ(site.drain(forever).drained, 0U);
  EXPECT_EQ(site.stats().tasks, 0U);
}

TEST(Plugin, L6_CodeIsUnmappedRightAfterUnload) {
  DrainSite site;  // first used by the plugin, so the plugin's copy of the bridge builds its state
  PluginHost host{.site = &site};
  std::optional<Library> library{test::plugin_path};
  ASSERT_TRUE(Library::is_loaded(test::plugin_path));

  library->function<decltype(plugin_load)>("plugin_load")(host);
  auto collected = site.request(Ask{}, forever);
  auto uncollected = site.request(Ask{}, forever);
  auto keyed = site.request_once("key", Ask{}, forever);
  auto deferred = site.request(AskLater{}, forever);
  ASSERT_EQ(site.drain(forever).drained, 6U);
  EXPECT_TRUE(collected.wait().has_value());
  const auto on_game_thread =
      library->function<decltype(plugin_is_on_game_thread)>("plugin_is_on_game_thread");
  on_another_thread([&] { EXPECT_FALSE(on_game_thread(host)); });
  EXPECT_TRUE(on_game_thread(host)) << "both copies know the thread";
  library->function<decltype(plugin_queue_work)>("plugin_queue_work")(host);
  auto queued = site.request(Ask{}, forever);
  auto hosts_own = site.post([] { return 3; });
  EXPECT_EQ(site.stats().keys, 2U);
  EXPECT_GT(host.live_objects, 0);

  ASSERT_TRUE(library->function<decltype(plugin_unload)>("plugin_unload")());
  ASSERT_EQ(host.live_objects, 0);
  library.reset();
  ASSERT_FALSE(Library::is_loaded(test::plugin_path));

  EXPECT_EQ(site.drain(forever).drained, 1U);
  EXPECT_EQ(hosts_own.wait().value(), 3);
  for (auto* ticket : {&uncollected, &keyed, &host.tickets.front()}) {
    EXPECT_FALSE(ticket->wait().has_value());
    EXPECT_TRUE(ran(*ticket));
  }
  EXPECT_TRUE(never_ran(queued, Outcome::cancelled));
  EXPECT_TRUE(never_ran(host.tickets.back(), Outcome::cancelled));
  EXPECT_TRUE(ran(deferred, Outcome::dropped));
  EXPECT_FALSE(host.promises.at(0).fulfil(1));
  EXPECT_EQ(site.stats().keys, 0U);

  site.handle<Ask>([](Ask) { return std::make_shared<int>(8); });
  auto fresh = site.request_once("key", Ask{}, forever);
  site.drain();
  EXPECT_EQ(*fresh.wait().value(), 8);
}

TEST_F(Owners, L6_AReplysDestructorCountsAsCodeOfBothItsOwners) {
  struct Fetch {
    using Reply = std::shared_ptr<void>;
  };
  Owner caller{site};
  std::optional<bool> unmappable;
  plugin.handle<Fetch>([&](Fetch) {
    return std::shared_ptr<void>{nullptr, [&](void*) { unmappable = caller.revoke(); }};
  });
  const auto uncollected = caller.request(Fetch{}, forever);
  site.drain();
  EXPECT_TRUE(plugin.revoke());
  EXPECT_EQ(unmappable, false);
  EXPECT_TRUE(caller.revoke());
}

TEST_F(Owners, EitherOwnerOfAJobTakesItAndItsKeyBackAndLeavesTheRest) {
  Owner handling{site};
  Owner first{site};
  Owner second{site};
  handling.handle<Echo>([](Echo echo) { return echo.value; });
  auto firsts = first.request_once("key", Echo{}, 1s);
  auto seconds = second.request_once("key", Echo{}, 1s);
  auto posted = second.post(note(1));
  EXPECT_TRUE(first.revoke());
  EXPECT_TRUE(never_ran(firsts, Outcome::cancelled));
  EXPECT_FALSE(seconds.ready());
  EXPECT_EQ(site.stats().keys, 1U);
  EXPECT_TRUE(handling.revoke());
  EXPECT_TRUE(never_ran(seconds, Outcome::cancelled));
  EXPECT_EQ(site.stats().keys, 0U);
  site.drain();
  EXPECT_TRUE(ran(posted));
}

}  // namespace
}  // namespace tickferry::test
