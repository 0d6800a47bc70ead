// Which thread does what.
#include <future>

#include "actors/rig.hpp"
#include "game/endpoint_state.hpp"
#include "runtime/runtime_state.hpp"
#include "support/system.hpp"

namespace tickferry::test {
namespace {

using Loops = WorkersTest;
TICKFERRY_IN_EVERY_MODE(Threading);

/// The threads that have started since it was made, and still run.
class NewThreads {
 public:
  NewThreads() {
    std::thread{[] {}}.join();  // a sanitizer starts a thread of its own with the first one
    before_ = thread_ids();
  }
  [[nodiscard]] std::size_t count() const {
    std::set<std::uint64_t> now = thread_ids();
    for (const std::uint64_t thread : before_) now.erase(thread);
    return now.size();
  }

 private:
  std::set<std::uint64_t> before_;
};

TEST_P(Threading, T2_OnlyAsyncStartsThreadsAndNoneOutlivesTheRuntime) {
  const NewThreads started;
  config.inspector.watchdog.reset();
  Player& player = join();
  player.send("out");
  player.say({"in"});
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("out"));
  EXPECT_THAT(player.packets, ElementsAre("in"));
  EXPECT_EQ(snapshot_of(player).loop, mode.async ? "default-0" : "");
  EXPECT_EQ(started.count() != 0, mode.async);
  destroy_runtime();
  EXPECT_TRUE(eventually([&] { return started.count() == 0; }));  // the kernel lists a joined thread briefly
}

TEST_F(Loops, EachConnectionStaysOnOneLoopInBothDirections) {
  config.network.threads = 4;
  std::vector<Threads> codec_threads(12);
  std::vector<Player*> players;
  players.reserve(codec_threads.size());
  for (Threads& threads : codec_threads) {
    players.push_back(&join(with_peer([&threads] { threads.insert(std::this_thread::get_id()); })));
  }
  for (int round = 0; round < 20; ++round) {
    std::thread{[&] {
      for (Player* player : players) player->say({"in"});
    }}.join();
    for (const Player* player : players) player->send("out");
    game().flush();
  }
  settle();
  std::map<std::thread::id, int> connections_on;
  for (std::size_t index = 0; index < players.size(); ++index) {
    ASSERT_THAT(codec_threads[index], SizeIs(1));
    EXPECT_EQ(players[index]->wire->log().senders, codec_threads[index]);
    EXPECT_THAT(players[index]->packets, SizeIs(20));
    ++connections_on[*codec_threads[index].begin()];
  }
  EXPECT_THAT(connections_on, Each(testing::Pair(testing::Ne(std::this_thread::get_id()), 3)));
}

TEST_F(Loops, EveryActivatedBatchPassesThroughItsActorsMailbox) {
  Player& player = open();
  const auto messages_after_traffic = [&] {
    const std::uint64_t before = snapshot_of(player).mailbox_messages;
    for (int round = 0; round < 10; ++round) {
      player.send("a");
      player.send("b");
      player.say({"c", "d"});
      tick();
      EXPECT_THAT(player.heard(), ElementsAre("a", "b"));
      EXPECT_THAT(std::exchange(player.packets, {}), ElementsAre("c", "d"));
    }
    return snapshot_of(player).mailbox_messages - before;
  };
  EXPECT_EQ(messages_after_traffic(), 0U);
  player.connection.activate();
  settle();
  EXPECT_EQ(messages_after_traffic(), 20U);
}

// The loop actor takes both in one turn, so a batch that it encoded by a direct call would overtake the
// frame.
TEST_F(Loops, ABatchWaitsInItsActorsMailboxBehindAnEarlierFrame) {
  std::shared_ptr<Wire> wire;
  std::vector<std::size_t> sent_before_each_turn;
  Player& player = join(with_peer([&] { sent_before_each_turn.push_back(wire->frames().size()); }));
  wire = player.wire;
  hold_worker();
  player.say({"in"});
  player.send("out");
  game().flush();
  release();
  settle();
  EXPECT_THAT(sent_before_each_turn, ElementsAre(0U, 0U));
  EXPECT_THAT(player.packets, ElementsAre("in"));
  EXPECT_THAT(player.heard(), ElementsAre("out"));
}

TEST_F(Loops, APacketThatIsSentAgainShrinksOnlyOnceTheLoopHasHadNothingToDo) {
  std::string chunk;
  for (unsigned number = 0; chunk.size() < 10'000; ++number)
    chunk += std::to_string(number * number % 977) + " stone ";
  std::vector<Player*> players;
  while (players.size() < 30) {
    Player& player = *players.emplace_back(&open());
    player.compress();
    player.connection.activate();
  }
  const auto frame_sizes = [&] {
    for (const Player* player : players) player->send(chunk);
    tick();
    std::set<std::size_t> sizes;
    for (Player* player : players) {
      sizes.insert(player->wire->frames().back().size());
      EXPECT_THAT(player->heard(), ElementsAre(chunk));
    }
    return sizes;
  };
  const std::set<std::size_t> first = frame_sizes();
  ASSERT_THAT(first, SizeIs(1));
  EXPECT_THAT(frame_sizes(), ElementsAre(testing::Lt(*first.begin())));
}

TEST_F(Loops, AReceivedFrameDoesNotWakeTheControlWorker) {
  Player& player = join();
  const std::uint64_t before = sleeps().back();
  player.say({"in"});
  settle();
  EXPECT_THAT(player.packets, ElementsAre("in"));
  EXPECT_EQ(sleeps().back(), before);
}

TEST_F(Loops, TheWakeCallbackDoesNotRunInsideTheBridgeActorsTurnOnALoop) {
  std::atomic<std::thread::id> loop;
  Player& player = join(with_peer([&] { loop = std::this_thread::get_id(); }));
  settle();
  const auto waker = std::make_shared<std::atomic<std::thread::id>>();
  game().site().on_wake([waker] { *waker = std::this_thread::get_id(); });
  player.say({"in"});
  ASSERT_TRUE(eventually([&] { return waker->load() != std::thread::id{}; }));
  EXPECT_NE(waker->load(), loop.load());
  settle();
}

// The loop is held in the middle of a burst, while the connection at its end is closed and released.
TEST_F(Loops, AConnectionCanEndBeforeItsTurnInABurst) {
  std::promise<void> go_on;
  const std::future<void> may_go_on = go_on.get_future();
  std::vector<Player*> players;
  while (players.size() < 200)
    players.push_back(
        &join(players.size() == 60 ? with_peer([&] { may_go_on.wait(); }) : ConnectionOptions{}));
  hold_worker();
  for (Player* player : players) player->say({"in"});
  players.back()->connection.abort();
  release();
  EXPECT_TRUE(eventually([&] { return game().drain(), !players.back()->closes.empty(); }));
  game().flush();
  go_on.set_value();
  settle();
  EXPECT_THAT(players[198]->packets, ElementsAre("in"));
}

/// Stands in front of a loop actor's mailbox.
class CountingMailbox final : public detail::LoopMailbox {
 public:
  explicit CountingMailbox(detail::CommandQueue& queue)
      : queue_{queue}, real_{std::exchange(queue.mailbox, this)} {}
  ~CountingMailbox() override { queue_.mailbox = real_; }
  void post(detail::LoopMessage message) override { ++messages, real_->post(std::move(message)); }

  int messages = 0;

 private:
  detail::CommandQueue& queue_;
  LoopMailbox* real_;
};

TEST_F(Loops, OneFlushIsOneMessageForEachLoop) {
  config.network.threads = 4;
  std::vector<Connection> all;
  std::vector<Player*> players;
  while (all.size() < 40) all.push_back(players.emplace_back(&join())->connection);
  std::list<CountingMailbox> mailboxes;
  for (const auto& queue : detail::state_of(runtime()).endpoints.at("main")->out.command_queues)
    mailboxes.emplace_back(*queue);
  for (const Connection& connection : all) connection.send(bytes_of("direct"));
  game().broadcast(all, bytes_of(noise(5000)));
  EXPECT_THAT(mailboxes, Each(testing::Field(&CountingMailbox::messages, 0)));
  tick();
  tick();
  EXPECT_THAT(mailboxes, Each(testing::Field(&CountingMailbox::messages, 1)));
  for (Player* player : players) EXPECT_TRUE(player->heard() == (Texts{"direct", noise(5000)}));
}

TEST_F(Loops, ANewConnectionGoesToTheLeastLoadedLoopOfItsPool) {
  config.network.threads = 3;
  config.pools["bulk"].threads = 1;
  EXPECT_EQ(snapshot_of(join({.pool = "bulk"})).loop, "bulk-0");
  std::vector<Player*> players;
  while (players.size() < 6) players.push_back(&join());
  const std::string vacated = snapshot_of(*players[1]).loop;
  for (const Player* player : players) {
    if (snapshot_of(*player).loop == vacated) player->connection.close();
  }
  settle();
  for (int newcomers = 0; newcomers < 2; ++newcomers) {
    Player& newcomer = join();
    newcomer.send("here");
    tick();
    EXPECT_EQ(snapshot_of(newcomer).loop, vacated);
    EXPECT_THAT(newcomer.heard(), ElementsAre("here"));
    EXPECT_EQ(newcomer.wire->log().senders, players[1]->wire->log().senders);
  }
  EXPECT_THAT(snapshot_of(join()).loop, testing::StartsWith("default-"));
}

TEST_F(Loops, TraitsDecideWhichThreadCallsTheTransport) {
  const Threads game_thread{std::this_thread::get_id()};
  for (unsigned bits = 0; bits < 8; ++bits) {
    SCOPED_TRACE(bits);
    traits = {
        .worker_may_send = (bits & 1U) != 0, .worker_may_destroy = (bits & 2U) != 0, .polled = bits >= 4};
    Player& player = join();
    player.say({"in"});
    player.send("out");
    tick();
    player.connection.close();
    settle();
    const WireLog log = player.wire->log();
    EXPECT_THAT(player.packets, SizeIs(1));
    EXPECT_THAT(log.senders, SizeIs(1));
    EXPECT_EQ(log.senders != game_thread, traits.worker_may_send);
    EXPECT_EQ(log.readers, traits.polled ? game_thread : Threads{});
    EXPECT_EQ(log.destroyers != game_thread,
              traits.worker_may_destroy && traits.worker_may_send && !traits.polled);
  }
}

TEST_F(Loops, DecodeWaitDeliversPolledFramesInTheSameDrainAndIsBounded) {
  traits = {.polled = true};
  Player& player = join();
  for (std::size_t round = 1; round <= 20; ++round) {
    player.say({"a"});
    player.say({"b"});
    game().drain(forever, 30s);
    EXPECT_THAT(player.packets, SizeIs(2 * round));
  }
  hold_worker();
  for (int round = 0; round < 2; ++round) {
    player.say({"late"});
    EXPECT_EQ(game().drain(forever, 1ms).drained, 0U);
  }
  release();
  settle();
  player.say({"prompt again"});
  game().drain(forever, 30s);
  EXPECT_THAT(player.packets, SizeIs(43));
}

TEST_P(Threading, OtherThreadsAreRefused) {
  Player& player = join();
  player.send("opens a batch");
  std::thread{[&] {
    EXPECT_TRUE(player.connection.is_open());
    EXPECT_THAT([&] { player.send("x"); },
                testing::ThrowsMessage<std::logic_error>(HasSubstr("not the game thread")));
    EXPECT_THROW(player.connection.close(), std::logic_error);
    EXPECT_THROW(game().flush(), std::logic_error);
    EXPECT_THROW(game().on_packet({}), std::logic_error);
    EXPECT_THROW(game().remove_hook({}), std::logic_error);
    EXPECT_TRUE(game().drain().wrong_thread);
  }}.join();
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("opens a batch"));
}

// A host that drains only when it is woken must miss nothing.
TEST_P(Threading, TheWakeCallbackAnnouncesEveryEvent) {
  traits.polled = false;
  const auto woken = std::make_shared<std::atomic<bool>>(true);
  game().site().on_wake([woken] { *woken = true; });
  const auto sleep_until = [&](const std::function<bool()>& condition) {
    return eventually([&] {
      if (woken->exchange(false)) game().drain();
      return condition();
    });
  };
  Player& player = open();
  for (std::size_t count = 1; count <= 100; ++count) {
    if (count == 10) player.connection.activate();
    player.say({"ping"});
    ASSERT_TRUE(sleep_until([&] { return player.packets.size() == count; }));
  }
  const auto flushed = std::make_shared<bool>(false);
  player.send("pong");
  player.connection.flush([flushed](bool sent) { *flushed = sent; });
  ASSERT_TRUE(sleep_until([&] { return *flushed; }));
  player.wire->hang_up();
  ASSERT_TRUE(sleep_until([&] { return !player.closes.empty(); }));
  if (!mode.async) return;  // with no thread, nothing can wake it for a deadline

  const Player& silent = open();
  settle();
  *woken = false;
  clock.advance(config.limits.handshake_timeout);
  EXPECT_TRUE(sleep_until([&] { return !silent.closes.empty(); }));
}

TEST_P(Threading, AfterBindTheOldThreadIsRefusedAtOnce) {
  Player& player = join();
  player.send("opens a batch");
  std::thread{[&] { game().site().bind(); }}.join();
  EXPECT_THROW(player.send("x"), std::logic_error);
  EXPECT_THROW(game().flush(), std::logic_error);
  EXPECT_THROW(game().open(std::make_shared<Wire>()->transport(traits)), std::logic_error);
  game().site().bind();
  player.send("back");
  tick();
  EXPECT_THAT(player.heard(), ElementsAre("opens a batch", "back"));
}

}  // namespace
}  // namespace tickferry::test
