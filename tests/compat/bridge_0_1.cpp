// tickferry::bridge, as released in 0.1.
#include <memory>
#include <tickferry/drain_site.hpp>

#include "check_0_1.hpp"

using namespace std::chrono_literals;
using namespace tickferry;

namespace {

struct Add {
  using Reply = int;
  int left;
  int right;
};
struct Later {
  using Reply = std::string;
};
struct Ping {
  using Reply = void;
};
static_assert(Message<Add> && !Message<int>);
static_assert(HandlerFor<int (*)(const Add&), Add> && DirectHandler<int (*)(Add), Add>);
static_assert(DeferringHandler<void (*)(Ping, Promise<void>), Ping>);

constexpr bool numbered(std::initializer_list<Outcome> outcomes) {
  int number = 0;
  for (const Outcome outcome : outcomes) {
    if (static_cast<int>(outcome) != number++) return false;
  }
  return true;
}
static_assert(numbered({Outcome::done, Outcome::failed, Outcome::full, Outcome::closed, Outcome::cancelled,
                        Outcome::timed_out, Outcome::still_running, Outcome::would_deadlock,
                        Outcome::no_handler, Outcome::dropped}));

constinit DrainSite static_site;

struct StoppedClock final : Clock {
  [[nodiscard]] TimePoint now() const noexcept override { return TimePoint{}; }
};

void requests() {
  const StoppedClock clock;
  DrainSite site{
      {.capacity = 2, .capacity_bytes = 1 << 20, .budget = forever, .max_keys = 4, .key_lifetime = 1min},
      &clock};
  int wakes = 0;
  site.on_wake([&] { ++wakes; });
  site.handle<Add>([](const Add& add) { return add.left + add.right; }, "add");

  Ticket<int> sum = site.request(Add{2, 3}, 1s, RequestOptions{.extra_bytes = 8});
  Ticket<int> once = site.request_once("key", Add{1, 1}, 1s, {.fingerprint = 7});
  const Status full = site.post([] {}).wait();
  CHECK(!full && full.outcome == Outcome::full && !full.started && full.depth == 2 && full.capacity == 2);
  CHECK(!sum.ready() && !sum.poll() && wakes == 1);

  const DrainResult result = site.drain();
  CHECK(result.peak == 2 && result.drained == 2 && result.left == 0 && !result.reentered &&
        !result.wrong_thread);
  const Reply<int> reply = sum.wait();
  CHECK(reply && reply.has_value() && reply.value() == 5 && once.wait().value() == 2);
  CHECK(site.request_once("key", Add{1, 1}, 1s, {.fingerprint = 7}).wait().value() == 2);
  CHECK(site.request(Ping{}, 1s).wait().outcome == Outcome::no_handler);
  CHECK(site.post([] {}).wait().outcome == Outcome::would_deadlock);

  const SiteStats stats = site.stats();
  CHECK(stats.drain_calls == 1 && stats.wrong_thread_drains == 0 && stats.drained == 2 &&
        stats.drain_time == 0s);
  CHECK(stats.submitted == 5 && stats.outcomes.at(Outcome::done) == 2 && stats.replayed == 1 &&
        stats.keys == 1);
  CHECK(stats.depth == 0 && stats.depth_bytes == 0 && stats.peak_depth == 2 && stats.oldest_wait == 0s);
  CHECK(stats.running.empty() && stats.running_for == 0s);
  const HandlerStats& add = stats.handlers.back();
  const Timing run = add.run;
  CHECK(add.name == "add" && add.runs == 2 &&
        add.wait.p50 + run.p99 + run.max + run.total == Duration::zero());
}

void time_and_promises() {
  ManualClock clock;
  DrainSite site{SiteOptions{}, &clock};
  site.bind();
  CHECK(site.on_game_thread() && !site.is_draining());
  Promise<std::string> kept;
  site.handle<Later>([&](Later, Promise<std::string> promise) { kept = std::move(promise); });
  site.handle<Ping>([](Ping, Promise<void> promise) { promise.fulfil(); });

  auto late = site.request(Later{}, 1s);
  auto ping = site.request(Ping{}, 1s);
  site.drain(1ms);
  Outcome seen = Outcome::done;
  site.post([] {}, 1s).then([&](const Reply<void>& reply) { seen = reply.outcome; });
  clock.advance(1s);
  CHECK(site.expire() == TimePoint::max() && seen == Outcome::timed_out && ping.wait());
  CHECK(late.wait().outcome == Outcome::still_running);
  CHECK(kept.fulfil("late") && late.wait_late(1s).value() == "late");

  auto failing = site.request(Later{}, forever);
  site.drain();
  CHECK(kept.fail("no") && failing.wait().outcome == Outcome::failed && failing.wait().error == "no");
  auto dropped = site.request(Later{}, forever);
  site.drain();
  kept = {};
  CHECK(to_string(dropped.wait().outcome) == "dropped" && dropped.wait().outcome == Outcome::dropped);

  int value = 0;
  auto move_only = site.post([] { return std::make_unique<int>(4); });
  CHECK(move_only.then_on_game_thread([&](Reply<std::unique_ptr<int>> reply) { value = *reply.value(); }));
  site.drain();
  site.drain();
  CHECK(value == 4);
}

void endings() {
  Owner plugin{static_site};
  plugin.handle<Ping>([](Ping) {});
  auto revoked = plugin.request(Ping{}, forever);
  auto withdrawn = plugin.post([] {});
  CHECK(withdrawn.cancel() && plugin.revoke() && revoked.wait().outcome == Outcome::cancelled);
  auto waiting = static_site.post([] {});
  CHECK(static_site.close() == 1 && waiting.wait().outcome == Outcome::closed);
  CHECK(Reply<int>{{.outcome = Outcome::done}, 3}.value() == 3 && !Reply<void>{Status{}});
}

}  // namespace

int main() {
  requests();
  time_and_promises();
  endings();
}
