// What the manual promises of any connection, over quic://.
#include <map>

#include "quic/rig.hpp"
#include "support/relay.hpp"
#include "tickferry/token.hpp"

namespace tickferry::test::quic {
namespace {

using Quic = listening::WithLoopsOrNone;
INSTANTIATE_TEST_SUITE_P(, Quic, testing::Bool());

ConnectOptions over(const LinkSimulation& link) {
  ConnectOptions options = by_key();
  options.simulate = link;
  return options;
}

/// On channel 1, until that is congested.
void fill_channel(const Connection& player) {
  const std::string piece = noise(16384, 1);
  while (player.send(bytes_of(piece), {.channel = 1}) == SendResult::queued) {
  }
}

TEST_P(Quic, EachChannelKeepsItsOrderOverABadLinkAndNewAddresses) {
  Server game{config()};
  game.echoes = true;
  const Player player{
      config(), game.door.url(),
      over({.loss = 0.05, .delay = 2ms, .jitter = 4ms, .reorder = true, .new_address_every = 150ms})};
  std::map<int, std::vector<std::string>> sent;
  for (std::uint32_t number = 0; number < 300; ++number) {
    const auto channel = static_cast<std::uint8_t>(number % 4);
    sent[channel].push_back(noise(number % 50 == 7 ? 100'000 : 1 + (number * 7), number));
    ASSERT_TRUE(is_queued(player.server.send(bytes_of(sent[channel].back()), {.channel = channel})));
  }
  ASSERT_TRUE(
      play_until([&] { return player.events.size() == 300 || !player.closes.empty(); }, game, player));
  std::map<int, std::vector<std::string>> echoed;
  for (std::size_t index = 0; index < player.events.size(); ++index)
    echoed[player.channels[index]].push_back(player.events[index]);
  EXPECT_TRUE(echoed == sent);
  EXPECT_THAT(game.players[0].info().address, HasSubstr("127.0.0.1:"));
}

// So many that both readers let datagrams gather. Those that leave have datagrams on their way.
TEST_P(Quic, ACrowdLosesNothingWhileOthersLeave) {
  constexpr std::size_t staying = 40;
  Server game{config()};
  game.echoes = true;
  const Game crowd{config()};
  std::vector<Connection> players;
  while (players.size() < staying + 10) players.push_back(crowd.endpoint.connect(game.door.url(), by_key()));
  for (std::uint32_t round = 1; round <= 10; ++round) {
    const std::string words = noise(2400, round);
    for (const Connection& player : players) player.send(bytes_of(words));
    const auto echoes = [&] { return std::count(crowd.events.begin(), crowd.events.end(), words); };
    ASSERT_TRUE(play_until([&] { return std::cmp_equal(echoes(), players.size()); }, game, crowd));
    players.back().send(bytes_of("last words"));
    crowd.tick();
    players.back().abort();
    players.pop_back();
  }
  ASSERT_TRUE(play_until([&] { return game.closes.size() == 10; }, game, crowd));
  for (const Connection& player : players) EXPECT_TRUE(player.is_open());
}

TEST_P(Quic, ASimulatedAddressLastsThroughASlowHandshake) {
  Server game{config()};
  const Player player{config(), game.door.url(), over({.delay = 60ms, .new_address_every = 100ms})};
  player.server.send(bytes_of("login"));
  ASSERT_TRUE(play_until([&] { return game.events.size() == 2 || !player.closes.empty(); }, game, player));
  EXPECT_THAT(game.events, ElementsAre("open", "login"));
}

TEST_P(Quic, UnreliablePacketsOfAnySizeArriveAndEachTrackedOneIsConfirmed) {
  Server game{config("limits.unreliable_lifetime = '1min'")};
  const Player player{config(), game.door.url()};
  player.log_in(game);
  std::vector<std::pair<std::uint64_t, bool>> receipts;
  game.endpoint.on_receipt(
      [&](const Connection&, std::uint64_t tag, bool arrived) { receipts.emplace_back(tag, arrived); });
  for (const std::uint32_t size : {1U, 1177U, 1190U, 1300U, 40'000U}) {
    // A receipt may be given up on, if the machine is busy.
    const std::string packet = noise(size, size);
    do {
      receipts.clear();
      ASSERT_EQ(game.players[0].send_tracked(size, bytes_of(packet)), SendResult::queued);
      ASSERT_TRUE(play_until([&] { return !receipts.empty(); }, game, player));
      ASSERT_THAT(receipts, ElementsAre(testing::Key(size)));
    } while (!receipts[0].second && game.closes.empty());
    EXPECT_TRUE(
        play_until([&] { return !player.events.empty() && player.events.back() == packet; }, game, player));
  }
}

TEST_P(Quic, OverALossyLinkEachTrackedPacketHasOneVerdictAndNoneIsAFalseArrival) {
  Server game{config()};
  const Player player{config(), game.door.url(),
                      over({.loss = 0.2, .delay = 1ms, .jitter = 3ms, .reorder = true})};
  player.log_in(game);
  std::map<std::uint64_t, std::vector<bool>> verdicts;
  game.endpoint.on_receipt(
      [&](const Connection&, std::uint64_t tag, bool arrived) { verdicts[tag].push_back(arrived); });
  std::uint64_t sent = 0;
  ASSERT_TRUE(play_until(
      [&] {
        for (; sent < 200 && sent < verdicts.size() + 20; ++sent)
          game.players[0].send_tracked(
              sent, bytes_of(std::to_string(sent) + std::string(700, ' ')),
              {.reliability = Reliability::unreliable_sequenced, .compressible = false});
        return verdicts.size() == 200;
      },
      game, player));
  game.players[0].close();
  EXPECT_EQ(player.end(game).cause, Cause::remote_close);

  std::vector<std::uint64_t> delivered;
  delivered.reserve(player.events.size());
  for (const std::string& packet : player.events) delivered.push_back(std::stoull(packet));
  EXPECT_TRUE(std::is_sorted(delivered.begin(), delivered.end()));
  std::size_t arrivals = 0;
  for (const auto& [tag, verdict] : verdicts) {
    ASSERT_EQ(verdict.size(), 1U);
    arrivals += verdict[0] ? 1U : 0U;
    EXPECT_TRUE(!verdict[0] || std::binary_search(delivered.begin(), delivered.end(), tag)) << tag;
  }
  EXPECT_GT(arrivals, 0U);
  EXPECT_LT(arrivals, 200U);
}

TEST_P(Quic, ACloseFollowsItsPacketsWithItsCodeAndText) {
  Server game{config()};
  const Player player{config(), game.door.url(), over({.loss = 0.05})};
  player.log_in(game);
  const std::string large = noise(400'000, 2);
  game.players[0].send(bytes_of(large), {.channel = 2});
  game.players[0].close({.detail = "the match is over", .code = 7});
  EXPECT_EQ(player.end(game), (CloseReason{Cause::remote_close, "the match is over", 7}));
  EXPECT_TRUE(player.events == std::vector{large});
}

TEST_P(Quic, AnIdleClientWithANewAddressHearsOfAClose) {
  Server game{config()};
  const Player player{config(), game.door.url(), over({.new_address_every = 100ms})};
  player.log_in(game);
  // Its first socket is shared, and stays open. So it speaks from a later one, and then leaves that too.
  const auto is_silent = [&] { return game.players[0].info().since_heard > 250ms; };
  ASSERT_TRUE(play_until(is_silent, game, player));
  player.server.send(bytes_of("moved"));
  ASSERT_TRUE(play_until([&] { return !game.events.empty(); }, game, player));
  ASSERT_TRUE(play_until([&] { return game.players[0].info().since_heard < 250ms; }, game, player));
  ASSERT_TRUE(play_until(is_silent, game, player));
  game.players[0].close({.detail = "idle", .code = 4});
  EXPECT_EQ(player.end(game), (CloseReason{Cause::remote_close, "idle", 4}));
}

TEST_P(Quic, AClientThatSendsAndClosesAtOnceIsStillHeard) {
  Server game{config()};
  const Player player{config(), game.door.url()};
  player.server.send(bytes_of("only word"));
  player.server.close({.detail = "bye", .code = 3});
  ASSERT_TRUE(play_until([&] { return !game.closes.empty(); }, game, player));
  EXPECT_THAT(game.events, ElementsAre("open", "only word"));
  EXPECT_EQ(game.closes[0], (CloseReason{Cause::remote_close, "bye", 3}));
}

TEST_P(Quic, AfterAFaultThePeerGetsOnlyItsCause) {
  Server game{config("limits = {packet_rate = 10, rate_burst = '1s'}")};
  const Player player{config(), game.door.url()};
  for (int count = 0; count < 500; ++count) player.server.send(bytes_of("spam"));
  EXPECT_EQ(player.end(game), (CloseReason{Cause::remote_close, "rate_limited"}));
}

TEST_P(Quic, ADownloadCongestsOnlyItsChannelAndAKickDiscardsIt) {
  Server game{config()};
  const Player player{config(), game.door.url(), over({.rate = 20'000})};
  player.log_in(game);
  const Connection slow = game.players[0];
  fill_channel(slow);
  EXPECT_EQ(slow.send(bytes_of("snapshot"), unreliable), SendResult::queued);
  EXPECT_EQ(slow.send(bytes_of("chat")), SendResult::queued);
  ASSERT_TRUE(
      play_until([&] { return testing::Value(player.events, testing::Contains("chat")); }, game, player));
  EXPECT_GT(slow.backlog(1), 500'000U);
  EXPECT_GT(slow.info().send_rate, 0U);
  EXPECT_GT(slow.info().sent_bytes, 0U);
  EXPECT_GT(slow.info().rtt, 0ms);

  slow.close({.detail = "kicked", .code = 9, .discard_backlog = true});
  EXPECT_EQ(player.end(game), (CloseReason{Cause::remote_close, "kicked", 9}));
  EXPECT_LT(player.events.size(), 30U);
}

TEST_P(Quic, ACloseThatCannotDeliverInTimeSaysSo) {
  Server game{config("limits.close_timeout = '100ms'")};
  const Player player{config(), game.door.url(), over({.rate = 20'000})};
  player.log_in(game);
  fill_channel(game.players[0]);
  game.players[0].close();
  ASSERT_TRUE(play_until([&] { return !game.closes.empty(); }, game, player));
  EXPECT_EQ(game.closes[0].cause, Cause::close_timeout);
  EXPECT_EQ(player.end(game), (CloseReason{Cause::remote_close, "close_timeout"}));
}

TEST_P(Quic, ACongestedChannelBecomesWritable) {
  Server game{config()};
  const Player player{config(), game.door.url()};
  player.log_in(game);
  int refills = 0;
  game.endpoint.on_writable([&](const Connection& same) { ++refills, fill_channel(same); });
  fill_channel(game.players[0]);
  EXPECT_TRUE(play_until([&] { return refills >= 3; }, game, player));
}

TEST_P(Quic, AReceiverThatPausesLosesNothing) {
  Server game{config("limits = {on_receive_overflow = 'pause', receive_frames = 4, decoded_batches = 2}")};
  const Player player{config(), game.door.url()};
  player.log_in(game);
  game.players[0].hold_input();
  std::vector<std::string> sent;
  for (std::uint32_t number = 0; number < 40; ++number) {
    player.server.send(bytes_of(sent.emplace_back(noise(3000, number))));
    player.server.flush();
  }
  ASSERT_TRUE(play_until([&] { return player.server.backlog(0) == 0; }, game, player));
  player.server.close();
  game.players[0].resume_input();
  ASSERT_TRUE(play_until([&] { return !game.closes.empty(); }, game, player));
  EXPECT_TRUE(game.events == sent);
  EXPECT_EQ(game.closes[0].cause, Cause::remote_close);
}

TEST_P(Quic, AShutdownDeliversWhatWasSentAndThenSaysWhy) {
  Server game{config()};
  const Player player{config(), game.door.url(), over({.delay = 5ms})};
  player.log_in(game);
  const std::string last = noise(300'000, 3);
  game.players[0].send(bytes_of(last));
  EXPECT_TRUE(game.runtime.shutdown(1min).complete);
  EXPECT_EQ(player.end(), (CloseReason{Cause::remote_close, "shutdown"}));
  EXPECT_TRUE(player.events == std::vector{last});
}

TEST_P(Quic, AGroupAndAHookAndAMoveWorkAsElsewhere) {
  const Config zones = config("sites = {main = {}, east = {}}");
  Server game{zones};
  const Player player{config(), game.door.url()};
  player.log_in(game);
  game.endpoint.add_send_hook([](const Connection&, PacketEvent& event) {
    if (text_of(event.bytes()) == "secret") event.cancel();
  });
  const Group all = game.endpoint.make_group();
  all.add(game.players[0]);
  all.send(bytes_of("secret"));
  all.send(bytes_of("news"));
  Endpoint& east = game.runtime.endpoint("east");
  east.on_packet([](const Connection& from, Packet packet) { from.send(packet.bytes()); });
  ASSERT_TRUE(game.players[0].move_to(east));
  player.server.send(bytes_of("from the east"));
  ASSERT_TRUE(
      play_until([&] { return east.drain(), east.flush(), player.events.size() == 2; }, game, player));
  EXPECT_THAT(player.events, ElementsAre("news", "from the east"));
}

TEST_P(Quic, ASilentPeerShowsAndThenTimesOut) {
  std::atomic<bool> dark{false};
  Server game{config(), {.identity = identity(), .timeout = 3s}};
  const Relay relay{game.door.port(),
                    [&](std::string_view) { return dark ? Relay::Delays{} : Relay::Delays{{}}; }};
  const Player player{config(), "quic://127.0.0.1:" + std::to_string(relay.port())};
  player.log_in(game);
  dark = true;
  EXPECT_TRUE(play_until([&] { return game.players[0].info().since_heard > 1s; }, game));
  EXPECT_THAT(player.end(game), ended_as(Cause::transport_error, "timed out"));
}

TEST_P(Quic, ARedirectedClientFollowsWithItsTokenAndNothingIsLost) {
  const ScratchFolder folder;
  const std::string secret = folder.write("secret", std::string(40, 's'));
  Server old_game{config()};
  Server new_game{config(), {.identity = identity(), .token_key_file = secret, .audience = "new"}};
  const Player player{config(), old_game.door.url(), over({.loss = 0.05, .delay = 2ms})};
  player.log_in(old_game);

  const std::string farewell = noise(50'000, 4);
  old_game.players[0].send(bytes_of(farewell), {.channel = 3});
  ASSERT_TRUE(old_game.players[0].redirect(
      new_game.door.url(),
      TokenKey::load(secret).issue({.subject = "player-1", .audience = "new", .lifetime = 1h}) + "\r\n"));
  std::vector<std::string> sent;
  const auto talk = [&] {
    if (new_game.events.size() < 5)
      player.server.send(bytes_of(sent.emplace_back(std::to_string(sent.size()))));
    return !old_game.closes.empty() && old_game.events.size() + new_game.events.size() == sent.size() + 1 &&
           new_game.events.size() >= 5;
  };
  ASSERT_TRUE(play_until(talk, old_game, new_game, player));
  std::vector<std::string> heard = old_game.events;
  heard.insert(heard.end(), new_game.events.begin() + 1, new_game.events.end());
  EXPECT_EQ(heard, sent);
  EXPECT_THAT(old_game.closes, ElementsAre(ended_as(Cause::remote_close, "redirected")));
  EXPECT_EQ(new_game.players[0].claims().subject, "player-1");

  new_game.players[0].send(bytes_of("welcome"));
  ASSERT_TRUE(play_until([&] { return player.events.size() == 2; }, new_game, player));
  EXPECT_TRUE(player.events == (std::vector<std::string>{farewell, "welcome"}));
  EXPECT_TRUE(player.closes.empty());
}

TEST_P(Quic, ARedirectedClientEndsIfTheOldServerDoesNotTakeItsLastPackets) {
  Server old_game{config("limits.close_timeout = '2s'")};
  const Server new_game{config()};
  const Player player{config(), old_game.door.url(), over({.rate = 50'000})};
  player.log_in(old_game);
  fill_channel(player.server);
  ASSERT_TRUE(play_until([&] { return !old_game.events.empty(); }, old_game, player));
  const std::uint64_t sent = player.server.info().sent_bytes;
  ASSERT_TRUE(old_game.players[0].redirect(new_game.door.url()));
  // On a very busy machine, the old server gives up before the client has heard of the new one.
  EXPECT_THAT(player.end(old_game, new_game), testing::AnyOf(ended_as(Cause::transport_error, "last packets"),
                                                             ended_as(Cause::remote_close, "close_timeout")));
  EXPECT_GE(player.server.info().sent_bytes, sent);
}

TEST_P(Quic, AClientThatIsClosingFollowsNoRedirect) {
  Server old_game{config("limits.close_timeout = '1min'")};
  const Server new_game{config()};
  const Player player{config("limits.close_timeout = '1min'"), old_game.door.url(), over({.rate = 200'000})};
  player.log_in(old_game);
  for (std::uint32_t number = 0; number < 20; ++number) player.server.send(bytes_of(noise(10'000, number)));
  player.server.close();
  ASSERT_TRUE(play_until([&] { return old_game.events.size() >= 2; }, old_game, player));
  old_game.players[0].redirect(new_game.door.url());
  EXPECT_EQ(player.end(old_game, new_game).cause, Cause::local_close);
  ASSERT_TRUE(play_until([&] { return !old_game.closes.empty(); }, old_game, new_game));
  EXPECT_EQ(old_game.events.size(), 20U);
  EXPECT_TRUE(new_game.players.empty());
}

TEST_P(Quic, ARedirectToAServerWithAnotherKeyIsNotFollowed) {
  Server game{config()};
  const Server impostor{config(), {.identity = Identity::generate()}};
  const Player player{config(), game.door.url()};
  player.log_in(game);
  ASSERT_TRUE(game.players[0].redirect(impostor.door.url()));
  EXPECT_EQ(player.end(game, impostor).cause, Cause::wrong_server_key);
  EXPECT_TRUE(impostor.events.empty());
}

}  // namespace
}  // namespace tickferry::test::quic
