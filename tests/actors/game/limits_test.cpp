// Every limit of docs/limits.md on one connection, at it and one past it.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Limit);

void use_small_send_limits(Limits& limits, SendOverflow reaction) {
  limits.low_watermark = 1000;
  limits.high_watermark = 3000;
  limits.send_bytes = 5000;
  limits.on_send_overflow = reaction;
}

TEST_P(Limit, N6_AStuckTransportMakesSendsCongestedAndThenCloses) {
  use_small_send_limits(config.limits, SendOverflow::close);
  for (const bool ticking : {true, false}) {
    Player& player = join();
    player.wire->accept(false);
    for (const SendResult expected : {SendResult::queued, SendResult::queued, SendResult::queued,
                                      SendResult::congested, SendResult::congested, SendResult::closed}) {
      EXPECT_LE(runtime().snapshot().queued.send_bytes, 5000U);
      EXPECT_EQ(player.send(kilobyte), expected);
      if (ticking) tick();
    }
    settle();
    EXPECT_THAT(player.closes, ClosedAs(Cause::send_overflow, "limits.send_bytes = 5000"));
  }
}

TEST_P(Limit, N6_AStuckTransportRefusesSendsAndLaterDeliversAllThatItAccepted) {
  use_small_send_limits(config.limits, SendOverflow::refuse);
  Player& player = join();
  player.wire->accept(false);
  Texts accepted;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    const std::string packet = noise(kilobyte.size(), seed);
    if (player.send(packet) != SendResult::full) accepted.push_back(packet);
    tick();
  }
  EXPECT_THAT(accepted, SizeIs(5));
  EXPECT_EQ(player.writable_events, 0U);
  player.wire->accept(true);
  settle();
  EXPECT_EQ(player.heard(), accepted);
  EXPECT_EQ(player.writable_events, 1U);
  EXPECT_EQ(player.send(kilobyte), SendResult::queued);
}

TEST_P(Limit, WatermarksCountTheTransportsBacklog) {
  use_small_send_limits(config.limits, SendOverflow::refuse);
  Player& player = join();
  const auto with_backlog = [&](std::size_t bytes) {
    player.wire->inlet()->set_backlog(bytes);
    tick();
  };
  with_backlog(2001);
  EXPECT_EQ(runtime().snapshot().queued.send_bytes, 2001U);
  EXPECT_EQ(player.send(kilobyte), SendResult::congested);
  with_backlog(4001);
  EXPECT_EQ(player.send(kilobyte), SendResult::full);
  with_backlog(1001);
  EXPECT_EQ(player.writable_events, 0U);
  with_backlog(1000);
  EXPECT_EQ(player.writable_events, 1U);
  EXPECT_THAT(player.heard(), ElementsAre(kilobyte));
}

TEST_P(Limit, UnsentBatchesAndUnfinishedFlushesCloseAtSendBatches) {
  config.limits.send_batches = 3;
  Player& sending = join();
  Player& flushing = join();
  std::vector<bool> results;
  for (const Player* player : {&sending, &flushing}) player->wire->accept(false);
  flushing.send("stuck");
  for (int batch = 1; batch <= 4; ++batch) {
    EXPECT_THAT(flushing.closes, IsEmpty());
    EXPECT_EQ(sending.send("x"), batch <= 3 ? SendResult::queued : SendResult::closed);
    flushing.connection.flush([&](bool sent) { results.push_back(sent); });
    tick();
  }
  EXPECT_THAT(sending.closes, ClosedAs(Cause::send_overflow, "limits.send_batches = 3"));
  EXPECT_THAT(flushing.closes, ClosedAs(Cause::send_overflow, "limits.send_batches = 3"));
  EXPECT_THAT(results, ElementsAre(false, false, false, false));
}

TEST_P(Limit, BatchesAreCutInBytesAndPackets) {
  config.limits.cut_batch_bytes = 2000;
  config.limits.max_packets = 5;  // cut_batch_packets yields to it
  config.limits.max_batch = 4000;
  Player& player = join();
  const auto frame_sizes_after = [&](std::size_t count, const std::string& packet) {
    const std::size_t before = player.wire->frames().size();
    for (std::size_t sent = 0; sent < count; ++sent) EXPECT_EQ(player.send(packet), SendResult::queued);
    tick();
    std::vector<std::size_t> sizes;
    for (const std::string& frame : player.wire->frames()) sizes.push_back(frame.size() - 1);
    sizes.erase(sizes.begin(), sizes.begin() + static_cast<std::ptrdiff_t>(before));
    return sizes;
  };
  EXPECT_THAT(frame_sizes_after(5, kilobyte), ElementsAre(2000, 2000, 1000));
  EXPECT_THAT(frame_sizes_after(11, "x"), ElementsAre(10, 10, 2));
  EXPECT_THAT(frame_sizes_after(2, std::string(3998, 'x')), ElementsAre(4000, 4000));
  EXPECT_EQ(player.send(std::string(3999, 'x')), SendResult::too_large);
  EXPECT_THROW(player.send(""), std::invalid_argument);
}

TEST_P(Limit, DefaultBatchesAreCutBelowTheDefaultMaxPackets) {
  Player& player = join();
  for (int packet = 0; packet < 1601; ++packet) player.send("x");
  tick();
  EXPECT_THAT(player.wire->frames(), ElementsAre(SizeIs(1601), SizeIs(1601), SizeIs(3)));
  EXPECT_EQ(player.heard(), Texts(1601, "x"));
}

TEST_P(Limit, N7_AFloodWithNoDrainIsBoundedAndCloses) {
  const auto flood = [&](std::size_t Limits::*raw, std::size_t Limits::*decoded, std::size_t unit,
                         const char* name) {
    Rig rig{mode};
    rig.config.limits.*raw = 8 * unit;
    rig.config.limits.*decoded = 3 * unit;
    Player& player = rig.join();
    for (int frame = 0; frame < 20; ++frame) {
      player.say({kilobyte});
      rig.pump();
      const QueueTotals queued = rig.runtime().snapshot().queued;
      EXPECT_LE(queued.receive_frames, 8U);
      EXPECT_LE(queued.decoded_batches, 3U);
    }
    rig.settle();
    EXPECT_THAT(player.closes, ClosedAs(Cause::receive_overflow, name));
  };
  flood(&Limits::receive_frames, &Limits::decoded_batches, 1, "limits.receive_frames = 8");
  flood(&Limits::receive_bytes, &Limits::decoded_bytes, 1000, "limits.receive_bytes = 8000");
}

TEST_P(Limit, N7_AFloodWithNoDrainPausesAndLosesNothing) {
  config.limits.receive_frames = 8;
  config.limits.decoded_batches = 3;
  config.limits.on_receive_overflow = ReceiveOverflow::pause;
  Player& cannot_pause = join();
  traits.can_pause = true;
  Player& player = join();
  Texts all;
  for (int frame = 0; frame < 50; ++frame) {
    player.say({all.emplace_back(std::to_string(frame))});
    cannot_pause.say({"flood"});
    pump();
  }
  player.wire->hang_up();
  EXPECT_LE(snapshot_of(player).in.queued_items, 8U + 3U);
  EXPECT_GE(player.wire->log().unread, 50U - 8U - 3U);
  settle();
  EXPECT_EQ(player.packets, all);
  EXPECT_THAT(player.closes, ClosedAs(Cause::remote_close));
  if (mode.polled) return;  // not asking is a pause that every polled transport has
  EXPECT_THAT(cannot_pause.closes, ClosedAs(Cause::receive_overflow));
}

TEST_P(Limit, APausedPeersDepartureEndsALinger) {
  config.limits.handshake_receive_frames = 4;
  config.limits.on_receive_overflow = ReceiveOverflow::pause;
  traits.can_pause = true;
  Player& player = open();
  player.say_each(20);
  player.wire->hang_up();
  player.connection.close({.linger = 1h});
  EXPECT_TRUE(eventually([&] { return game().drain(), !player.closes.empty(); }));
  EXPECT_THAT(player.closes, ClosedAs(Cause::local_close));
}

TEST_P(Limit, N9_ABacklogFromAServerStallPassesThePacketRateButAFloodDoesNot) {
  config.limits.packet_rate = 10;
  config.limits.rate_burst = 2s;
  Player& normal = join();
  Player& flooder = join();
  settle();
  for (int second = 0; second < 10; ++second) {
    clock.advance(1s);
    normal.say_each(10, "move");
    flooder.say_each(20, "move");
  }
  settle();
  EXPECT_THAT(normal.packets, SizeIs(100));
  EXPECT_THAT(normal.closes, IsEmpty());
  EXPECT_THAT(flooder.closes, ClosedAs(Cause::rate_limited, "limits.packet_rate = 10"));

  normal.say_each(21, "burst");
  settle();
  EXPECT_THAT(normal.closes, ClosedAs(Cause::rate_limited));
}

TEST_P(Limit, TheBacklogOfAnOutagePassesTheRateAndMayTrickleIn) {
  config.limits.packet_rate = 10;
  config.limits.rate_burst = 2s;
  Player& player = join();
  settle();
  clock.advance(8s);
  for (int step = 0; step < 10; ++step) {
    player.say_each(8 + 1, "move");  // a tenth of the backlog, and the new one
    settle();
    clock.advance(100ms);
  }
  EXPECT_THAT(player.packets, SizeIs(90));
  EXPECT_THAT(player.closes, IsEmpty());
}

TEST_P(Limit, ASilenceEarnsAMinuteAtMostAndThatDoesNotKeep) {
  config.limits.packet_rate = 10;
  config.limits.rate_burst = 2s;
  Player& saver = join();
  Player& later = join();
  settle();
  for (int silence = 0; silence < 3; ++silence) {
    clock.advance(1h);
    settle();
    for (Player* player : {&saver, &later}) player->say({"here"});
    settle();
  }
  saver.say_each(1000, "burst");
  for (int second = 0; second < 61; ++second) {
    settle();
    clock.advance(1s);
    later.say({"move"});
  }
  later.say_each(40, "burst");
  settle();
  EXPECT_THAT(saver.packets, SizeIs(2 + 620));
  for (Player* player : {&saver, &later}) EXPECT_THAT(player->closes, ClosedAs(Cause::rate_limited));
}

TEST_P(Limit, AClientTakesItsServersDownloadAndMayPauseInReading) {
  const std::string piece(1U << 20U, 'd');
  Player& player = join();
  Player& server = join({.side = Side::client});
  for (Player* end : {&player, &server}) {
    end->connection.hold_input();
    end->say_each(48, piece);
    settle();
    end->connection.resume_input();
    settle();
  }
  EXPECT_THAT(player.closes, ClosedAs(Cause::receive_overflow));
  EXPECT_EQ(server.packets.size(), 48U);
  EXPECT_THAT(server.closes, IsEmpty());
}

TEST_P(Limit, ARateThatWasChosenAppliesToAClientToo) {
  config.limits.packet_rate = 1;
  Player& server = join({.side = Side::client});
  server.say_each(6, "x");
  settle();
  EXPECT_THAT(server.closes, ClosedAs(Cause::rate_limited, "limits.packet_rate = 1"));
}

TEST_P(Limit, ReceiveBytesIsMetBeforeReceiveFramesByPacketsThatAreFrames) {
  EXPECT_GE(config.limits.receive_frames * detail::large_packet, config.limits.receive_bytes);
}

TEST_P(Limit, UnreadUnreliableFramesAreDroppedAndLeaveRoomForTheOthers) {
  if (mode.polled) return;  // receive() cannot say which frames are unreliable
  config.limits.handshake_receive_frames = 10;
  Player& player = open();
  player.connection.hold_input();
  for (int frame = 0; frame < 100; ++frame)
    EXPECT_EQ(
        player.wire->inlet()->feed_on(0, bytes_of(player.remote.encode({"move"})), Reliability::unreliable),
        FeedResult::accepted);
  player.say_each(5, "chat");
  settle();
  EXPECT_EQ(snapshot_of(player).in.dropped, 95U);
  player.connection.resume_input();
  settle();
  EXPECT_THAT(player.packets,
              ElementsAre("move", "move", "move", "move", "move", "chat", "chat", "chat", "chat", "chat"));
  EXPECT_THAT(player.closes, IsEmpty());
}

TEST_P(Limit, ByteRateCountsInflatedBytes) {
  config.limits.byte_rate = 1000;
  Player& player = open();
  player.compress();
  player.connection.activate();
  player.say_each(6);
  settle();
  EXPECT_THAT(player.packets, SizeIs(5));
  EXPECT_THAT(player.closes, ClosedAs(Cause::rate_limited, "limits.byte_rate = 1000"));
}

TEST_P(Limit, ARealLoginPassesAndALargerOneMustWaitForActivation) {
  const std::string login = noise((8U << 20U) - 4);  // with its length, the whole batch
  const std::string larger(config.limits.handshake_max_batch, 'z');
  Player& real = open();
  Player& early = open();
  Player& active = open();
  for (Player* player : {&real, &early, &active}) player->compress({.algorithm = Compression::snappy});
  active.connection.activate();
  real.say({login});
  early.say({larger});
  active.say({larger});
  settle();
  EXPECT_TRUE(real.packets == Texts{login});
  EXPECT_THAT(early.closes, ClosedAs(Cause::too_large, "limits.handshake_max_batch = 8388608"));
  EXPECT_TRUE(active.packets == Texts{larger});
}

TEST_P(Limit, HandshakeLimitsEndWithActivation) {
  config.limits.handshake_receive_frames = 3;
  Player& early = open();
  Player& silent = open();
  Player& active = join();
  early.say_each(4);
  active.say_each(4);
  settle();
  EXPECT_THAT(early.closes, ClosedAs(Cause::receive_overflow, "limits.handshake_receive_frames = 3"));
  clock.advance(config.limits.handshake_timeout);
  game().flush();
  EXPECT_FALSE(silent.connection.is_open());  // flush() checks deadlines too
  settle();
  EXPECT_THAT(silent.closes, ClosedAs(Cause::handshake_timeout));
  EXPECT_THAT(active.packets, SizeIs(4));
  EXPECT_TRUE(active.connection.is_open());
}

TEST_P(Limit, OneConnectionTooManyIsClosedUntilAPlaceIsFree) {
  config.limits.max_connections = 2;
  Player& first = join();
  const Player& second = join();
  const Player& third = join();
  EXPECT_FALSE(third.connection.is_open());
  first.wire->hang_up();
  settle();
  EXPECT_THAT(third.closes, ClosedAs(Cause::too_many_connections, "limits.max_connections = 2"));
  EXPECT_TRUE(second.connection.is_open());
  EXPECT_TRUE(join().connection.is_open());
}

}  // namespace
}  // namespace tickferry::test
