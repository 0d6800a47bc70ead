// Acknowledgements that wait for the next tick's packets, in simulated time.
#include "quic/simulation.hpp"

namespace tickferry::test::quic {
namespace {

/// A server and a player at 20 Hz, out of step, with a ping of 20 ms.
struct TickingGame : Simulation {
  explicit TickingGame(Reliability how = Reliability::reliable_ordered)
      : Simulation{{.delay = 10ms}}, reliability{how} {
    play(40);
  }

  void play(int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
      server.send(Bytes(2400), reliability);
      run_for(45ms);
      if (sends_input) client.send(Bytes(64), reliability);
      run_for(5ms);
    }
  }
  /// For what the server sends now.
  Duration time_until_acknowledged(std::size_t bytes) {
    const TimePoint sent = now;
    server.send(Bytes(bytes), Reliability::reliable_ordered);
    EXPECT_TRUE(run_until([&] { return server.sender.backlog() == 0; }));
    return now - sent;
  }

  const Reliability reliability;
  bool sends_input = true;
};

TEST(QuicPatience, EndsThatTickSendNothingButTheirTicks) {
  for (const Reliability reliability : {Reliability::unreliable, Reliability::reliable_ordered}) {
    TickingGame game{reliability};
    game.server.system_calls = game.server.datagrams_sent = game.client.datagrams_sent = 0;
    game.play(100);
    EXPECT_EQ(game.client.frames.size(), 140U);
    EXPECT_EQ(game.client.datagrams_sent, 100U);
    EXPECT_EQ(game.server.datagrams_sent, 300U);
    EXPECT_LE(game.server.system_calls, 104U);  // a number that grows a byte longer breaks a run
  }
}

TEST(QuicPatience, TheWaitIsNoPartOfThePingOrTheRate) {
  TickingGame game;
  const double rate = game.server.peer->controller().rate();
  game.play(100);
  for (const Simulation::End* end : {&game.server, &game.client}) {
    EXPECT_GT(end->receiver.patience, 0ms);
    EXPECT_LE(std::chrono::abs(end->peer->rtt() - 20ms), 500us);
  }
  EXPECT_GT(game.server.peer->controller().rate(), 0.95 * rate);
}

// More than the first window is then unacknowledged.
TEST(QuicPatience, AFastTickIsNotHeldUpByAcknowledgementsThatWait) {
  Simulation world{{.delay = 5ms}};
  for (std::size_t tick = 0; tick < 300; ++tick) {
    world.server.send(Bytes(1100), Reliability::reliable_ordered);
    if (tick % 8 == 0) world.client.send(Bytes(64), Reliability::unreliable);
    world.run_for(8ms);
    ASSERT_EQ(world.client.frames.size(), tick + 1);
    ASSERT_TRUE(tick < 40 || world.client.receiver.patience > 0ms) << tick;
  }
}

TEST(QuicPatience, AnEndThatDoesNotTickAnswersAtOnce) {
  TickingGame game;
  game.sends_input = false;
  game.play(4);
  ASSERT_GT(game.client.receiver.patience, 0ms);
  EXPECT_LE(game.time_until_acknowledged(2400), 24ms);
  game.play(20);
  EXPECT_EQ(game.client.receiver.patience, 0ms);
}

TEST(QuicPatience, ASenderThatDoesNotTickIsAnsweredAtOnce) {
  TickingGame game;
  for (int tick = 0; tick < 4; ++tick) game.client.send(Bytes(64), game.reliability), game.run_for(50ms);
  EXPECT_LE(game.time_until_acknowledged(2400), 24ms);
  EXPECT_EQ(game.client.receiver.patience, 0ms);
}

TEST(QuicPatience, AnAcknowledgementWhoseTickDoesNotComeLeavesBeforeAProbe) {
  TickingGame game;
  const std::size_t before = game.server.datagrams_sent;
  const Duration took = game.time_until_acknowledged(100);
  EXPECT_GE(took, 20ms + q::AckPatience::longest);
  EXPECT_LE(took, 22ms + q::AckPatience::longest);
  EXPECT_LE(game.server.datagrams_sent, before + 2);  // the other acknowledges the last input
}

TEST(QuicPatience, ALargeSendTakesTheOfferBackUntilItHasGone) {
  TickingGame game;
  game.server.send(Bytes(200'000), Reliability::reliable_ordered);
  game.run_for(11ms);
  EXPECT_EQ(game.client.receiver.patience, 0ms);
  game.play(20);
  EXPECT_EQ(game.client.receiver.patience, q::AckPatience::longest);
}

TEST(QuicPatience, ALossIsToldAtOnce) {
  TickingGame game;
  game.server.dark = true;
  game.play(1);
  game.server.dark = false;
  game.server.send(Bytes(2400), game.reliability);
  game.run_for(35ms);  // there, back and there again
  EXPECT_EQ(game.client.frames.size(), 42U);
}

TEST(QuicPatience, AnOfferIsCutToWhatIsUseful) {
  q::Receiver receiver{Side::server, {100, "a test's limit"}};
  receiver.take_stream(0, Bytes{0x20, 3, 3, 0x40, 75});
  EXPECT_EQ(receiver.patience, 75ms);
  receiver.take_stream(0, Bytes{9, 3, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff});
  q::AckPatience patience;
  TimePoint now{1h};
  for (int tick = 0; tick < 4; ++tick) (void)patience.begin_sending(true, now += 50ms, 20ms);
  EXPECT_EQ(patience.hold_until(now, receiver.patience), now + q::AckPatience::longest);
  EXPECT_THROW(receiver.take_stream(0, Bytes{1, 3}), Fault);
}

}  // namespace
}  // namespace tickferry::test::quic
