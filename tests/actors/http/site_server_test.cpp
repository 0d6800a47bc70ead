// A bare site over HTTP, and operations that go with a plugin.
#include <atomic>
#include <optional>
#include <thread>

#include "actors/http/http_rig.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;

Heal any_heal(std::string_view /*json*/) { return {1}; }
std::string as_number(int value) { return std::to_string(value); }

Client submit_to(const DrainSite& site, std::uint16_t port) {
  const std::uint64_t before = site.stats().submitted;
  Client client{port, post("/ops/heal", "")};
  EXPECT_TRUE(eventually([&] { return site.stats().submitted > before; }));
  return client;
}

TEST(ServedSite, AConstinitSiteIsServedAgainAndAgainWhileItIsDrained) {
  static constinit DrainSite site;
  Owner handlers{site};
  handlers.handle<Heal>([health = 0](const Heal& heal) mutable { return health += heal.points; }, "heal");
  std::atomic<bool> playing{true};
  std::thread game{[&] {
    for (; playing; std::this_thread::yield()) {
      (void)site.post([] {});
      site.drain();
    }
  }};
  for (int round = 1; round <= 5; ++round) {
    SiteServer server{site, listening()};
    expose<Heal>(server, "heal", any_heal, as_number);
    EXPECT_EQ(Client(server.ports().operations, post("/ops/heal", "")).answer().json().at("result"), round);
    EXPECT_THAT(Client(server.ports().inspector, get("/metrics")).answer().body,
                testing::HasSubstr(R"(handler_run_seconds_count{site="main",handler="heal"})"));
    EXPECT_THAT(server.snapshot().loops, testing::IsEmpty());
  }
  playing = false;
  game.join();
}

TEST(ServedSite, ItsSlowJobsAndStallsAreNamedAndItsTicketsEndOnTime) {
  ManualClock clock;
  DrainSite site{{.capacity = 7}, &clock};
  std::atomic<bool> timed_out{false};
  site.post([] {}, 1s).then(
      [&](const Reply<void>& reply) { timed_out = reply.outcome == Outcome::timed_out; });
  Config config = listening();
  config.sites["world"];
  const SiteServer server{site, config};
  clock.advance(1s);
  EXPECT_TRUE(eventually([&] { return timed_out.load(); }));

  const auto save = [&] {
    clock.advance(2s);
    EXPECT_EQ(Client(server.ports().inspector, get("/healthz")).answer().body,
              "site world has been in the handler save for 2.0 s\n");
  };
  (void)site.post(save, forever, {.name = "save"});
  EXPECT_EQ(site.drain().drained, 1U);
  const Snapshot snapshot = server.snapshot();
  EXPECT_EQ(snapshot.sites.at(0).capacity, 7U);
  EXPECT_EQ(snapshot.slow_drains.at(0).causes.at(0).handler, "save");
}

TEST(ServedSite, ItsEndAnswersEveryClientAndLeavesOtherJobsAlone) {
  ManualClock clock;
  DrainSite site{{}, &clock};
  Promise<int> kept;
  site.handle<Heal>([&](const Heal& /*heal*/, Promise<int> promise) { kept = std::move(promise); });
  std::optional<SiteServer> server{std::in_place, site, listening()};
  expose<Heal>(*server, "heal", any_heal, as_number);
  const Client deferred = submit_to(site, server->ports().operations);
  site.drain();
  const Client waiting = submit_to(site, server->ports().operations);
  Ticket<int> other = site.post([] { return 7; });
  server.reset();
  expect_outcome(deferred.answer(), 202, "still_running", true);
  expect_outcome(waiting.answer(), 410, "closed", false);
  EXPECT_EQ(site.drain().drained, 1U);
  EXPECT_EQ(other.wait().value(), 7);
}

TEST(ServedSite, WhatOnlyARuntimeHasIsRefused) {
  DrainSite site;
  for (const auto& [toml, key] :
       {std::pair{"listeners.a.url = 'ws://localhost:0'\nlisteners.a.format = 'raw'", "listeners"},
        {"pools.a.threads = 1", "pools"},
        {"[sites.a]\n[sites.b]", "sites"},
        {"sites.a.budget = '1ms'", "sites.a"}}) {
    const Config config = Config::parse(toml);
    try {
      const SiteServer server{site, config};
      ADD_FAILURE() << toml;
    } catch (const ConfigError& error) {
      EXPECT_EQ(error.problems().at(0).key, key);
    }
  }
  const Rig rig;
  EXPECT_THROW(SiteServer(rig.game.site(), listening()), std::logic_error);
  const SiteServer first{site, listening()};
  EXPECT_THROW(SiteServer(site, listening()), std::logic_error);
}

TEST(OwnedOperation, RevokingWaitsForNoClientAndFreesItsCodeAndItsName) {
  ManualClock clock;  // so no client ever times out
  Runtime runtime{listening(), {.clock = &clock}};
  Endpoint& game = runtime.endpoint();
  const std::uint16_t port = runtime.ports().operations;
  const auto code = std::make_shared<int>();
  for (int load = 0; load < 2; ++load) {
    Owner plugin{game.site()};
    Promise<int> kept;
    plugin.handle<Heal>([&](const Heal& /*heal*/, Promise<int> promise) { kept = std::move(promise); });
    expose<Heal>(
        runtime, game, "heal", [code](std::string_view /*json*/) { return Heal{}; },
        [code](int /*health*/) { return "0"; }, &plugin);
    const Client deferred = submit_to(game.site(), port);
    game.drain();
    const Client waiting = submit_to(game.site(), port);
    EXPECT_TRUE(plugin.revoke());
    EXPECT_EQ(code.use_count(), 1);
    expect_outcome(deferred.answer(), 502, "dropped", true);
    expect_outcome(waiting.answer(), 409, "cancelled", false);
    expect_refused(Client{port, post("/ops/heal", "")}.answer(), 404, "none is exposed");
    EXPECT_THROW(expose<Heal>(runtime, game, "heal", any_heal, as_number, &plugin), std::logic_error);
  }
  DrainSite elsewhere;
  const Owner stranger{elsewhere};
  EXPECT_THROW(expose<Heal>(runtime, game, "heal", any_heal, as_number, &stranger), std::invalid_argument);
}

}  // namespace
}  // namespace tickferry::test
