// A peer that has shown a token.
#include "actors/actor_wire.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(TicketHolders);

Player& open_with_ticket(Rig& rig, Format format, const std::string& address = {}) {
  rig.next_claims = std::make_shared<const Claims>(Claims{.subject = "ada", .id = "7"});
  return rig.open({.codec = {{.format = format}}}, address);
}

TEST_P(TicketHolders, HaveTheirClaimsForAsLongAsAnyHandleLasts) {
  const Connection holder = open_with_ticket(*this, Format::raw).connection;
  EXPECT_THAT(join().connection.claims().subject, IsEmpty());
  EXPECT_THAT(Connection{}.claims().subject, IsEmpty());
  destroy_runtime();
  EXPECT_EQ(holder.claims().subject, "ada");
}

TEST_P(TicketHolders, HaveNoDeadlineAndNoSmallLimits) {
  config.limits.handshake_max_batch = 100;
  config.limits.handshake_receive_frames = 2;
  for (const Format format : {Format::raw, Format::bedrock}) {
    Player& player = open_with_ticket(*this, format);
    EXPECT_FALSE(player.wire->inlet()->is_stranger());
    tick();
    clock.advance(2 * config.limits.handshake_timeout);
    tick();
    player.say_each(5);
    settle();
    EXPECT_THAT(player.packets, SizeIs(5));
    EXPECT_THAT(player.closes, IsEmpty());
  }
}

TEST_P(TicketHolders, AreNotCountedAsStrangersAndTakeAStrangersPlace) {
  config.limits.max_connections = 3;
  config.limits.max_strangers_per_address = 1;
  const Player& first = open_with_ticket(*this, Format::raw, "127.0.0.1:1");
  const Player& stranger = open({}, "127.0.0.1:2");
  const Player& second = open_with_ticket(*this, Format::raw, "127.0.0.1:3");
  settle();
  EXPECT_THAT(stranger.closes, IsEmpty());
  const Player& third = open_with_ticket(*this, Format::raw, "127.0.0.1:4");
  settle();
  EXPECT_THAT(stranger.closes, ClosedAs(Cause::too_many_connections, "had not logged in"));

  clock.advance(10s);
  const Player& late = open({}, "127.0.0.2:1");
  settle();
  EXPECT_THAT(late.closes, ClosedAs(Cause::too_many_connections));
  for (const Player* holder : {&first, &second, &third}) EXPECT_TRUE(holder->connection.is_open());
}

}  // namespace
}  // namespace tickferry::test
