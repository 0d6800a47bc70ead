// Handing a client to another server.
#include "actors/actor_wire.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_WITH_ACTOR_TRANSPORTS(Redirects);

constexpr std::string_view next_server = "quic://localhost:7777";

TEST_P(Redirects, FollowWhatWasSentAndDeliverAllThatTheClientSendsUntilItLeaves) {
  Player& player = join_actor();
  player.send("before");
  EXPECT_TRUE(player.connection.redirect(next_server, "ticket"));
  EXPECT_FALSE(player.connection.is_open());
  EXPECT_EQ(player.send("after"), SendResult::closed);
  EXPECT_FALSE(player.connection.redirect(next_server));
  EXPECT_FALSE(player.connection.move_to(game()));
  settle();
  Texts calls = actor_of(player).calls();
  EXPECT_EQ(calls.back(), push());
  std::erase(calls, push());
  EXPECT_THAT(calls, ElementsAre("take", "redirect quic://localhost:7777 ticket"));

  player.say({"one"});
  settle();
  player.say_each(300, "more");  // decoding has to wait for the game
  player.wire->hang_up();
  settle();
  EXPECT_THAT(player.packets, SizeIs(301));
  EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
}

TEST_P(Redirects, OfAStrangerStillDeliverItsPackets) {
  traits.encrypted = true;
  const auto end = std::make_shared<ActorWire>();
  wrap_next = [&](std::unique_ptr<Transport> wire) { return ActorWire::transport(end, std::move(wire)); };
  Player& player = open({.codec = {{.format = Format::raw}}});
  EXPECT_TRUE(player.connection.redirect(next_server));
  for (const char* frame : {"a", "b", "c"}) player.wire->feed(frame);
  player.wire->hang_up();
  settle();
  EXPECT_THAT(player.packets, ElementsAre("a", "b", "c"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
}

TEST_P(Redirects, EndAtTheCloseTimeoutIfTheClientStaysAndLogNoToken) {
  config.log.level = LogLevel::debug;
  const Player& player = join_actor();
  player.connection.redirect(next_server, "secret-ticket");
  clock.advance(config.limits.close_timeout - 1ms);
  settle();
  EXPECT_THAT(player.closes, IsEmpty());
  clock.advance(1ms);
  settle();
  EXPECT_THAT(player.closes, ClosedAs(Cause::close_timeout, "did not follow"));
  destroy_runtime();
  EXPECT_THAT(log(), HasSubstr("did not follow"));
  EXPECT_THAT(log(), testing::Not(HasSubstr("secret-ticket")));
}

TEST_P(Redirects, AShutdownWaitsForTheClientToLeave) {
  for (const bool own_thread : {true, false}) {
    if (!own_thread && !mode.async) continue;  // it could not touch the connection
    ActorRig rig{mode};
    Player& player = rig.join_actor();
    player.connection.redirect(next_server);
    rig.await_workers();
    std::thread client{[&] {
      EXPECT_TRUE(eventually([&] { return detail::state_of(rig.runtime()).shared.stopping.load(); }));
      rig.await_workers();
      EXPECT_EQ(player.wire->log().closes, 0U);
      player.say({"late"});
      player.wire->hang_up();
    }};
    ShutdownReport report;
    const auto shut_down = [&] { report = rig.runtime().shutdown(30s); };
    own_thread ? shut_down() : std::thread{shut_down}.join();
    client.join();
    EXPECT_TRUE(report.complete);
    rig.settle();
    EXPECT_THAT(player.packets, ElementsAre("late"));
    EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
  }
}

TEST_P(Redirects, ChangeNothingWhereTheyCannotWork) {
  const Player& server = join_actor();
  for (const char* url : {"enet://localhost:1", "quic://localhost:0", "quic://localhost", "localhost:1"})
    EXPECT_THROW(server.connection.redirect(url), std::invalid_argument) << url;
  EXPECT_THROW(server.connection.redirect(next_server, std::string(8193, 't')), std::invalid_argument);
  EXPECT_TRUE(server.connection.is_open());
  for (const Player* player : {&join(), &join_actor({.side = Side::client})}) {
    EXPECT_FALSE(player->connection.redirect(next_server));
    EXPECT_TRUE(player->connection.is_open());
  }
  EXPECT_FALSE(Connection{}.redirect(next_server));
}

}  // namespace
}  // namespace tickferry::test
