// What a server does with many players: broadcasts, groups, their user data and their ends.
#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <future>
#include <tuple>

#include "c/game.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;
using testing::UnorderedElementsAre;

void* user_data_of(tickferry_connection* connection) {
  void* data = connection;  // to see that it is overwritten
  EXPECT_EQ(tickferry_connection_get_user_data(connection, &data), TICKFERRY_OK) << tickferry_error_message();
  return data;
}

class CPlayers : public testing::Test {
 protected:
  CPlayers() {
    for (std::size_t index = 0; index < players.size(); ++index) {
      std::tie(players[index], clients[index]) = game.pair();
      tickferry_connection_activate(players[index]);
    }
  }

  /// Until its handle has been freed.
  void end(tickferry_connection* connection) {
    tickferry_connection_close(connection, nullptr, 0);
    EXPECT_TRUE(game.tick_until([&] { return tickferry_connection_is_open(connection) < 0; }));
  }
  tickferry_result broadcast(const std::string& text, const tickferry_send_options* options = nullptr) {
    return tickferry_endpoint_broadcast(game.endpoint, players.data(), players.size(), text.data(),
                                        text.size(), options);
  }

  Counted first;
  Counted second;
  OwnedRuntime runtime = runtime_from("network.threads = 1\n[sites.lobby]\n[sites.room]");
  Game game{runtime, "lobby"};
  std::array<tickferry_connection*, 3> players{};
  std::array<tickferry_connection*, 3> clients{};
};

TEST_F(CPlayers, ABroadcastKeepsItsPlaceAndLeavesOutWhoHasGone) {
  const std::string large(100'000, 'x');
  end(players[1]);
  EXPECT_EQ(say(players[0], "before"), TICKFERRY_SEND_QUEUED);
  EXPECT_EQ(broadcast("small"), 2);
  EXPECT_EQ(broadcast(large), 2);
  EXPECT_THAT(game.hear(clients[0], 3), ElementsAre("before", "small", large));
  EXPECT_THAT(game.hear(clients[2], 2), ElementsAre("small", large));
  EXPECT_EQ(tickferry_endpoint_broadcast(game.endpoint, nullptr, 0, "x", 1, nullptr), 0);
}

TEST_F(CPlayers, ABroadcastThatIsRefusedSendsNothing) {
  auto options = sized<tickferry_send_options>();
  options.channel = 200;
  EXPECT_TRUE(fails(broadcast("lost", &options), TICKFERRY_INVALID_ARGUMENT, "channel"));
  players[2] = nullptr;
  EXPECT_TRUE(fails(broadcast("lost"), TICKFERRY_INVALID_ARGUMENT, "connection is null"));
  players[2] = reinterpret_cast<tickferry_connection*>(game.endpoint);
  EXPECT_TRUE(fails(broadcast("lost"), TICKFERRY_STALE_HANDLE, "never was one"));
  EXPECT_EQ(std::async(std::launch::async, [&] { return broadcast("lost"); }).get(), TICKFERRY_WRONG_THREAD);
  EXPECT_EQ(say(players[0], "only"), TICKFERRY_SEND_QUEUED);
  EXPECT_THAT(game.hear(clients[0]), ElementsAre("only"));
}

TEST_F(CPlayers, AHookMayBroadcastInsideABroadcast) {
  first.body = [&](tickferry_call*) { return first.runs == 1 ? broadcast("inner") : 0; };
  const auto hook = [](void* context, tickferry_connection*, const std::uint8_t*, std::size_t,
                       tickferry_event*) { return Counted::job(context, nullptr); };
  tickferry_endpoint_add_hook(game.endpoint, TICKFERRY_OUTBOUND, hook, &first, nullptr, nullptr, nullptr);
  EXPECT_EQ(broadcast("outer"), 3);
  for (tickferry_connection* client : clients)
    EXPECT_THAT(game.hear(client, 2), ElementsAre("outer", "inner"));
}

TEST_F(CPlayers, AGroupListsItsMembersAndCanSkipOne) {
  tickferry_group* group = nullptr;
  tickferry_group_create(game.endpoint, &group);
  for (tickferry_connection* player : players) tickferry_group_add(group, player);
  EXPECT_EQ(tickferry_group_send_except(group, players[0], "not 0", 5, nullptr), 2);
  end(players[2]);
  EXPECT_EQ(tickferry_group_send_except(group, players[2], "gone", 4, nullptr), 2);
  EXPECT_EQ(tickferry_group_send_except(group, nullptr, "null", 4, nullptr), 2);
  EXPECT_THAT(game.hear(clients[0], 2), ElementsAre("gone", "null"));
  EXPECT_THAT(game.hear(clients[1], 3), ElementsAre("not 0", "gone", "null"));

  std::array<tickferry_connection*, 3> members{};
  EXPECT_EQ(tickferry_group_members(group, nullptr, 0), 2);
  EXPECT_EQ(tickferry_group_members(group, members.data(), 1), 2);
  EXPECT_EQ(members[1], nullptr);
  EXPECT_EQ(tickferry_group_members(group, members.data(), 3), 2);
  EXPECT_THAT(members, UnorderedElementsAre(players[0], players[1], nullptr));
  EXPECT_TRUE(fails(tickferry_group_members(group, nullptr, 1), TICKFERRY_INVALID_ARGUMENT, "members"));
}

TEST_F(CPlayers, UserDataIsFreedWhenItIsReplacedOrAfterTheCloseHandler) {
  EXPECT_EQ(user_data_of(players[0]), nullptr);
  tickferry_connection_set_user_data(players[0], &first, Counted::free);
  tickferry_connection_set_user_data(players[0], &first, Counted::free);
  EXPECT_EQ(first.freed, 0);
  tickferry_connection_set_user_data(players[0], &second, Counted::free);
  EXPECT_EQ(std::pair(user_data_of(players[0]), user_data_of(players[1])),
            (std::pair<void*, void*>{&second, nullptr}));

  second.body = [&](tickferry_call*) { return second.runs += 10 * second.freed, 0; };
  const auto on_close = [](void*, tickferry_connection* gone, const char*, const char*) {
    if (void* const data = user_data_of(gone)) Counted::job(data, nullptr);
  };
  tickferry_endpoint_on_close(game.endpoint, on_close, nullptr, nullptr);
  end(players[0]);
  EXPECT_EQ(second.runs, 1);
  EXPECT_EQ(second.freed, 1);
  runtime.reset();
  EXPECT_EQ(first.freed + second.freed, 2);
}

TEST_F(CPlayers, UserDataThatIsSetTooLateIsFreedAllTheSame) {
  const auto on_close = [](void* context, tickferry_connection* gone, const char*, const char*) {
    tickferry_connection_set_user_data(gone, context, Counted::free);
    EXPECT_EQ(user_data_of(gone), context);
    ++static_cast<Counted*>(context)->runs;
  };
  tickferry_endpoint_on_close(game.endpoint, on_close, &first, nullptr);
  end(players[0]);
  EXPECT_EQ(first.freed, first.runs);
  EXPECT_EQ(tickferry_connection_set_user_data(players[0], &second, Counted::free), TICKFERRY_STALE_HANDLE);
  const auto elsewhere = [&] {
    return tickferry_connection_set_user_data(players[1], &second, Counted::free);
  };
  EXPECT_EQ(std::async(std::launch::async, elsewhere).get(), TICKFERRY_WRONG_THREAD);
  runtime.reset();
  EXPECT_EQ(first.freed, first.runs);
  EXPECT_EQ(second.freed, 2);
}

TEST_F(CPlayers, UserDataMovesWithItsConnection) {
  tickferry_connection_set_user_data(players[0], &first, Counted::free);
  EXPECT_EQ(tickferry_connection_move(players[0], "room", nullptr, nullptr, nullptr),
            TICKFERRY_INVALID_STATE);
  EXPECT_EQ(user_data_of(players[0]), &first);

  std::promise<void> ready;
  std::thread room_thread{[&] {
    const Game room{runtime, "room"};
    ready.set_value();
    EXPECT_TRUE(room.tick_until([&] { return first.runs == 1; }));
    EXPECT_EQ(first.freed, 0);
  }};
  ready.get_future().wait();
  const auto arrived = [](void*, tickferry_connection* given) {
    return Counted::job(user_data_of(given), nullptr);
  };
  EXPECT_EQ(tickferry_connection_move(players[0], "room", arrived, nullptr, nullptr), 1);
  room_thread.join();
  EXPECT_EQ(first.freed, 1);
}

TEST_F(CPlayers, UserDataGoesWithAnEndpointThatItNeverReachedOrWithTheRuntime) {
  tickferry_connection_set_user_data(players[0], &first, Counted::free);
  tickferry_connection_set_user_data(players[1], &second, Counted::free);
  {
    const Game room{runtime, "room"};
    EXPECT_EQ(tickferry_connection_move(players[0], "room", nullptr, nullptr, nullptr), 1);
  }
  EXPECT_EQ(first.freed, 1);

  second.body = [&](tickferry_call*) { return second.runs += 10 * second.freed, 0; };
  const auto flushed = [](void* context, std::int32_t) { Counted::job(context, nullptr); };
  EXPECT_EQ(tickferry_connection_flush(players[1], flushed, &second, nullptr), 1);
  runtime.reset();
  EXPECT_EQ(second.runs, 1) << "the last callback must find it";
  EXPECT_EQ(first.freed + second.freed, 2);
}

TEST_F(CPlayers, APacketArrivesWhenItsFrameDoesAndNotAtItsDrain) {
  std::int64_t arrival = 0;
  game.before_packet = [&](tickferry_connection* from) {
    auto info = sized<tickferry_packet_info>();
    tickferry_connection_get_packet_info(from, &info);
    arrival = info.arrival;
  };
  const std::int64_t before = tickferry_now();
  EXPECT_EQ(say(clients[0], "ping"), TICKFERRY_SEND_QUEUED);
  tickferry_connection_flush(clients[0], nullptr, nullptr,
                             nullptr);  // not activated, so this feeds the frame
  const std::int64_t after = tickferry_now();
  game.hear(players[0]);
  EXPECT_THAT(arrival, testing::AllOf(testing::Ge(before), testing::Le(after)));
  EXPECT_GE(std::chrono::steady_clock::now().time_since_epoch(), std::chrono::nanoseconds{after});
}

TEST_F(CPlayers, AReceiveTellsAnEndFromSilence) {
  tickferry_endpoint_on_packet(game.endpoint, nullptr, nullptr, nullptr);
  const std::uint8_t* packet = nullptr;
  std::size_t size = 0;
  tickferry_result last = 0;
  const auto next = [&] { return last = tickferry_connection_try_receive(players[0], &packet, &size); };
  auto reason = sized<tickferry_close_reason>();
  EXPECT_EQ(next(), TICKFERRY_RECEIVE_NO_DATA);
  EXPECT_EQ(tickferry_connection_get_close_reason(players[0], &reason), 0);
  EXPECT_STREQ(reason.detail, "");

  EXPECT_EQ(say(clients[0], "last"), TICKFERRY_SEND_QUEUED);
  tickferry_connection_close(clients[0], nullptr, 0);
  EXPECT_TRUE(eventually([&] { return next() != TICKFERRY_RECEIVE_NO_DATA; }));
  EXPECT_EQ(std::pair(last, text_of(packet, size)),
            (std::pair<tickferry_result, std::string>{TICKFERRY_RECEIVE_PACKET, "last"}));
  EXPECT_TRUE(eventually([&] { return next() != TICKFERRY_RECEIVE_NO_DATA; }));
  EXPECT_EQ(last, TICKFERRY_RECEIVE_ENDED);
  EXPECT_EQ(tickferry_connection_receive(players[0], &packet, &size), 0);
  EXPECT_EQ(tickferry_connection_get_close_reason(players[0], &reason), 1);
  EXPECT_EQ(reason.cause, TICKFERRY_CAUSE_REMOTE_CLOSE);

  EXPECT_THAT(game.hear(players[0]), ElementsAre(StartsWith("remote_close")));
  EXPECT_EQ(next(), TICKFERRY_RECEIVE_ENDED);
  EXPECT_EQ(tickferry_connection_receive(players[0], &packet, &size), TICKFERRY_STALE_HANDLE);
}

TEST_F(CPlayers, TheCloseHandlerFindsTheCauseAsANumber) {
  Texts reasons;
  const auto on_close = [](void* context, tickferry_connection* gone, const char*, const char*) {
    auto reason = sized<tickferry_close_reason>();
    EXPECT_EQ(tickferry_connection_get_close_reason(gone, &reason), 1);
    if (reason.cause == TICKFERRY_CAUSE_LOCAL_CLOSE)
      static_cast<Texts*>(context)->push_back(std::to_string(reason.code) + " " + reason.detail);
  };
  tickferry_endpoint_on_close(game.endpoint, on_close, &reasons, nullptr);
  tickferry_connection_close_with_code(players[0], 7, "banned", 0);
  end(players[0]);
  EXPECT_THAT(reasons, ElementsAre("7 banned"));
}

TEST(CCauses, EachOfTheLibraryHasItsConstant) {
  std::int32_t count = 0;
  const auto check = [&](std::int32_t number, std::string name) {
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char each) { return std::tolower(each); });
    EXPECT_EQ(std::string{"tickferry_cause_"} + tickferry_cause_name(number), name);
    ++count;
  };
#define CAUSE(name) check(name, #name);
#include "c_causes.inc"
#undef CAUSE
  for (const std::int32_t beyond : {count, -1, 256}) EXPECT_STREQ(tickferry_cause_name(beyond), "unknown");
}

}  // namespace
}  // namespace tickferry::test
