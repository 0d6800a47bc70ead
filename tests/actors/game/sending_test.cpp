// Flushes, broadcasts and send options.
#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Sending);

TEST_P(Sending, N1_FlushCompletesWhenTheTransportHasTheBytes) {
  Player& player = join();
  std::vector<bool> results;
  const auto record = [&, game_thread = std::this_thread::get_id()](bool sent) {
    EXPECT_EQ(std::this_thread::get_id(), game_thread);
    EXPECT_THAT(player.wire->frames(), SizeIs(1));
    results.push_back(sent);
  };
  hold_worker();
  player.wire->accept(mode.async);  // inline, only the transport can hold it up
  player.send("one");
  ASSERT_TRUE(player.connection.flush(record));
  settle();
  EXPECT_THAT(results, IsEmpty());
  player.wire->accept(false);
  release();
  settle();
  EXPECT_THAT(results, IsEmpty());
  player.wire->accept(true);
  settle();
  EXPECT_THAT(results, ElementsAre(true));

  player.wire->on_send([] { throw std::runtime_error{"no route"}; });
  player.send("two");
  ASSERT_TRUE(player.connection.flush(record));
  settle();
  EXPECT_THAT(results, ElementsAre(true, false));
  EXPECT_FALSE(player.connection.flush(record));
}

TEST_P(Sending, N4_AnUrgentFlushKeepsCallOrder) {
  const std::string large(200'000, 'L');
  Player& player = open(with_peer(gate()));
  player.compress();
  player.connection.activate();
  player.send(large);
  game().flush();
  await_workers();
  player.send("urgent");
  player.connection.flush();
  release();
  settle();
  EXPECT_TRUE(player.heard() == (Texts{large, "urgent"}));
}

TEST_P(Sending, N5_BroadcastKeepsEachRecipientsOrder) {
  const std::string large(200'000, 'L');
  config.network.threads = 2;
  config.limits.on_send_overflow = SendOverflow::refuse;
  config.limits.send_batches = 4;
  Player& deflated = open();
  Player& snappy = open();
  Player& handshaking = open();
  Player& closed = join();
  Player& full = join();
  deflated.compress();
  deflated.encrypt(key_one);
  deflated.connection.activate();
  snappy.compress({.algorithm = Compression::snappy});
  snappy.encrypt(key_two);
  snappy.connection.activate();
  closed.connection.close();
  full.wire->accept(false);
  for (int batch = 0; batch < 4; ++batch) {
    full.send("stuck");
    tick();
  }

  const std::vector<Connection> all{closed.connection, deflated.connection, full.connection,
                                    Connection{},      snappy.connection,   handshaking.connection};
  for (const std::string& news : {large, std::string{"small"}}) {
    for (const Connection& each : all) each.send(bytes_of("before"));
    EXPECT_EQ(game().broadcast(all, bytes_of(news)), 3U);
    for (const Connection& each : all) each.send(bytes_of("after"));
    tick();
    for (Player* player : {&deflated, &snappy, &handshaking}) {
      EXPECT_TRUE(player->heard() == (Texts{"before", news, "after"}));
    }
  }
  EXPECT_THAT(deflated.wire->frames(), SizeIs(3 + 1));  // the small one joined the open batch
}

TEST_P(Sending, ReliabilityStartsANewBatchAndEncryptionOverridesIt) {
  Player& plain = join();
  Player& encrypted = open();
  encrypted.encrypt();
  encrypted.connection.activate();
  for (const Player* player : {&plain, &encrypted}) {
    player->send("a");
    player->send("b", {.reliability = Reliability::unreliable});
    player->send("c", {.reliability = Reliability::unreliable});
    player->send("d");
  }
  tick();
  constexpr Reliability ordered = Reliability::reliable_ordered;
  EXPECT_THAT(plain.wire->log().reliabilities, ElementsAre(ordered, Reliability::unreliable, ordered));
  EXPECT_THAT(encrypted.wire->log().reliabilities, ElementsAre(ordered, ordered, ordered));
  EXPECT_THAT(plain.heard(), ElementsAre("a", "b", "c", "d"));
}

TEST_P(Sending, ABatchThatIsAtMostAFifthCompressibleIsSentPlain) {
  Player& player = open();
  player.compress();
  player.connection.activate();
  for (const std::size_t compressible : {200U, 201U}) {  // with the length prefixes
    player.send(std::string(798, 'x'), {.compressible = false});
    player.send(std::string(compressible - 2, 'x'));
    tick();
  }
  EXPECT_THAT(player.wire->frames(), ElementsAre(SizeIs(2 + 1000), SizeIs(testing::Lt(100U))));
}

TEST_P(Sending, AFlushToAPeerThatHasLeftIsNotConfirmed) {
  Player& player = join();
  std::vector<bool> results;
  for (const char* packet : {"in time", "too late"}) {
    player.send(packet);
    ASSERT_TRUE(player.connection.flush([&](bool sent) { results.push_back(sent); }));
    settle();
    player.wire->inlet()->closed();
  }
  settle();
  EXPECT_THAT(results, ElementsAre(true, false));
  EXPECT_THAT(player.heard(), ElementsAre("in time"));
}

TEST_P(Sending, TheTransportGetsABarrierAtActivationAndAtEachLaterSwitch) {
  Player& player = open();
  player.send("announcement");
  player.compress();
  player.connection.activate();
  player.send("second announcement");
  player.connection.enable_encryption(key_one, Direction::outbound);
  player.send("secret");
  tick();
  EXPECT_THAT(player.wire->log().barriers, ElementsAre(1U, 2U));
}

TEST_P(Sending, ABroadcastThatNamesAnotherThreadsConnectionSendsNothing) {
  config.sites["main"];
  config.sites["east"];
  Player& first = join();
  Player& last = join();
  Connection foreign;
  std::thread{[&] {
    foreign = runtime().endpoint("east").open(std::make_shared<Wire>()->transport(traits));
  }}.join();
  const std::vector<Connection> all{first.connection, foreign, last.connection};
  for (const std::size_t size : {100U, 1000U})
    EXPECT_THROW(game().broadcast(all, Bytes(size, 1)), std::logic_error);
  tick();
  for (Player* player : {&first, &last}) EXPECT_THAT(player->heard(), IsEmpty());
  std::thread{[&] {
    Endpoint& east = runtime().endpoint("east");
    east.site().bind();
    foreign.abort();
    east.drain();
  }}.join();
}

}  // namespace
}  // namespace tickferry::test
