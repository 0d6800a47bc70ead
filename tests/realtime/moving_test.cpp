// Moves between endpoints that one thread drives, so that each order of events can be arranged.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

class Moving : public ModeTest {
 protected:
  Moving() { config.sites["main"] = config.sites["east"] = config.sites["west"] = {}; }
  ~Moving() override {
    release();
    if (!has_runtime) return;
    for (const Connection& connection : moved) connection.abort();
    settle_all();
    game().on_packet({});  // the rig ends the rest, when `events` is gone
    game().on_close([&rig = static_cast<Rig&>(*this)](const Connection& gone, const CloseReason& reason) {
      rig.player_of(gone).closes.push_back(reason);
    });
  }

  /// Its events are added to `events`, behind its name.
  Endpoint& zone(const std::string& name) {
    Endpoint& endpoint = runtime().endpoint(name);
    if (!zones.insert(&endpoint).second) return endpoint;
    endpoint.on_packet([this, name](const Connection& from, Packet packet) {
      events.push_back(name + ' ' + std::string{text_of(packet.bytes())});
      if (on_packet) on_packet(player_of(from), packet);
    });
    endpoint.on_close([this, name](const Connection& gone, const CloseReason& reason) {
      events.push_back(name + ' ' + std::string{to_string(reason.cause)});
      player_of(gone).closes.push_back(reason);
    });
    endpoint.on_writable(
        [this, name](const Connection& /*connection*/) { events.push_back(name + " writable"); });
    return endpoint;
  }
  bool move(const Player& player, const std::string& name) {
    moved.push_back(player.connection);
    return player.connection.move_to(
        zone(name), [this, name](const Connection& /*arrived*/) { events.push_back(name + " arrived"); });
  }
  void tick_of(const std::string& name) {
    for (int round = 0; round < 6; ++round) zone(name).flush(), await_workers(), zone(name).drain(forever);
  }
  void settle_all() {
    for (const char* name : {"main", "east", "west"}) tick_of(name);
  }

  Texts events;
  std::set<Endpoint*> zones;
  std::vector<Connection> moved;
  bool has_runtime = true;
};
INSTANTIATE_TEST_SUITE_P(, Moving, testing::Values(no_workers, workers, Mode{false, true}, Mode{true, true}),
                         mode_name);

TEST_P(Moving, ThePacketsAfterTheOneInHandGoToTheNewEndpoint) {
  for (const bool activated : {true, false}) {
    for (const std::size_t padding :
         {1U, 20'000U}) {  // a large batch is delivered from the session's own buffer
      Player& player = activated ? join() : open();
      events.clear();
      on_packet = [&](Player& from, Packet packet) {
        if (text_of(packet.bytes()) != "portal") return;
        from.send("goodbye");
        EXPECT_TRUE(move(from, "east"));
        EXPECT_EQ(text_of(packet.bytes()), "portal");
      };
      player.say({"a", "portal", "b", std::string(padding, 'c')});
      player.say({"d"});
      tick_of("main");
      player.say({"e"});
      tick_of("east");
      player.send("welcome");
      player.say({"f"});
      tick_of("east");
      EXPECT_THAT(events, ElementsAre("main a", "main portal", "east arrived", "east b", HasSubstr("east c"),
                                      "east d", "east e", "east f"));
      EXPECT_THAT(player.heard(), ElementsAre("goodbye", "welcome"));
      EXPECT_EQ(snapshot_of(player).site, "east");
    }
  }
}

TEST_P(Moving, TheOldEndpointNeedNeverDrainAgain) {
  Player& player = join();
  player.say({"decoded"});
  pump();
  hold_worker();
  player.say({"on its way"});
  player.send("first");
  std::optional<bool> flushed;
  player.connection.flush([&](bool sent) { flushed = sent; });
  move(player, "east");
  player.send("second");
  zone("east").flush();
  player.say({"later"});
  release();
  tick_of("east");
  player.wire->hang_up();
  tick_of("east");
  EXPECT_THAT(events, ElementsAre("east arrived", "east decoded", "east on its way", "east later",
                                  "east remote_close"));
  EXPECT_THAT(player.heard(), ElementsAre("first", "second"));
  EXPECT_EQ(flushed, true);
}

TEST_P(Moving, SeveralMovesBeforeTheLoopHasSeenOneKeepTheOrder) {
  hold_worker();
  std::vector<Player*> crowd;
  while (crowd.size() < 40) crowd.push_back(&join());
  Player& player = join();
  for (const char* name : {"east", "main", "west", "west", "east"}) {
    for (const Player* other : crowd) other->send("ahead of it");
    game().flush();  // one list of several slices, which another endpoint's could pass
    player.send(name);
    player.say({name});
    EXPECT_TRUE(move(player, name));
  }
  release();
  tick_of("east");
  EXPECT_THAT(player.heard(), ElementsAre("east", "main", "west", "west", "east"));
  EXPECT_THAT(events,
              ElementsAre("east arrived", "main arrived", "west arrived", "west arrived", "east arrived",
                          "east east", "east main", "east west", "east west", "east east"));
}

TEST_P(Moving, ItLeavesItsGroupsWithWhatTheySentIt) {
  Player& player = join();
  const Group old_zone = game().make_group();
  const Group new_zone = zone("east").make_group();
  old_zone.add(player.connection);
  old_zone.send(bytes_of("old"));
  move(player, "east");
  EXPECT_EQ(old_zone.send(bytes_of("not for it")), 0U);
  EXPECT_THROW(old_zone.add(player.connection), std::invalid_argument);
  new_zone.add(player.connection);
  new_zone.send(bytes_of("new"));
  tick_of("east");
  EXPECT_THAT(player.heard(), ElementsAre("old", "new"));
}

TEST_P(Moving, APeerThatHasLeftIsMovedWithItsLastPackets) {
  Player& player = join();
  on_packet = [&](Player& from, Packet packet) {
    EXPECT_TRUE(text_of(packet.bytes()) != "portal" || move(from, "east"));
  };
  player.say({"portal", "last"});
  player.wire->hang_up();
  settle_all();
  EXPECT_THAT(events, ElementsAre("main portal", "east arrived", "east last", "east remote_close"));
}

TEST_P(Moving, CongestionAHoldAndADeadlineTravelWithIt) {
  config.limits.low_watermark = config.limits.high_watermark = 100;
  const Player& congested = join();
  congested.wire->accept(false);
  EXPECT_EQ(congested.send(kilobyte), SendResult::congested);
  Player& held = join();
  held.connection.hold_input();
  held.say({"held"});
  const Player& idle = open();
  tick();
  for (const Player* player : {&congested, static_cast<const Player*>(&held), &idle}) {
    moved.push_back(player->connection);
    player->connection.move_to(zone("east"));
  }
  tick_of("east");
  EXPECT_THAT(events, IsEmpty());
  congested.wire->accept(true);
  tick_of("east");
  held.connection.resume_input();
  tick_of("east");
  clock.advance(config.limits.handshake_timeout);
  tick_of("east");
  EXPECT_THAT(events, ElementsAre("east writable", "east held", "east handshake_timeout"));
}

TEST_P(Moving, APulledPacketStaysValid) {
  Player& player = join();
  game().on_packet({});
  player.say({"portal", "next"});
  tick();
  const Received received = player.connection.receive();
  move(player, "east");
  tick_of("east");
  EXPECT_EQ(text_of(received.packet.bytes()), "portal");
  EXPECT_THAT(events, ElementsAre("east arrived", "east next"));
}

TEST_P(Moving, ASecureHandshakeGoesOn) {
  const Identity identity = Identity::generate();
  Player& server = open({.identity = identity});
  Player& client = open({.server_key = identity.public_key()});
  client.send("hello");
  for (const char* name : {"east", "west", "east"}) {
    move(server, name);
    for (const auto& [from, to] : {std::pair{&client, &server}, std::pair{&server, &client}}) {
      settle_all();
      for (const Texts frames = from->wire->frames(); from->frames_heard < frames.size();)
        to->wire->feed(frames[from->frames_heard++]);
    }
  }
  clock.advance(config.limits.handshake_timeout);
  settle_all();
  EXPECT_THAT(events, ElementsAre("east arrived", "west arrived", "west hello", "east arrived"));
}

TEST_P(Moving, WhatCannotMoveStaysAndSaysWhy) {
  const Player& player = join();
  const Runtime other{config};
  EXPECT_THROW(player.connection.move_to(other.endpoint()), std::invalid_argument);
  game().add_send_hook([&](const Connection& /*to*/, PacketEvent& /*event*/) { move(player, "east"); });
  player.send("a");
  EXPECT_FALSE(move(player, "east"));
  EXPECT_FALSE(Connection{}.move_to(zone("east")));
  settle_all();
  EXPECT_THAT(events, ElementsAre("main handler_error"));
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "move_to() was called inside a hook"));
}

TEST_P(Moving, AHandlerThatThrowsAfterTheMoveIsOnlyLoggedAndTheCallbackThatThrowsCloses) {
  Player& player = join();
  on_packet = [&](Player& from, Packet /*packet*/) {
    from.connection.move_to(zone("east"),
                            [](const Connection& /*arrived*/) { throw std::runtime_error{"no room"}; });
    throw std::runtime_error{"too late"};
  };
  player.say({"portal"});
  settle_all();
  EXPECT_TRUE(
      eventually([&] { return log().find("the packet handler threw: too late") != std::string::npos; }));
  EXPECT_THAT(player.closes, ClosedAs(Cause::handler_error, "no room"));
}

TEST_P(Moving, AShutdownClosesOneThatIsBetweenEndpoints) {
  Player& player = join();
  tick_of("east");
  player.send("last");
  move(player, "east");
  EXPECT_TRUE(runtime().shutdown(30s).complete);
  EXPECT_THAT(player.heard(), ElementsAre("last"));
  EXPECT_FALSE(move(player, "west"));
  settle_all();
  EXPECT_THAT(events, ElementsAre("east arrived", "east shutdown"));
}

TEST_P(Moving, TheRuntimeCanEndBeforeTheNewEndpointHasEverRun) {
  const Player& player = join();
  const auto state = std::make_shared<int>();
  player.connection.move_to(zone("east"), [state](const Connection& /*arrived*/) { ADD_FAILURE(); });
  destroy_runtime();
  has_runtime = false;
  EXPECT_EQ(state.use_count(), 1);
  EXPECT_EQ(player.send("a"), SendResult::closed);
}

TEST_P(Moving, ADrainsWaitForDecodingStillEnds) {
  Player& player = join();
  for (const char* name : {"east", "main", "east"}) {
    player.say({name});
    move(player, name);
    for (const char* each : {"main", "east", "main", "east"}) zone(each).drain(forever, forever);
  }
  tick_of("east");
  EXPECT_EQ(events.back(), "east east");
}

}  // namespace
}  // namespace tickferry::test
