// Tasks of an endpoint and of a connection.
#include "actors/offload/blocker.hpp"
#include "log_in.hpp"
#include "support/paths.hpp"
#include "support/shared_files.hpp"
#include "tickferry/task.hpp"

example::Verdict example::verify(const tickferry::Bytes& login) {
  if (tickferry::text_of(login) != "let me in") throw std::runtime_error{"unknown"};
  return {{login.begin(), login.begin() + 3}, tickferry::test::key_one};
}

namespace tickferry::test {
namespace {

class EndpointTasks : public ModeTest {
 protected:
  ~EndpointTasks() override { blocker.open(); }

  /// For a frame's parameter.
  std::shared_ptr<void> noting(const char* event) {
    return {nullptr, [events = events, event](void*) { events->push_back(event); }};
  }
  Task<> wait_for_the_pool(std::shared_ptr<void> /*end*/) {
    const auto ticket = game().offload(blocker.job(), forever);
    (void)co_await ticket;
    events->push_back("resumed");
  }
  template <class Condition>
  bool tick_until(Condition condition) {
    return eventually([&] { return tick(), condition(); });
  }

  const std::shared_ptr<Texts> events = std::make_shared<Texts>();
  Blocker blocker;
};
INSTANTIATE_TEST_SUITE_P(, EndpointTasks, testing::Values(no_workers, workers, Mode{true, true}), mode_name);

struct Heal {
  using Reply = int;
  int points;
};

Task<void> offload_and_request(Endpoint& game, Texts& seen) {
  const auto row = co_await game.offload([] { return std::string{"row"}; }, 5s);
  EXPECT_TRUE(game.site().on_game_thread() && game.site().is_draining());
  const auto more = co_await game.site().request(Heal{20}, 1s);
  seen = {row.value(), std::to_string(more.value())};
}

TEST_P(EndpointTasks, AwaitThePoolAndTheirOwnSite) {
  game().site().handle<Heal>([](Heal heal) { return heal.points + 50; });
  game().spawn(offload_and_request(game(), *events));
  EXPECT_EQ(runtime().snapshot().sites.at(0).tasks, 1U);
  ASSERT_TRUE(tick_until([&] { return !events->empty(); }));
  EXPECT_THAT(*events, ElementsAre("row", "70"));
  EXPECT_EQ(runtime().snapshot().sites.at(0).tasks, 0U);
}

TEST_P(EndpointTasks, ResumeAtTheDeadlineOfABlockedJob) {
  game().drain();
  game().spawn([&]() -> Task<> {
    const auto ticket = game().offload(blocker.job(), 1s);
    const auto reply = co_await ticket;
    events->emplace_back(to_string(reply.outcome));
  });
  ASSERT_TRUE(blocker.holds(1));
  clock.advance(1s);
  ASSERT_TRUE(tick_until([&] { return !events->empty(); }));
  EXPECT_THAT(*events, ElementsAre("still_running"));
}

TEST_P(EndpointTasks, TheManualsLoginTakesItsKeyAtTheNextFrame) {
  const std::string code = read_file(source_path("docs/examples/log_in.cpp"));
  const std::size_t start = code.find("Task<> log_in");
  EXPECT_THAT(read_file(source_path("docs/connections.md")),
              HasSubstr("```cpp\n" + code.substr(start, code.rfind("\n}  //") - start) + "```"));

  on_packet = [&](Player& player, Packet packet) {
    if (player.packets.size() == 1) example::on_login(game(), player.connection, packet);
  };
  Player& known = open();
  Player& unknown = open();
  known.say({"let me in"});
  known.remote.chain.enable_encryption(Cipher::bedrock_ctr, key_one, Direction::outbound);
  known.say({"sent at once, under the key"});
  unknown.say({"who knows"});
  unknown.say({"never delivered"});
  ASSERT_TRUE(tick_until([&] { return known.packets.size() == 2 && !unknown.closes.empty(); }));
  EXPECT_EQ(known.packets[1], "sent at once, under the key");
  EXPECT_THAT(known.heard(), ElementsAre("let"));
  EXPECT_EQ(snapshot_of(known).state, "active");
  EXPECT_THAT(unknown.closes, ClosedAs(Cause::local_close, "refused"));
  EXPECT_THAT(unknown.packets, SizeIs(1));
}

TEST_P(EndpointTasks, AwaitAFlushUntilTheTransportHasTakenItOrTheConnectionHasEnded) {
  const auto send_and_note = [&](Connection to) -> Task<> {
    to.send(bytes_of("news"));
    const Reply<void> sent = co_await to.flushed();
    events->emplace_back(to_string(sent.outcome));
  };
  Player& player = join();
  player.wire->accept(false);
  game().spawn(send_and_note(player.connection));
  settle();
  EXPECT_THAT(*events, IsEmpty());
  player.wire->accept(true);
  ASSERT_TRUE(tick_until([&] { return !events->empty(); }));
  EXPECT_THAT(player.heard(), ElementsAre("news"));

  player.wire->accept(false);
  game().spawn(send_and_note(player.connection));
  player.connection.abort();
  game().spawn(send_and_note(player.connection));
  game().spawn(send_and_note(Connection{}));
  settle();
  EXPECT_THAT(*events, ElementsAre("done", "closed", "closed", "closed"));
}

TEST_P(EndpointTasks, OneThatIsTiedToAConnectionEndsBeforeItsCloseEventAndItsValues) {
  Player& player = join();
  player.connection.emplace<std::shared_ptr<void>>(noting("value"));
  on_close = [&](Player&) {
    events->push_back("close");
    EXPECT_FALSE(player.connection.spawn(wait_for_the_pool(noting("too late"))));
  };
  EXPECT_TRUE(player.connection.spawn(wait_for_the_pool(noting("tied"))));
  game().spawn(wait_for_the_pool(noting("free")));
  player.wire->hang_up();
  settle();
  EXPECT_THAT(*events, ElementsAre("tied", "close", "too late", "value"));
  events->clear();
  blocker.open();
  ASSERT_TRUE(eventually([&] { return runtime().snapshot().offload.outcomes.at(0).count == 2; }));
  ASSERT_TRUE(tick_until([&] { return !events->empty(); }));
  EXPECT_THAT(*events, ElementsAre("resumed", "free"));
}

TEST_P(EndpointTasks, AMoveEndsThemWhereTheyAreAndTheMoverRunsOnToItsNextWait) {
  config.sites = {{"main", {}}, {"nether", {}}};
  Endpoint& nether = runtime().endpoint("nether");
  const Connection player = join().connection;
  player.spawn(wait_for_the_pool(noting("waiter")));
  player.spawn([&, end = noting("mover")]() -> Task<> {
    co_await next_tick();
    EXPECT_TRUE(player.move_to(nether));
    events->push_back("moved");
    co_await next_tick();
    ADD_FAILURE();
  });
  settle();
  EXPECT_THAT(*events, ElementsAre("waiter", "moved", "mover"));

  nether.drain();
  player.spawn(wait_for_the_pool(noting("new")));
  EXPECT_EQ(nether.site().stats().tasks, 1U);
  EXPECT_TRUE(player.move_to(game()));
  EXPECT_EQ(events->back(), "new");
}

TEST_P(EndpointTasks, OneWithAConnectionAndAnOwnerEndsWithTheFirst) {
  Player& player = join();
  Owner plugin{game().site()};
  player.connection.spawn(wait_for_the_pool(noting("revoked")), {}, &plugin);
  EXPECT_TRUE(plugin.revoke());
  EXPECT_THAT(*events, ElementsAre("revoked"));
  player.connection.close();
  settle();
  EXPECT_THAT(*events, SizeIs(1));
}

TEST_P(EndpointTasks, AThrowIsLoggedAndClosesOnlyTheConnectionThatItIsTiedTo) {
  const auto thrower = [](const char* text) -> Task<> {
    co_await next_tick();
    throw std::runtime_error{text};
  };
  Player& victim = join();
  const Player& bystander = join();
  victim.connection.hold_input();
  victim.say({"unchecked"});
  victim.connection.spawn(thrower("bad row"), "login");
  game().spawn(thrower("bad weather"));
  settle();
  EXPECT_THAT(victim.closes, ClosedAs(Cause::handler_error, "the task login threw: bad row"));
  EXPECT_THAT(victim.packets, IsEmpty());
  EXPECT_TRUE(bystander.connection.is_open());
  EXPECT_TRUE(eventually([&] { return log().find("a task threw: bad weather") != std::string::npos; }));
  EXPECT_EQ(runtime().snapshot().sites.at(0).tasks_failed, 2U);
}

TEST_P(EndpointTasks, AShutdownOnTheGameThreadDestroysThemAtOnce) {
  join().connection.spawn(wait_for_the_pool(noting("tied")));
  game().spawn(wait_for_the_pool(noting("free")));
  runtime().shutdown(0s);
  EXPECT_THAT(*events, ElementsAre("tied", "free"));
  EXPECT_FALSE(game().spawn(wait_for_the_pool(nullptr)));
  blocker.open();
  destroy_runtime();
  EXPECT_THAT(*events, SizeIs(2));
}

TEST_P(EndpointTasks, AShutdownElsewhereLeavesThemToTheNextDrain) {
  game().drain();
  game().spawn(wait_for_the_pool(noting("free")));
  std::thread{[&] { runtime().shutdown(0s); }}.join();
  EXPECT_THAT(*events, IsEmpty());
  blocker.open();
  game().drain();
  EXPECT_THAT(*events, ElementsAre("free"));
}

TEST_P(EndpointTasks, WithNoFurtherDrainTheRuntimesEndDestroysThem) {
  const Connection player = join().connection;
  player.emplace<std::shared_ptr<void>>(noting("value"));
  player.spawn(wait_for_the_pool(noting("tied")));
  std::thread{[&] { runtime().shutdown(0s); }}.join();
  blocker.open();
  destroy_runtime();
  EXPECT_THAT(*events, ElementsAre("tied", "value"));
}

}  // namespace
}  // namespace tickferry::test
