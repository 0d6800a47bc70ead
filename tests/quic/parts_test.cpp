// The plain classes around QUIC: Receiver, Sender, SendStream and BadLink.
#include "quic/parts.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "net/quic/bad_link.hpp"
#include "quic/rig.hpp"

namespace tickferry::test::quic {
namespace {

using testing::IsEmpty;
using testing::Pair;

constexpr TimePoint at_first{1h};

q::Receiver receiver_of(Side side = Side::server, std::size_t largest = 100'000) {
  return {side, {largest, "the test's limit"}};
}

auto faults_with(Cause cause, const std::string& words) {
  return testing::Throws<Fault>(testing::AllOf(testing::Property(&Fault::cause, cause),
                                               testing::Property(&Fault::what, HasSubstr(words))));
}

detail::ActorTransport::Sending lossy(std::uint8_t channel, detail::ReceiptNumber receipt = 0) {
  return {channel, Reliability::unreliable, 1, receipt, 100ms};
}

std::vector<std::pair<detail::ReceiptNumber, bool>> take_verdicts(q::Sender& sender) {
  std::vector<std::pair<detail::ReceiptNumber, bool>> verdicts;
  for (const auto& [number, arrived] : std::exchange(sender.verdicts, {}))
    verdicts.emplace_back(number, arrived);
  return verdicts;
}

TEST(QuicReceiver, StreamsGiveTheSameFramesHoweverTheyAreCutAndMixed) {
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    std::mt19937 random{seed};
    q::Sender sender;
    std::map<int, std::vector<std::string>> sent;
    for (const std::size_t size : {1U, 63U, 64U, 2U, 16383U, 16384U, 1U, 300U}) {
      const auto channel = static_cast<std::uint8_t>(random() % 3 * 15);
      sender.add(bytes_of(sent[channel].emplace_back(noise(size, seed))), {channel}, at_first);
    }
    sender.add_message(q::Message::token, bytes_of(std::string(70, 't')));
    std::vector<std::string> streams;
    for (const auto& [lane, bytes] : take_streams(sender)) streams.push_back(bytes);

    q::Receiver receiver = receiver_of();
    while (!std::all_of(streams.begin(), streams.end(), [](const auto& rest) { return rest.empty(); })) {
      const std::size_t stream = random() % streams.size();
      const std::string part = streams[stream].substr(0, random() % (std::size_t{4} << (seed % 14)));
      streams[stream].erase(0, part.size());
      receiver.take_stream(stream, bytes_of(part));
    }
    for (std::size_t stream = 0; stream < streams.size(); ++stream) receiver.end_stream(stream);
    std::map<int, std::vector<std::string>> received;
    for (const auto& [channel, frame] : take_frames(receiver)) received[channel].push_back(frame);
    ASSERT_TRUE(received == sent) << seed;
    ASSERT_EQ(receiver.token, std::string(70, 't'));
    ASSERT_EQ(receiver.size(), 0U);
  }
}

TEST(QuicReceiver, EachFaultOfAStreamIsNamedWholeOrByteByByte) {
  struct Case {
    const char* bytes;
    Cause cause;
    const char* words;
    Side side = Side::server;
  };
  for (const Case& each : {Case{"21", Cause::bad_header, "no channel"},
                           {"00 00", Cause::empty_packet, "no bytes"},
                           {"00 800186a1", Cause::too_large, "the test's limit"},
                           {"00 ffffffffffffffff", Cause::too_large, "the test's limit"},
                           {"20 80004001", Cause::too_large, "control message"},
                           {"20 0100 0100", Cause::bad_header, "second token"},
                           {"20 02 0140", Cause::bad_header, "inside a number"},
                           {"20 01 02", Cause::bad_header, "inside a number", Side::client},
                           {"20 03 020261", Cause::bad_header, "inside its URL", Side::client},
                           {"00 40", Cause::truncated_batch, "inside a frame"},
                           {"00 02", Cause::truncated_batch, "inside a frame"},
                           {"00 02 61", Cause::truncated_batch, "inside a frame"}}) {
    const std::string bytes = unhex(each.bytes);
    for (const std::size_t step : {std::size_t{1}, bytes.size()}) {
      const auto feed = [&] {
        q::Receiver receiver = receiver_of(each.side);
        for (std::size_t at = 0; at < bytes.size(); at += step)
          receiver.take_stream(0, bytes_of(bytes).subspan(at, step));
        receiver.end_stream(0);
      };
      EXPECT_THAT(feed, faults_with(each.cause, each.words)) << each.bytes;
    }
  }
  q::Receiver receiver = receiver_of();
  receiver.take_stream(0, Bytes{5});
  EXPECT_THAT([&] { receiver.take_stream(1, Bytes{5}); }, faults_with(Cause::bad_header, "second stream"));
  EXPECT_THAT([&] { receiver.take_stream(33, Bytes{6}); }, faults_with(Cause::bad_header, "more streams"));
}

TEST(QuicReceiver, EachFaultOfADatagramIsNamed) {
  struct Case {
    std::vector<std::string> datagrams;
    Cause cause;
    const char* words;
  };
  const std::string full(128, '6');
  for (const Case& each :
       {Case{{""}, Cause::bad_header, "no bytes"},
        {{"03"}, Cause::empty_packet, "no bytes"},
        {{"43 01"}, Cause::empty_packet, "no bytes"},
        {{"23"}, Cause::bad_header, "inside a number"},
        {{"80 01 00"}, Cause::bad_header, "inside a number"},
        {{"80 01 02 02 61"}, Cause::bad_counter, "belong together"},
        {{"80 01 00 00 61"}, Cause::bad_counter, "belong together"},
        {{"80 01 01 02 61", "80 01 02 03 61"}, Cause::bad_counter, "belong together"},
        {{"80 01 01 02 61", "81 01 00 02" + full}, Cause::bad_counter, "belong together"},
        {{"80 01 01 02"}, Cause::empty_piece, "too short"},
        {{"80 01 00 02" + full.substr(2)}, Cause::empty_piece, "too short"},
        {{"80 01 00 03" + full, "80 01 01 03" + full}, Cause::too_large, "test's limit"}}) {
    const auto feed = [&] {
      q::Receiver receiver = receiver_of(Side::server, 127);
      for (const std::string& datagram : each.datagrams) receiver.take_datagram(bytes_of(unhex(datagram)));
    };
    EXPECT_THAT(feed, faults_with(each.cause, each.words)) << each.datagrams.back();
  }
}

TEST(QuicReceiver, AMessageOfAnUnknownKindOrForTheOtherSideIsPassedOver) {
  q::Receiver server = receiver_of(Side::server);
  server.take_stream(0, bytes_of(unhex("20 02 7f00 01 02 04 01074040")));
  EXPECT_FALSE(server.redirect);
  EXPECT_THAT(server.receipts, ElementsAre(7, 64));
  q::Receiver client = receiver_of(Side::client);
  client.take_stream(0, bytes_of(unhex("20 02 0061")));
  EXPECT_FALSE(client.token);
}

TEST(QuicReceiver, AServerRedirectsOnlyOnce) {
  q::Receiver client = receiver_of(Side::client);
  client.take_stream(0, bytes_of(unhex("20 03 020161")));
  ASSERT_TRUE(std::exchange(client.redirect, {}));
  EXPECT_THAT([&] { client.take_stream(0, bytes_of(unhex("03 020162"))); },
              faults_with(Cause::bad_header, "second redirect"));
  EXPECT_FALSE(client.redirect);
}

TEST(QuicReceiver, ASequencedFrameIsDroppedOnlyBehindANewerOneOfItsChannel) {
  q::Receiver receiver = receiver_of();
  for (const char* datagram : {"21 05 61", "21 04 62", "21 05 63", "22 01 64", "41 02 65", "21 06 66"})
    receiver.take_datagram(bytes_of(unhex(datagram)));
  EXPECT_EQ(take_frames(receiver), (Frames{{1, "a"}, {2, "d"}, {1, "e"}, {1, "f"}}));
}

TEST(QuicReceiver, MemoryFollowsWhatHasComeAndDatagramsCannotPileUp) {
  q::Receiver receiver = receiver_of();
  receiver.take_stream(0, bytes_of(unhex("00 800186a0 6162")));
  EXPECT_EQ(receiver.size(), 2U);
  for (std::uint8_t number = 1; number < 60; ++number) receiver.take_datagram(Bytes{0x80, number, 62, 63, 1});
  EXPECT_EQ(receiver.size(), 2U + 8U);
  for (int count = 0; count < 3000; ++count) receiver.take_datagram(Bytes(1000, 0));
  EXPECT_GT(receiver.size(), 1'000'000U);
  EXPECT_LT(receiver.size(), 1'100'000U);
}

TEST(QuicSender, PiecesFitTheRoomAndJoinInAnyOrder) {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run
  for (const std::size_t room : {253U, 1200U}) {
    for (const std::size_t size : {room - 9, room - 8, 2 * (room - 25), (2 * (room - 25)) + 1, 70 * room}) {
      q::Sender sender;
      sender.begin(room, at_first);
      const std::string frame = noise(size, 1);
      sender.add(bytes_of(frame), lossy(2, 9), at_first);
      std::vector<std::string> pieces = take_datagrams(sender);
      EXPECT_EQ(pieces.size() == 1, size == room - 9);
      std::shuffle(pieces.begin(), pieces.end(), random);
      q::Receiver receiver = receiver_of();
      for (const std::string& piece : pieces) {
        ASSERT_LE(piece.size(), room);
        ASSERT_THAT(receiver.inbound.frames, IsEmpty());
        receiver.take_datagram(bytes_of(piece));
      }
      sender.note_receipt(receiver.inbound.frames.at(0).receipt.value_or(0));
      EXPECT_THAT(take_verdicts(sender), ElementsAre(Pair(9, true)));
      EXPECT_TRUE(take_frames(receiver) == (Frames{{2, frame}}));
      EXPECT_TRUE(sender.is_done());
    }
  }
}

TEST(QuicSender, AHigherPriorityGoesFirstAndEqualOnesTakeTurns) {
  q::Sender sender;
  sender.begin(1200, at_first);
  sender.set_priority(3, 1);
  sender.set_priority(0, -1);
  for (const std::uint8_t channel : Bytes{0, 0, 1, 1, 2, 2, 3, 3}) {
    sender.add(bytes_of("u"), lossy(channel), at_first);
    sender.add(Bytes(2000), {channel}, at_first);
  }
  sender.add_message(q::Message::token, {});
  std::vector<int> order;
  for (const std::string& datagram : take_datagrams(sender)) order.push_back(datagram[0]);
  EXPECT_THAT(order, ElementsAre(3, 3, 1, 2, 1, 2, 0, 0));
  order.clear();
  while (q::Sender::Lane* const lane = sender.next_stream()) {
    order.push_back(lane->number);
    sender.note_stream_sent(*lane, lane->stream.next().size());
  }
  EXPECT_THAT(order, ElementsAre(q::control_lane, 3, 3, 1, 2, 1, 2, 0, 0));
}

TEST(QuicSender, ABlockedStreamLetsOthersPassUntilItIsTidied) {
  q::Sender sender;
  sender.add(bytes_of("a"), {0}, at_first);
  sender.add(bytes_of("b"), {1}, at_first);
  sender.lanes().front().blocked = true;
  EXPECT_THAT(take_streams(sender), ElementsAre(testing::Key(1)));
  sender.tidy(at_first);
  EXPECT_THAT(take_streams(sender), ElementsAre(testing::Key(0)));
}

TEST(QuicSender, AFrameGoesStaleOnlyAfterTheHandshakeAndNotOnceItHasBegunToLeave) {
  q::Sender sender;
  sender.add(bytes_of("waits"), lossy(0, 1), at_first);
  sender.tidy(at_first + 1s);
  EXPECT_EQ(sender.deadline(), detail::never);
  sender.begin(1200, at_first + 1s);
  sender.tidy(at_first + 1100ms);
  EXPECT_EQ(sender.unsent(), 5U);
  sender.tidy(sender.deadline());
  EXPECT_EQ(sender.stale_packets, 1U);
  EXPECT_THAT(take_verdicts(sender), ElementsAre(Pair(1, false)));
  EXPECT_EQ(sender.backlog(), 0U);

  sender.add(Bytes(3000), lossy(0), at_first + 2s);
  ASSERT_TRUE(sender.next_datagram());
  sender.note_datagram_sent(detail::never);
  sender.tidy(at_first + 1h);
  EXPECT_EQ(take_datagrams(sender).size(), 2U);
}

TEST(QuicSender, EachTrackedFrameHasOneVerdict) {
  q::Sender sender;
  sender.begin(1200, at_first);
  for (const detail::ReceiptNumber receipt : {11U, 12U, 13U})
    sender.add(bytes_of("u"), lossy(0, receipt), at_first);
  take_datagrams(sender, at_first + 1s);
  sender.note_receipt(2);
  sender.note_lost(2);
  sender.note_lost(1);
  sender.note_receipt(1);
  sender.note_receipt(4);  // never sent
  EXPECT_EQ(sender.deadline(), at_first + 1s);
  sender.tidy(at_first + 1s);
  EXPECT_THAT(take_verdicts(sender), ElementsAre(Pair(12, true), Pair(11, false), Pair(13, false)));

  sender.add(bytes_of("on its way"), lossy(0, 14), at_first + 1s);
  take_datagrams(sender);
  sender.add(bytes_of("waiting"), lossy(0, 15), at_first + 1s);
  sender.add(bytes_of("reliable"), {.channel = 1, .receipt = 16}, at_first + 1s);
  sender.give_up();
  EXPECT_THAT(take_verdicts(sender), ElementsAre(Pair(14, false), Pair(15, false), Pair(16, false)));
}

TEST(QuicSender, APeerThatTakesNoDatagramsGetsThemInItsStreams) {
  q::Sender sender;
  sender.add(bytes_of("a"), lossy(1, 7), at_first);
  sender.begin(0, at_first);
  sender.add(bytes_of("b"), lossy(1), at_first);
  EXPECT_FALSE(sender.next_datagram());
  EXPECT_THAT(take_verdicts(sender), IsEmpty());
  EXPECT_THAT(take_streams(sender), ElementsAre(Pair(1, unhex("01 0161 0162"))));
  EXPECT_THAT(take_verdicts(sender), ElementsAre(Pair(7, true)));
}

TEST(QuicSender, TheLastMessageWaitsUntilAllFramesHaveArrived) {
  q::Sender sender;
  sender.add(bytes_of("a"), {1}, at_first);
  sender.add_last_message(q::Message::redirect, bytes_of("b"));
  sender.tidy(at_first);
  EXPECT_THAT(take_streams(sender), ElementsAre(testing::Key(1)));
  EXPECT_FALSE(sender.is_done());
  sender.tidy(at_first);
  EXPECT_THAT(take_streams(sender), ElementsAre(Pair(q::control_lane, unhex("20 02 0262"))));
  EXPECT_TRUE(sender.is_done());
}

TEST(QuicSender, ReceiptsFitTheirMessagesAndDoNotPileUp) {
  q::Sender sender;
  std::vector<std::uint64_t> numbers(50'000);
  std::iota(numbers.begin(), numbers.end(), std::uint64_t{1} << 40U);
  sender.add_receipts(numbers);
  EXPECT_LT(sender.unsent(), 6 * q::largest_message);
  q::Receiver receiver = receiver_of();
  receiver.take_stream(0, bytes_of(take_streams(sender).at(q::control_lane)));
  ASSERT_GT(receiver.receipts.size(), 8000U);
  EXPECT_TRUE(std::equal(receiver.receipts.begin(), receiver.receipts.end(), numbers.begin()));
}

TEST(QuicSendStream, BytesLeaveInOrderAndStayInTheirPlaceUntilAcknowledged) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random{seed};
    q::SendStream stream;
    std::string all;
    std::size_t sent = 0;
    std::map<std::size_t, ByteView> on_the_way;  // by where each begins
    for (std::uint32_t step = 0; step < 400; ++step) {
      if (const auto choice = random() % 4; choice == 0) {
        const std::string body = noise(random() % (step % 5 == 0 ? 3000 : 300), step);
        stream.append(bytes_of("h"), bytes_of(body));
        all += "h" + body;
      } else if (choice == 1 && !on_the_way.empty()) {
        const auto oldest = on_the_way.extract(on_the_way.begin());
        ASSERT_EQ(text_of(oldest.mapped()), all.substr(oldest.key(), oldest.mapped().size()));
        stream.note_acknowledged(oldest.mapped().size());
        ASSERT_EQ(stream.acknowledged(), oldest.key() + oldest.mapped().size());
      } else if (stream.unsent() != 0) {
        const ByteView part =
            stream.next().first(std::min<std::size_t>(stream.next().size(), 1 + (random() % 1200)));
        on_the_way[sent] = part;
        sent += part.size();
        stream.note_sent(part.size());
      }
      ASSERT_EQ(stream.unsent(), all.size() - sent);
    }
  }
}

/// A thousand datagrams of 1,000 bytes enter, one in each millisecond. These leave, each with its delay.
std::vector<std::pair<int, Duration>> pass_through(const LinkSimulation& how, std::uint32_t way = 0) {
  q::BadLink<int> link{how, way};
  for (int number = 0; number < 1000; ++number) link.enter(number, 1000, at_first + (number * 1ms));
  std::vector<std::pair<int, Duration>> left;
  for (TimePoint due = link.due(); due != detail::never; due = link.due()) {
    const int number = link.leave();
    left.emplace_back(number, due - at_first - (number * 1ms));
  }
  return left;
}

TEST(QuicBadLink, ItsSeedAndItsWayDecideWhatIsLost) {
  const auto left = pass_through({.loss = 0.2});
  EXPECT_NEAR(static_cast<double>(left.size()), 800, 50);
  EXPECT_EQ(left, pass_through({.loss = 0.2}));
  EXPECT_NE(left, pass_through({.loss = 0.2, .seed = 2}));
  EXPECT_NE(left, pass_through({.loss = 0.2}, 1));
  EXPECT_THAT(pass_through({.loss = 1}), IsEmpty());
}

TEST(QuicBadLink, JitterStaysInItsBoundsAndReordersOnlyOnRequest) {
  for (const bool reorder : {false, true}) {
    const auto left = pass_through({.delay = 20ms, .jitter = 10ms, .reorder = reorder});
    ASSERT_EQ(left.size(), 1000U);
    EXPECT_THAT(left, testing::Each(Pair(testing::_, testing::AllOf(testing::Ge(20ms), testing::Le(30ms)))));
    EXPECT_NE(std::is_sorted(left.begin(), left.end()), reorder);
  }
}

TEST(QuicBadLink, ARateDelaysByItsQueueAndAPolicerDoesNot) {
  const auto queued = pass_through({.rate = 250'000, .queue = 10'000});
  EXPECT_NEAR(static_cast<double>(queued.size()), 260, 2);
  EXPECT_THAT(queued.back().second, testing::AllOf(testing::Gt(35ms), testing::Le(40ms)));
  const auto policed = pass_through({.rate = 250'000, .queue = 10'000, .policer = true});
  EXPECT_EQ(policed.size(), queued.size());
  EXPECT_THAT(policed, testing::Each(Pair(testing::_, 0ms)));
  EXPECT_NEAR(static_cast<double>(pass_through({.rate = 250'000, .queue = 0}).size()), 250, 1);
}

}  // namespace
}  // namespace tickferry::test::quic
