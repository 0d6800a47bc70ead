#include <future>
#include <optional>
#include <tuple>

#include "c/game.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

/// The context of a move.
struct Traveller : Counted {
  tickferry_result move(tickferry_connection* connection, const char* site) {
    const auto arrived = [](void* context, tickferry_connection* given) {
      static_cast<Traveller*>(context)->handle = given;
      return job(context, nullptr);
    };
    return tickferry_connection_move(connection, site, arrived, this, free);
  }
  [[nodiscard]] std::pair<int, int> runs_and_frees() const { return {runs, freed}; }

  tickferry_connection* handle = nullptr;
};

class CMoves : public testing::Test {
 protected:
  CMoves() { join(); }

  void join() {
    std::tie(server, client) = lobby.pair();
    tickferry_connection_activate(server);
  }
  void on_wake_of(const char* name, Counted& callback) {
    tickferry_site* site = nullptr;
    tickferry_runtime_site(runtime.get(), name, &site);
    tickferry_site_on_wake(
        site, [](void* context) { Counted::job(context, nullptr); }, &callback, nullptr);
  }

  Traveller traveller;
  Counted wake;
  OwnedRuntime runtime = runtime_from("network.threads = 1\n[sites.lobby]\n[sites.room]");
  Game lobby{runtime, "lobby"};
  tickferry_connection* server = nullptr;
  tickferry_connection* client = nullptr;
};

// There are so many that some want the same place in the cache of handles.
TEST_F(CMoves, AHookIsGivenEachConnectionsPresentHandle) {
  Game room{runtime, "room"};
  tickferry_connection* seen = nullptr;
  const auto hook = [](void* context, tickferry_connection* to, const std::uint8_t*, std::size_t,
                       tickferry_event*) {
    *static_cast<tickferry_connection**>(context) = to;
    return tickferry_result{TICKFERRY_OK};
  };
  for (const Game* game : {&lobby, &room})
    tickferry_endpoint_add_hook(game->endpoint, TICKFERRY_OUTBOUND, hook, static_cast<void*>(&seen), nullptr,
                                nullptr, nullptr);
  const auto expect_own_handle = [&](tickferry_connection* to) {
    for (int packet = 0; packet < 20; ++packet) {
      EXPECT_EQ(say(to, "m"), TICKFERRY_SEND_QUEUED);
      EXPECT_EQ(std::exchange(seen, nullptr), to);
    }
  };
  tickferry_connection* const resident = client;
  for (int visitor = 0; visitor < 20; ++visitor) {
    for (int passer_by = 0; passer_by < 5; ++passer_by) room.pair();
    join();
    expect_own_handle(server);
    expect_own_handle(resident);
    for (auto [game, site] : {std::pair{&room, "room"}, std::pair{&lobby, "lobby"}}) {
      ASSERT_EQ(traveller.move(server, site), 1);
      traveller.handle = nullptr;
      ASSERT_TRUE(game->tick_until([&] { return traveller.handle != nullptr; }));
      expect_own_handle(server = traveller.handle);
    }
  }
}

TEST_F(CMoves, APacketHandlerHandsTheRestOfItsBatchToAnotherThread) {
  std::promise<void> ready;
  std::thread other{[&] {
    Game room{runtime, "room"};
    traveller.body = [&, own = std::this_thread::get_id()](tickferry_call*) {
      EXPECT_EQ(std::this_thread::get_id(), own);
      EXPECT_THAT(room.heard, IsEmpty());
      return say(traveller.handle, "welcome");
    };
    ready.set_value();
    ASSERT_TRUE(room.tick_until([&] { return traveller.runs != 0; }));
    EXPECT_THAT(room.hear(traveller.handle, 4),
                ElementsAre("one", "two", "three", StartsWith("remote_close")));
    EXPECT_EQ(say(traveller.handle, "x"), TICKFERRY_STALE_HANDLE);
  }};
  ready.get_future().wait();

  tickferry_group* group = nullptr;
  tickferry_group_create(lobby.endpoint, &group);
  tickferry_group_add(group, server);
  lobby.before_packet = [&](tickferry_connection* from) {
    if (from == server) {
      EXPECT_EQ(traveller.move(from, "room"), 1);
    }
  };
  for (const char* text : {"join", "one", "two"}) say(client, text);
  EXPECT_THAT(lobby.hear(client), ElementsAre("welcome"));
  EXPECT_EQ(say(server, "x"), TICKFERRY_STALE_HANDLE);
  EXPECT_EQ(tickferry_group_size(group), 0);
  say(client, "three");
  tickferry_connection_close(client, nullptr, 0);
  other.join();
  EXPECT_THAT(lobby.hear(server), ElementsAre("join"));
  EXPECT_EQ(traveller.runs_and_frees(), std::pair(1, 1));
}

TEST_F(CMoves, ARefusedMoveChangesNothingAndFreesItsContext) {
  EXPECT_TRUE(fails(traveller.move(server, "attic"), TICKFERRY_INVALID_ARGUMENT, "the sites are"));
  EXPECT_TRUE(fails(traveller.move(server, "room"), TICKFERRY_INVALID_STATE, "nobody holds"));
  std::optional<Game> room{std::in_place, runtime, "room"};
  room.reset();
  EXPECT_TRUE(fails(traveller.move(server, "room"), TICKFERRY_INVALID_STATE, "nobody holds"));
  room.emplace(runtime, "room");
  std::thread{[&] { EXPECT_EQ(traveller.move(server, "room"), TICKFERRY_WRONG_THREAD); }}.join();
  const auto hook = [](void* context, tickferry_connection* to, const std::uint8_t*, std::size_t,
                       tickferry_event*) {
    EXPECT_TRUE(
        fails(static_cast<Traveller*>(context)->move(to, "room"), TICKFERRY_INVALID_STATE, "inside a hook"));
    return 0;
  };
  tickferry_endpoint_add_hook(lobby.endpoint, TICKFERRY_OUTBOUND, hook, &traveller, nullptr, nullptr,
                              nullptr);
  say(server, "still here");
  EXPECT_THAT(lobby.hear(client), ElementsAre("still here"));

  tickferry_connection_close(server, "bye", 0);
  EXPECT_EQ(traveller.move(server, "room"), 0);
  EXPECT_THAT(lobby.hear(server), ElementsAre("local_close 0: bye"));
  EXPECT_EQ(traveller.move(server, "room"), TICKFERRY_STALE_HANDLE);
  tickferry_runtime_shutdown(runtime.get(), minute, nullptr);
  EXPECT_EQ(traveller.runs_and_frees(), std::pair(0, 7));
}

TEST_F(CMoves, ReleasingTheDestinationClosesWhatIsOnItsWayWithNoDrain) {
  std::optional<Game> room{std::in_place, runtime, "room"};
  ASSERT_EQ(traveller.move(server, "room"), 1);
  room.reset();
  EXPECT_EQ(traveller.runs_and_frees(), std::pair(0, 1));
  EXPECT_THAT(lobby.hear(client), ElementsAre(StartsWith("remote_close")));
  room.emplace(runtime, "room");
  room->tick();
  EXPECT_THAT(room->heard, IsEmpty());
  EXPECT_EQ(traveller.runs_and_frees(), std::pair(0, 1));
}

TEST_F(CMoves, AReleaseThatRacesWithAMoveLeavesNoConnectionOpen) {
  for (int round = 1; round <= 100; ++round, join()) {
    std::atomic<bool> ready{false};
    std::atomic<bool> go{false};
    std::thread other{[&] {
      const Game room{runtime, "room"};
      ready = true;
      while (!go) std::this_thread::yield();
    }};
    while (!ready) std::this_thread::yield();
    go = true;
    if (traveller.move(server, "room") != 1) tickferry_connection_close(server, nullptr, 0);
    other.join();
    ASSERT_THAT(lobby.hear(client), ElementsAre(StartsWith("remote_close")));
    ASSERT_EQ(traveller.runs_and_frees(), std::pair(0, round));
  }
}

TEST_F(CMoves, DestroyingTheRuntimeFreesTheContextOfOneOnItsWay) {
  const Game room{runtime, "room"};
  ASSERT_EQ(traveller.move(server, "room"), 1);
  EXPECT_EQ(traveller.freed, 0);
  runtime.reset();
  EXPECT_EQ(traveller.runs_and_frees(), std::pair(0, 1));
}

TEST_F(CMoves, AFailedArrivalClosesTheConnectionAtTheDestination) {
  Game room{runtime, "room"};
  traveller.body = [](tickferry_call*) { return tickferry_fail("no seat"); };
  ASSERT_EQ(traveller.move(server, "room"), 1);
  ASSERT_TRUE(room.tick_until([&] { return traveller.runs != 0; }));
  EXPECT_THAT(room.hear(traveller.handle),
              ElementsAre(testing::AllOf(StartsWith("handler_error"), testing::EndsWith("no seat"))));
}

TEST_F(CMoves, WithNoCallbackThePacketHandlerGetsTheNewHandle) {
  Game room{runtime, "room"};
  ASSERT_EQ(tickferry_connection_move(server, "room", nullptr, nullptr, nullptr), 1);
  say(client, "hello");
  lobby.tick();
  ASSERT_TRUE(room.tick_until([&] { return !room.heard.empty(); }));
  EXPECT_THAT(room.heard, ElementsAre(testing::Pair(testing::Ne(server), ElementsAre("hello"))));
}

TEST_F(CMoves, AHostThatDrainsWhenWokenMayHaveItBackBeforeTheMoveReturns) {
  std::tie(server, client) = lobby.pair();  // not activated, so only this thread wakes the room
  const Game room{runtime, "room"};
  Traveller homeward;
  traveller.body = [&](tickferry_call*) { return homeward.move(traveller.handle, "lobby"); };
  wake.body = [&](tickferry_call*) {
    room.tick();
    lobby.tick();
    EXPECT_TRUE(fails(tickferry_endpoint_release(room.endpoint), TICKFERRY_INVALID_STATE, "inside a"));
    return 0;
  };
  on_wake_of("room", wake);
  EXPECT_EQ(traveller.move(server, "room"), 1);
  wake.body = nullptr;
  ASSERT_EQ(homeward.runs_and_frees(), std::pair(1, 1));
  EXPECT_EQ(say(server, "x"), TICKFERRY_STALE_HANDLE);
  say(client, "hello");
  EXPECT_THAT(lobby.hear(homeward.handle), ElementsAre("hello"));
}

// The C library gives a new thread the stack, and so the tag, of one that has been joined.
TEST(CGameThread, ANewThreadCannotSendForOneThatHasEnded) {
  const OwnedRuntime runtime = runtime_from("network.async = false");
  std::optional<Game> game;
  std::pair<tickferry_connection*, tickferry_connection*> ends;
  std::thread{[&] {
    ends = game.emplace(runtime).pair();
    EXPECT_EQ(say(ends.first, "left open"), TICKFERRY_SEND_QUEUED);
  }}.join();
  std::thread{[&] {
    EXPECT_TRUE(fails(say(ends.first, "stray"), TICKFERRY_WRONG_THREAD, "not the game thread"));
    EXPECT_TRUE(fails(tickferry_endpoint_flush(game->endpoint), TICKFERRY_WRONG_THREAD, "game thread"));
    tickferry_site* site = nullptr;
    tickferry_runtime_site(runtime.get(), nullptr, &site);
    tickferry_site_bind(site);
    EXPECT_EQ(say(ends.first, "bound"), TICKFERRY_SEND_QUEUED);
    EXPECT_EQ(game->hear(ends.second, 2), (Texts{"left open", "bound"}));
    game.reset();
  }}.join();
}

TEST(CGameThread, ARuntimesEndCallsTheContinuationsThatWaitForOne) {
  OwnedRuntime runtime = runtime_from("");
  tickferry_site* site = nullptr;
  tickferry_runtime_site(runtime.get(), nullptr, &site);
  Counted job;
  tickferry_ticket* ticket = nullptr;
  tickferry_post(site, Counted::job, &job, nullptr, minute, nullptr, &ticket);
  std::int32_t outcome = -1;
  const auto note = [](void* context, const tickferry_reply* reply) {
    *static_cast<std::int32_t*>(context) = reply->outcome;
  };
  EXPECT_EQ(tickferry_ticket_then(ticket, 1, note, &outcome, nullptr), 1);
  tickferry_ticket_release(ticket);
  runtime.reset();
  EXPECT_EQ(outcome, TICKFERRY_CLOSED);
}

}  // namespace
}  // namespace tickferry::test
