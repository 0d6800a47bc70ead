// A loop's scheduling, with a list of turns in place of an actor system.
#include "loop/scheduler.hpp"

#include <deque>
#include <functional>
#include <list>

#include "actors/loop/parts.hpp"

namespace tickferry::test::parts {
namespace {

class LoneLoop : public testing::Test, public Scheduler::Actors {
 protected:
  struct Player : Surroundings {
    explicit Player(CodecThread& thread)
        : driver{std::make_shared<Driver>(context, std::make_unique<LoggingTransport>(transport),
                                          CodecSetup{}, thread, *this, *this)} {}
    std::shared_ptr<Driver> driver;
  };

  struct Task final : ConnectionTask, std::enable_shared_from_this<Task> {
    Task(LoneLoop& owner, std::shared_ptr<Driver> driver)
        : ConnectionTask{owner.scheduler, std::move(driver)}, loop{owner} {}
    void post(Message message) override {
      loop.turns.emplace_back([self = shared_from_this(), message] { self->handle(message); });
    }
    Footprint footprint() override { return {}; }
    LoneLoop& loop;
  };

  LoneLoop() {
    for (CommandQueue* site : {&east, &west}) {
      site->mailbox = this;
      scheduler.add_site(reports);
    }
  }

  void post(LoopMessage message) override {
    turns.emplace_back([this, message]() mutable { scheduler.handle(message); });
  }
  std::shared_ptr<ConnectionTask> spawn(std::shared_ptr<Driver> driver) override {
    return std::make_shared<Task>(*this, std::move(driver));
  }
  void deliver(std::size_t site, ReportList list) override { delivered.emplace_back(site, list.reports); }

  Player& join(CommandQueue& site) {
    Player& player = players.emplace_back(thread);
    site.add_control(*player.driver, {.kind = Control::Kind::activate, .driver = player.driver});
    return player;
  }
  static void send(CommandQueue& site, const Player& player, std::string_view batch) {
    site.add_batch(
        Command{player.driver.get(), bytes_of(batch).data(), static_cast<std::uint32_t>(batch.size())},
        nullptr);
  }
  void run(const std::function<bool()>& until = [] { return false; }) {
    for (; !turns.empty() && !until(); turns.pop_front()) turns.front()();
  }

  CodecThread thread;
  BatchArena arena;
  CommandQueue east{0, arena, nullptr};
  CommandQueue west{1, arena, nullptr};
  ReportQueue reports{nullptr, nullptr};
  std::list<Player> players;
  Scheduler scheduler{*this, thread};
  std::deque<std::function<void()>> turns;
  std::vector<std::pair<std::size_t, std::size_t>> delivered;
};

TEST_F(LoneLoop, OneSitesLongListDoesNotHoldUpAnothers) {
  for (int count = 0; count < 100; ++count) send(east, join(east), "\x01x");
  const Player& other = join(west);
  send(west, other, "\x01y");
  east.submit();
  west.submit();
  run([&] { return !other.transport.calls.empty(); });
  EXPECT_THAT(other.transport.calls, ElementsAre("send \xfe\x01y", "flush"));
  EXPECT_THAT(std::next(players.begin(), 20)->transport.calls, IsEmpty());
  run();
  for (const Player& player : players) EXPECT_THAT(player.transport.calls, testing::SizeIs(2));
}

TEST_F(LoneLoop, TheListOfAConnectionsNewSiteWaitsForThatOfItsOld) {
  for (int count = 0; count < 100; ++count) join(east);
  send(east, players.back(), "\x01x");
  east.submit();
  west.follow_others();
  send(west, players.back(), "\x01y");
  west.submit();
  run();
  EXPECT_THAT(players.back().transport.calls,
              ElementsAre("send \xfe\x01x", "flush", "send \xfe\x01y", "flush"));
}

TEST_F(LoneLoop, AConnectionGetsAListsBroadcastsTogetherAndInOrder) {
  for (int count = 0; count < 40; ++count) join(east);
  east.submit();
  run();
  const auto broadcast = [&](std::string_view batch) {
    const auto shared = std::make_shared<SharedBatch>();
    shared->batch.append(bytes_of(batch));
    for (const Player& player : players) east.add_shared(*player.driver, shared, {});
  };
  broadcast("\x01x");
  for (const Player& player : players) send(east, player, "\x01y");
  broadcast("\x01z");
  east.submit();
  const auto with_calls = [&](std::size_t calls) {
    return std::count_if(players.begin(), players.end(),
                         [&](const Player& player) { return player.transport.calls.size() == calls; });
  };
  run([&] { return with_calls(6) == 1; });
  EXPECT_THAT(players.front().transport.calls, testing::SizeIs(6));
  EXPECT_EQ(with_calls(0), 39);
  run();
  for (const Player& player : players) {
    EXPECT_THAT(player.transport.calls,
                ElementsAre("send \xfe\x01x", "flush", "send \xfe\x01y", "flush", "send \xfe\x01z", "flush"));
  }
}

TEST_F(LoneLoop, ABurstOfInputLeavesInFewListsForItsOwnSite) {
  for (int count = 0; count < 64; ++count) join(west);
  west.submit();
  run();
  for (const Player& player : players) player.driver->intake.feed(bytes_of("\xfe\x01x"));
  EXPECT_THAT(turns, testing::SizeIs(1));
  run();
  EXPECT_THAT(delivered, ElementsAre(testing::Pair(1, 32), testing::Pair(1, 32)));
}

TEST_F(LoneLoop, AStandingOrderReachesThoseThatJoinLater) {
  const Player& early = join(east);
  east.submit();
  post(StandingOrder{Control::Kind::shut_down});
  const Player& late = join(east);
  east.submit();
  run();
  for (const Player* player : {&early, &late}) EXPECT_THAT(player->transport.calls, ElementsAre("close"));
}

}  // namespace
}  // namespace tickferry::test::parts
