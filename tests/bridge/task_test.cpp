// What a task can wait for, and when it goes on.
#include <functional>
#include <stdexcept>

#include "bridge/task_support.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Tasks : SiteTest {
  Tasks() {
    site.on_error([this](std::string_view text) { errors.emplace_back(text); });
  }

  Statuses seen;
  std::vector<std::string> errors;
};

TEST_F(Tasks, BeginInSpawnAndResumeOnlyInDrains) {
  handle_echo();
  EXPECT_TRUE(site.spawn([&]() -> Task<> {
    order.push_back(1);
    const Reply<int> reply = co_await site.request(Echo{2}, 1s);
    EXPECT_TRUE(site.is_draining());
    order.push_back(reply.value() + 1);
  }));
  EXPECT_EQ(order, Order{1});
  EXPECT_EQ(site.stats().tasks, 1U);
  EXPECT_EQ(site.drain().left, 1U);
  EXPECT_EQ(site.drain().drained, 1U);
  EXPECT_EQ(order, (Order{1, 2, 3}));
  EXPECT_EQ(site.stats().tasks, 0U);
  EXPECT_EQ(site.stats().submitted, 1U) << "a turn is no submission";
}

TEST_F(Tasks, FromAnotherThreadOrBeforeTheFirstDrainBeginInADrain) {
  DrainSite unbound;
  const auto task = [&]() -> Task<> {
    EXPECT_TRUE(site.on_game_thread());
    order.push_back(1);
    co_return;
  };
  on_another_thread([&] { EXPECT_TRUE(site.spawn(task) && unbound.spawn(task)); });
  EXPECT_THAT(order, IsEmpty());
  site.drain();
  unbound.drain();
  EXPECT_EQ(order, (Order{1, 1}));
}

TEST_F(Tasks, ATicketThatIsCompleteStillWaitsForADrain) {
  site.spawn(note_reply(site.request(Echo{}, 1s), seen));
  EXPECT_THAT(seen, IsEmpty());
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::no_handler, false)));
}

TEST_F(Tasks, TheNextTickIsNeverInTheSameDrain) {
  int ticks = 0;
  Ends ends;
  (void)site.post([&] { site.spawn(tick_for_ever(ends.token(), &ticks)); });
  for (int drain = 0; drain < 4; ++drain) {
    EXPECT_EQ(site.drain(forever).left, 1U);
    EXPECT_EQ(ticks, drain);
  }
  site.close();
}

TEST_F(Tasks, ResumeWithinTheBudgetAndInTurnWithJobs) {
  const auto slow = [&](int number) -> Task<> {
    co_await next_tick();
    clock.advance(1ms);
    order.push_back(number);
  };
  site.spawn(slow(1));
  (void)site.post(note(2));
  for (int number = 3; number <= 5; ++number) site.spawn(slow(number));
  EXPECT_EQ(site.drain(2ms).left, 2U);
  EXPECT_EQ(order, (Order{1, 2, 3}));
  site.drain(0ms);
  EXPECT_EQ(order, (Order{1, 2, 3, 4}));
  site.close();
}

TEST_F(Tasks, AreNeverLostToAFullQueueAndTakeNoRoomInIt) {
  constexpr std::size_t many = 500;
  DrainSite other;
  for (std::size_t task = 0; task < many; ++task) site.spawn(note_reply(other.post([] {}), seen));
  for (int job = 0; job < 8; ++job) EXPECT_TRUE(site.post([] {}).then_on_game_thread([](const Status&) {}));
  ASSERT_EQ(site.post([] {}).poll()->outcome, Outcome::full);
  on_another_thread([&] { other.drain(forever); });
  EXPECT_THAT(seen, IsEmpty());
  site.drain();
  EXPECT_EQ(seen.size(), many);
  EXPECT_THAT(seen, testing::Each(Is(Outcome::done, true)));
}

TEST_F(Tasks, AwaitANamedTicketAgainForItsLateResult) {
  defer_echo();
  site.spawn([&]() -> Task<> {
    const Ticket<int> ticket = site.request(Echo{}, 1s);
    Reply<int> reply = co_await ticket;
    seen.push_back(reply);
    while (reply.outcome == Outcome::still_running) reply = co_await ticket;
    order.push_back(reply.value());
  });
  site.drain();
  clock.advance(1s);
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::still_running, true)));
  site.drain();
  promises.at(0).fulfil(7);
  site.drain();
  EXPECT_EQ(order, Order{7});
}

TEST_F(Tasks, ANamedTicketMayBeCancelledAndDestroyedMeanwhile) {
  DrainSite other;
  auto ticket = std::make_unique<Ticket<void>>(other.post([] {}));
  site.spawn([&]() -> Task<> {
    const Reply<void> reply = co_await *ticket;
    seen.push_back(reply);
  });
  EXPECT_TRUE(ticket->cancel());
  ticket.reset();
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::cancelled, false)));
}

TEST_F(Tasks, MeetTheDeadlinesOfSitesThatNobodyLooksAfterOnTheirOwnClocks) {
  ManualClock other_clock;
  DrainSite same{{}, &clock};
  DrainSite other{{}, &other_clock};
  site.drain();
  site.spawn(note_reply(same.post([] {}, 2s), seen));
  site.spawn(note_reply(other.post([] {}, 1s), seen));
  clock.advance(2s - 1ns);
  site.drain();
  EXPECT_THAT(seen, IsEmpty());
  clock.advance(1ns);
  site.drain();
  EXPECT_EQ(seen.size(), 1U);
  other_clock.advance(1s);
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::timed_out, false), Is(Outcome::timed_out, false)));
}

TEST_F(Tasks, WakeAHostThatSleepsUntilTheNextDeadline) {
  int wakes = 0;
  DrainSite other{{}, &clock};
  site.drain();
  site.on_wake([&] { ++wakes; });
  site.spawn(note_reply(other.post([] {}, 3s), seen));
  site.spawn(note_reply(other.post([] {}, 5s), seen));
  EXPECT_EQ(site.expire(), TimePoint{3s});
  EXPECT_EQ(wakes, 0);
  clock.advance(3s);
  EXPECT_EQ(site.expire(), TimePoint{5s});
  EXPECT_EQ(wakes, 1);
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::timed_out, false)));
}

TEST_F(Tasks, GoOnWhenTheTicketsOwnerIsRevokedOrItsSiteEnds) {
  auto other = std::make_unique<DrainSite>();
  Owner plugin{*other};
  std::vector<Promise<int>> kept;
  plugin.handle<Echo>([&](Echo, Promise<int> promise) { kept.push_back(std::move(promise)); });
  site.spawn(note_reply(plugin.request(Echo{}, forever), seen));
  other->drain();
  site.spawn(note_reply(plugin.post([] {}), seen));
  site.spawn(note_reply(other->post([] {}), seen));
  ASSERT_TRUE(plugin.revoke());
  site.spawn(note_reply(plugin.post([] {}), seen));
  other.reset();
  site.drain();
  EXPECT_THAT(seen, ElementsAre(Is(Outcome::cancelled, false), Is(Outcome::dropped, true),
                                Is(Outcome::cancelled, false), Is(Outcome::closed, false)));
}

Task<std::unique_ptr<int>> boxed_later(DrainSite& site, int value) {
  Reply<std::unique_ptr<int>> reply = co_await site.post([value] { return std::make_unique<int>(value); });
  co_return std::move(reply).value();
}

Task<int> throw_later() {
  co_await next_tick();
  throw std::runtime_error{"no such row"};
}

TEST_F(Tasks, AwaitOtherTasksForTheirValuesAndExceptions) {
  site.spawn([&]() -> Task<> {
    const std::unique_ptr<int> box = co_await boxed_later(site, 4);
    order.push_back(*box);
    Task<int> named = throw_later();
    try {
      order.push_back(co_await named);
    } catch (const std::runtime_error&) {
      order.push_back(5);
    }
    co_await named;
  });
  for (int drain = 0; drain < 3; ++drain) site.drain();
  EXPECT_EQ(order, (Order{4, 5}));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("awaited or moved from before")));
}

Task<int> at_once(int value) { co_return value; }

Task<int> nested(int depth, Ends::Token /*token*/, Ends& ends) {
  if (depth == 0) {
    co_await next_tick();
    co_return 0;
  }
  const int below = co_await nested(depth - 1, ends.token(), ends);
  co_return below + 1;
}

Task<> spawn_successor(DrainSite& site, int& left) {
  if (--left != 0) site.spawn(spawn_successor(site, left));
  co_return;
}

TEST_F(Tasks, KeepTheStackFlatWithoutTailCalls) {
  constexpr int many = 200'000;
  Ends ends;
  site.spawn([&]() -> Task<> {
    int sum = 0;
    for (int call = 0; call < many; ++call) sum += co_await at_once(1);
    order.push_back(sum);
    order.push_back(co_await nested(many, ends.token(), ends));
    co_await nested(many, ends.token(), ends);
  });
  site.drain();
  EXPECT_EQ(order, (Order{many, many}));
  EXPECT_EQ(ends.count, many + 1);
  site.close();
  EXPECT_EQ(ends.count, 2 * (many + 1));

  DrainSite other;
  other.bind();
  int left = many;
  other.spawn(spawn_successor(other, left));
  EXPECT_GT(left, many - 100);
  while (other.drain().left != 0) {
  }
  EXPECT_EQ(left, 0);
}

TEST_F(Tasks, ALambdasCapturesLastAsLongAsItsTask) {
  Ends ends;
  site.spawn([this, token = ends.token(), text = std::string(100, 'x')]() -> Task<int> {
    co_await next_tick();
    order.push_back(static_cast<int>(text.find_last_of('x')));
    co_return 1;
  });
  EXPECT_EQ(ends.count, 0);
  site.drain();
  EXPECT_EQ(order, Order{99});
  EXPECT_EQ(ends.count, 1);
}

// GCC 12.2 lays out a frame with no variable in another way.
Task<> await_in_a_condition(Ticket<void> ticket, Order& order, Ends::Token /*token*/) {
  if (co_await ticket) order.push_back(1);
}

TEST_F(Tasks, MayAwaitInACondition) {
  Ends ends;
  site.spawn(await_in_a_condition(site.post([] {}), order, ends.token()));
  site.drain();
  site.drain();
  EXPECT_EQ(order, Order{1});
  site.spawn(await_in_a_condition(site.post([] {}), order, ends.token()));
  site.close();
  EXPECT_EQ(ends.count, 2);
}

// These are the two ways that the manual gives for GCC 12.2.
TEST_F(Tasks, MayHandOverWhatTheyOwn) {
  const auto length = [](const std::string& text) { return static_cast<int>(text.size()); };
  site.spawn([&]() -> Task<> {
    const std::string text(100, 'x');
    const auto ticket = site.post([text, length] { return length(text); });
    order.push_back((co_await ticket).value());
    const auto reply = co_await site.post(std::bind_front(length, text + text));
    order.push_back(reply.value());
  });
  while (site.drain().left != 0) {
  }
  EXPECT_EQ(order, (Order{100, 200}));
}

TEST_F(Tasks, WhatOneThrowsIsReportedAndHarmsNoOther) {
  site.spawn(throw_later(), "login");
  site.spawn([]() -> Task<> {
    const Ticket<int> empty;
    (void)co_await empty;
  });
  site.spawn([]() -> Task<> {
    co_await next_tick();
    throw 1;
  });
  site.spawn(note_reply(site.request(Echo{}, 1s), seen));
  site.drain();
  EXPECT_THAT(errors, ElementsAre("a task threw: the ticket is empty or was moved from",
                                  "the task login threw: no such row", HasSubstr("not a std::exception")));
  EXPECT_EQ(seen.size(), 1U);
  EXPECT_EQ(site.stats().tasks_failed, 3U);
  EXPECT_EQ(site.stats().tasks, 0U);
}

TEST_F(Tasks, WithNoHandlerAThrowIsOneLineOnStandardError) {
  site.on_error({});
  testing::internal::CaptureStderr();
  site.spawn(throw_later(), "two\nlines");
  site.drain();
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::StartsWith("tickferry: the task two lines threw: no such row"));
}

TEST_F(Tasks, AreCountedByName) {
  Ends ends;
  EXPECT_EQ(site.stats().handlers.size(), 1U) << "a site with no task lists none";
  site.spawn(tick_for_ever(ends.token()));
  site.spawn(tick_for_ever(ends.token()), "weather");
  site.drain();
  site.drain();
  std::vector<std::pair<std::string, std::uint64_t>> runs;
  for (const HandlerStats& handler : site.stats().handlers) runs.emplace_back(handler.name, handler.runs);
  EXPECT_THAT(runs,
              ElementsAre(testing::Pair("post", 0), testing::Pair("task", 2), testing::Pair("weather", 2)));
  site.close();
}

TEST(TaskCost, DrainsAreEmptyAgainOnceNoTaskWaitsForADeadline) {
  struct CountingClock : Clock {
    TimePoint now() const noexcept override { return TimePoint{Duration{++reads}}; }
    mutable int reads = 0;
  } clock;
  DrainSite site{{}, &clock};
  DrainSite other;
  Statuses seen;
  site.spawn(note_reply(site.post([] {}, 1s), seen));
  site.spawn(note_reply(other.post([] {}), seen));
  while (site.drain().left != 0) {
  }
  ASSERT_EQ(seen.size(), 1U);
  const int before = clock.reads;
  for (int drain = 0; drain < 10; ++drain) site.drain();
  EXPECT_EQ(clock.reads, before);
  site.close();
}

}  // namespace
}  // namespace tickferry::test
