// A connection from its first packet to its close.
#include "tickferry/detail/utf8.hpp"
#include "webrtc/rig.hpp"

namespace tickferry::test::webrtc {
namespace {

constexpr SendOptions unreliable{.reliability = Reliability::unreliable};
constexpr SendOptions sequenced{.reliability = Reliability::unreliable_sequenced};

using WebRtc = listening::WithLoopsOrNone;
INSTANTIATE_TEST_SUITE_P(Async, WebRtc, testing::Bool());

TEST_P(WebRtc, EchoesFromOneByteTo256KiBInBothRoles) {
  Server game{config()};
  game.echoes = true;
  const std::vector<std::string> sent{"x", noise(1132), noise(1133), noise(70'000), noise(256 << 10)};
  for (const auto& [offered, answered] :
       {std::pair{"actpass", "active"}, {"passive", "active"}, {"active", "passive"}}) {
    Caller caller = game.join({.setup = offered});
    EXPECT_EQ(value_in(caller.answer.body, "a=setup:"), answered);
    for (const std::string& packet : sent) caller.say(packet);
    ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == sent.size(); }, caller));
    EXPECT_TRUE(caller.received["reliable"] == sent);
  }
}

TEST_P(WebRtc, OneListenerTakesIpv4AndIpv6) {
  Server game{config(), raw(), "webrtc://[::]:0"};
  const Caller four = game.join();
  const Caller six = game.join({.host = "::1"});
  const auto port_of = [](const Caller& caller) {
    return std::to_string(detail::platform::local_port(caller.socket->get()));
  };
  EXPECT_EQ(game.players[0].info().address, "127.0.0.1:" + port_of(four));
  EXPECT_EQ(game.players[1].info().address, "[::1]:" + port_of(six));
}

TEST_P(WebRtc, UnreliablePacketsTakeTheirChannelIfThePeerHasOne) {
  Server game{config()};
  Caller both = game.join();
  Caller one = game.join({.labels = {"reliable"}});
  both.send("unreliable", bytes_of("input"), Delivery::unordered_once);
  for (const Connection& player : game.players)
    player.send(bytes_of("a"), unreliable), player.send(bytes_of("b"), sequenced);
  ASSERT_TRUE(game.until(
      [&] {
        return both.received["unreliable"].size() == 2 && one.received["reliable"].size() == 2 &&
               !game.events.empty();
      },
      both, one));
  EXPECT_THAT(both.received["unreliable"], ElementsAre("a", "b"));
  EXPECT_THAT(one.received["reliable"], ElementsAre("a", "b"));
  EXPECT_THAT(game.events, ElementsAre("input"));
}

TEST_P(WebRtc, ATicksSmallPacketsShareADatagram) {
  Server game{config()};
  Caller caller = game.join();
  const std::size_t before = caller.datagrams;
  for (int count = 0; count < 30; ++count) game.players[0].send(bytes_of("a small packet"));
  ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == 30; }, caller));
  EXPECT_LT(caller.datagrams - before, 10U);
}

TEST_P(WebRtc, TheNativeFormatNeedsNoKeyAndCarriesChannelsAndLargePackets) {
  Config keyed = config("codec.format = 'native'");
  keyed.handshake.server_key = Identity::generate().public_key().to_string();  // which is not for browsers
  Server game{keyed, {.timeout = 1min}};
  game.echoes = true;
  Caller caller = game.join();
  EXPECT_THAT(caller.answer.body, HasSubstr("a=tickferry-format:native\r\n"));
  const std::string packet = noise(600'000);
  const std::string frame = "\x01\xff\xc0\xcf\x24" + packet;
  for (std::size_t at = 0; at < frame.size(); at += 200'000)
    caller.say((at + 200'000 < frame.size() ? '\x82' : '\x02') + frame.substr(at, 200'000));
  const auto& pieces = caller.received["reliable"];
  ASSERT_TRUE(game.until([&] { return !pieces.empty() && pieces.back()[0] == '\x02'; }, caller));
  std::string joined;
  for (const std::string& piece : pieces) joined += piece.substr(1);
  EXPECT_TRUE(joined == frame);
  EXPECT_THAT(game.channels, ElementsAre(2));
}

TEST_P(WebRtc, ALargeSnapshotLeavesWithoutWaitingForAnAcknowledgement) {
  Server game{config("limits.unreliable_lifetime = '1 min'")};
  Caller caller = game.join();
  caller.options.mute = true;
  for (int count = 0; count < 9; ++count) game.players[0].send(bytes_of(noise(1000)), unreliable);
  ASSERT_TRUE(game.until([&] { return game.players[0].info().sent_bytes > 9000; }));
  caller.tick();
  EXPECT_EQ(caller.received["unreliable"].size(), 9U);
}

TEST_P(WebRtc, ANativeUnreliableBatchIsCutToFitADatagram) {
  Server game{config(), {.timeout = 1min}};
  Caller caller = game.join();
  for (std::uint32_t seed = 1; seed <= 24; ++seed) game.players[0].send(bytes_of(noise(99, seed)), sequenced);
  const auto& messages = caller.received["unreliable"];
  ASSERT_TRUE(game.until([&] { return messages.size() == 3; }, caller));
  EXPECT_THAT(messages, ElementsAre(testing::SizeIs(1007), testing::SizeIs(1007), testing::SizeIs(407)));
  EXPECT_EQ(messages[2].substr(0, 7), std::string("\x40\0\0\0\3\1\xff", 7));
}

TEST_P(WebRtc, InfoHasTheLinksFigures) {
  Server game{config()};
  Caller caller = game.join({.loss = 0.1});
  const Connection player = game.players[0];
  for (std::uint32_t seed = 1; seed <= 200; ++seed) player.send(bytes_of(noise(1000, seed)));
  ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == 200 && player.info().rtt > 0s; },
                         caller));
  const ConnectionInfo info = player.info();
  EXPECT_GT(info.loss, 0.01);
  EXPECT_LT(info.loss, 0.6);
  EXPECT_GT(info.send_rate, 0U);
  EXPECT_GT(info.sent_bytes, 200'000U);
  ASSERT_TRUE(game.until([&] { return player.info().since_heard > 200ms; }));
  caller.say("here");
  EXPECT_TRUE(game.until([&] { return player.info().since_heard < 200ms; }, caller));
}

TEST_P(WebRtc, APeerThatStopsAcknowledgingCongestsAndThenRecovers) {
  Server game{config("limits.unreliable_lifetime = '1 ms'")};
  Caller caller = game.join();
  const Connection player = game.players[0];
  bool writable = false;
  game.endpoint.on_writable([&](const Connection&) { writable = true; });
  std::vector<std::string> sent;
  ASSERT_TRUE(game.until([&] {
    sent.push_back(noise(30'000, static_cast<std::uint32_t>(sent.size() + 1)));
    return player.send(bytes_of(sent.back())) == SendResult::congested;
  }));
  ASSERT_TRUE(game.until(
      [&] { return player.send(bytes_of(noise(1000)), unreliable), player.info().stale_packets != 0; }));
  EXPECT_FALSE(writable);
  ASSERT_TRUE(
      game.until([&] { return writable && caller.received["reliable"].size() == sent.size(); }, caller));
  EXPECT_TRUE(caller.received["reliable"] == sent);
}

TEST_P(WebRtc, APausedPeerIsHeldBackAndLosesNothing) {
  Server game{
      config("limits = {on_receive_overflow = 'pause', receive_bytes = '64 KiB', decoded_bytes = '16 KiB'}")};
  Caller caller = game.join();
  game.players[0].hold_input();
  std::vector<std::string> sent;
  for (std::uint32_t seed = 1; seed <= 200; ++seed) caller.say(sent.emplace_back(noise(10'000, seed)));
  ASSERT_TRUE(
      game.until([&] { return caller.association->output.loss() > 0; }, caller));  // it probes the window
  EXPECT_GT(caller.association->in_flight.reliable_bytes, 1'000'000U);
  game.players[0].resume_input();
  ASSERT_TRUE(game.until([&] { return game.events.size() == sent.size() || !game.closes.empty(); }, caller));
  EXPECT_TRUE(game.events == sent);
}

TEST_P(WebRtc, ACloseDeliversAllAndThenSaysWhy) {
  Server game{config("limits.close_timeout = '1 min'")};
  Caller caller = game.join();
  caller.options.loss = 0.05;
  for (int count = 0; count < 10; ++count) game.players[0].send(bytes_of(noise(20'000)));
  game.players[0].close({.detail = "thanks", .code = 7});
  ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == 10; }, caller));
  caller.options.loss = 0;
  EXPECT_EQ(game.farewell_to(caller), farewell(7, "thanks"));
  EXPECT_EQ(game.first_close(), (CloseReason{Cause::local_close, "thanks", 7}));
}

TEST_P(WebRtc, APeersCloseComesAfterItsPacketsAndIsAnswered) {
  Server game{config()};
  Caller caller = game.join();
  caller.say("last");
  caller.send("farewell", bytes_of(farewell(3, "bye\n")));
  caller.close("reliable");
  EXPECT_EQ(game.first_close(caller), (CloseReason{Cause::remote_close, detail::printable("bye\n"), 3}));
  EXPECT_THAT(game.events, ElementsAre("last"));
  EXPECT_EQ(game.farewell_to(caller), "none");
  EXPECT_THAT(caller.closed, Contains("reliable"));
}

TEST_P(WebRtc, AClosedPageIsARemoteClose) {
  Server game{config()};
  Caller caller = game.join();
  caller.dtls->close();
  caller.send_datagram(caller.dtls->output.bytes.view());
  EXPECT_EQ(game.first_close(), CloseReason{Cause::remote_close});
}

TEST_P(WebRtc, AfterAFaultThePeerGetsOnlyItsCause) {
  Server game{config("limits = {packet_rate = 10, rate_burst = '1s'}")};
  Caller caller = game.join();
  for (int count = 0; count < 500; ++count) caller.say("spam");
  EXPECT_EQ(game.farewell_to(caller), farewell(0, "rate_limited"));
}

TEST_P(WebRtc, AKickPassesABacklog) {
  Server game{config()};
  Caller caller = game.join();
  for (int count = 0; count < 1000; ++count) game.players[0].send(bytes_of(noise(5000)));
  game.tick();
  game.players[0].close({.detail = "kicked", .code = 1, .discard_backlog = true});
  EXPECT_EQ(game.farewell_to(caller), farewell(1, "kicked"));
  EXPECT_LT(caller.received["reliable"].size(), 1000U);
}

TEST_P(WebRtc, APacketThatThePeerCannotTakeEndsItsConnectionWithTheLimit) {
  Server game{config()};
  Caller caller = game.join({.attributes = ""});
  game.players[0].send(bytes_of(noise(65'537)));
  const CloseReason reason = game.first_close(caller);
  EXPECT_EQ(reason.cause, Cause::too_large);
  EXPECT_THAT(reason.detail, HasSubstr("max-message-size = 65536"));
}

TEST_P(WebRtc, AMessageAboveWhatWasOfferedIsAFault) {
  for (const std::size_t size : {std::size_t{(256 << 10) + 1}, std::size_t{2} << 20U}) {
    Server game{config()};
    Caller caller = game.join();
    caller.say(noise(size));
    EXPECT_EQ(game.first_close(caller).cause, Cause::too_large) << size;
  }
}

TEST_P(WebRtc, AnIdlePeerStaysAndASilentOneIsDropped) {
  Server game{config(), {.format = Format::raw, .timeout = 3s}};
  Caller caller = game.join();
  const std::size_t before = caller.datagrams;
  ASSERT_TRUE(
      game.until([&] { return caller.datagrams > before + 12; }, caller));  // pings, for over a timeout
  EXPECT_TRUE(game.closes.empty());
  const CloseReason reason = game.first_close();
  EXPECT_EQ(reason.cause, Cause::transport_error);
  EXPECT_THAT(reason.detail, HasSubstr("silent"));
}

TEST_P(WebRtc, APeerGoesOnFromANewAddress) {
  Server game{config()};
  game.echoes = true;
  Caller caller = game.join();
  for (std::size_t count = 1; count <= 10; ++count) {
    caller.move();
    caller.say("moved");
    ASSERT_TRUE(game.until([&] { return caller.received["reliable"].size() == count; }, caller));
  }
}

TEST_P(WebRtc, AShutdownWaitsForWhatWasSentAndReportsWhatWasLost) {
  Server game{config()};
  Caller reader = game.join();
  const Caller deaf = game.join();
  for (const Connection& player : game.players) player.send(bytes_of(noise(50'000)));
  std::thread reads{[&] { EXPECT_TRUE(eventually([&] { return reader.tick(), reader.is_over(); })); }};
  const std::size_t unsent = game.runtime.shutdown(3s).unsent_bytes;
  reads.join();
  EXPECT_THAT(unsent, AllOf(testing::Ge(50'000U), testing::Le(50'003U)));  // a byte answers each channel
  EXPECT_EQ(reader.received["reliable"].size(), 1U);
  EXPECT_THAT(reader.received["farewell"], ElementsAre(farewell(0, "shutdown")));
}

TEST_P(WebRtc, NetherNetCutsAtThePeersLimitAndSendsAllReliably) {
  Server game{config("codec = {format = 'nethernet', piece_size = 0}"),
              {.timeout = 1min, .offline = true},
              "nethernet://127.0.0.1:0"};
  Caller caller = game.join({.labels = {"ReliableDataChannel", "UnreliableDataChannel"},
                             .path = "/v1/join/7",
                             .attributes = "a=max-message-size:10001\r\n"});
  EXPECT_LT(caller.answer.body.find("a=identity:"), caller.answer.body.find("m=application"));
  caller.send("ReliableDataChannel", bytes_of({"\x01\x04sp", 4}));
  caller.send("UnreliableDataChannel", bytes_of({"\x00\x04lost", 6}));
  caller.send("ReliableDataChannel", bytes_of({"\x00it", 3}));
  caller.send("UnreliableDataChannel", bytes_of({"\x00\x04kept", 6}));
  game.players[0].send(bytes_of(noise(24'997)), unreliable);
  const auto& pieces = caller.received["ReliableDataChannel"];
  ASSERT_TRUE(game.until([&] { return pieces.size() == 3 && game.events.size() >= 2; }, caller));
  EXPECT_THAT(game.events, Contains("spit"));
  EXPECT_THAT(pieces, ElementsAre(testing::SizeIs(10'001), testing::SizeIs(10'001), testing::SizeIs(5'001)));
}

}  // namespace
}  // namespace tickferry::test::webrtc
