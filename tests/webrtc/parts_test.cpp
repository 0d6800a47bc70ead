// The parsers and the guard, with no socket.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "net/webrtc/channels.hpp"
#include "net/webrtc/sdp.hpp"
#include "net/webrtc/stun.hpp"
#include "support/paths.hpp"
#include "support/system.hpp"
#include "support/vectors.hpp"
#include "webrtc/associations.hpp"

namespace tickferry::test::webrtc {
namespace {

using namespace std::chrono_literals;
using namespace detail::webrtc;
using detail::platform::SocketAddress;
using detail::sctp::Guard;
using testing::ElementsAre;
using testing::HasSubstr;

auto faults_with(const std::string& words) { return testing::ThrowsMessage<Fault>(HasSubstr(words)); }

// The sample request of RFC 5769, section 2.1.
const Bytes sample_check = from_hex(
    "000100582112a442b7e7a701bc34d686fa87dfae802200105354554e207465737420636c69656e74002400046e0001ff"
    "80290008932ff9b151263b36000600096576746a3a68367659202020000800149aeaa70cbfd8cb56781ef2b5b2d3f249"
    "c1b571a280280004e57a3bcf");
constexpr const char* sample_password = "VOkJxbRl1RmTxUk/WvJxBt";

TEST(Stun, ReadsTheSampleOfItsRfcAndNoChangeOfIt) {
  const Check check = Check::parse(sample_check).value_or(Check{});
  ASSERT_EQ(check.own_name, "evtj");
  EXPECT_EQ(check.peer_name, "h6vY");
  EXPECT_TRUE(check.is_signed_with(sample_password));
  EXPECT_FALSE(check.is_signed_with("another"));
  for (std::size_t at = 0; at < sample_check.size() - 8; ++at) {
    Bytes changed = sample_check;
    changed[at] ^= 1U;
    const auto parsed = Check::parse(changed);
    EXPECT_FALSE(parsed && parsed->is_signed_with(sample_password)) << at;
    EXPECT_FALSE(Check::parse(ByteView{sample_check}.first(at)));
  }
}

// The addresses are those of the RFC's sample responses.
TEST(Stun, AnAnswerHasTheCallersAddressAndIsNoLongerThanTheCheck) {
  const Check check = Check::parse(sample_check).value_or(Check{});
  for (const auto& [host, attribute] :
       {std::pair{"192.0.2.1", "002000080001a147e112a643"},
        {"::ffff:192.0.2.1", "002000080001a147e112a643"},
        {"2001:db8:1234:5678:11:2233:4455:6677", "002000140002a1470113a9faa5d3f179bc25f4b5bed2b9d9"}}) {
    const Bytes answer = check.answer(SocketAddress::parse(host, 32853), sample_password);
    EXPECT_TRUE(text_of(answer).substr(20).starts_with(text_of(from_hex(attribute)))) << host;
    EXPECT_LE(answer.size(), sample_check.size());
  }
}

std::string replaced(std::string text, const std::string& old, const std::string& by) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += by.size())
    text.replace(at, old.size(), by);
  return text;
}

TEST(Sdp, AnOfferMayBeWrittenInSeveralWays) {
  const std::string usual = offer_text(some_digest, "active", "a=max-message-size:1073741823\r\n");
  for (const std::string& text :
       {usual, replaced(usual, "\r\n", "\n"), "\n" + usual + "\r\n", replaced(usual, "sha-256", "SHA-256"),
        replaced(usual, "0A:0B", "0a:0b"),
        replaced(replaced(usual, "UDP/DTLS/SCTP webrtc-datachannel", "DTLS/SCTP 5000"), "sctp-port:5000",
                 "sctpmap:5000 webrtc-datachannel 65535")}) {
    const Offer offer = Offer::parse(text);
    EXPECT_THAT(offer, testing::FieldsAre("peer", testing::SizeIs(1), Side::server, "0", true, 5000,
                                          256U << 10U, ""));
  }
  EXPECT_EQ(Offer::parse(offer_text()).max_message, 65536U);
}

TEST(Sdp, EachFlawOfAnOfferIsNamed) {
  const std::string usual = offer_text();
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {usual + "m=audio 9 UDP/TLS/RTP/SAVPF 0\r\n", "no audio or video"},
           {"v=0\r\ns=-\r\n", "no data channel"},
           {replaced(usual, "a=ice-ufrag", "a=other"), "no a=ice-ufrag"},
           {replaced(usual, "ufrag:peer", "ufrag:a:b"), "malformed a=ice-ufrag"},
           {replaced(usual, "mid:0", "mid:0\ra=identity"), "malformed a=mid"},
           {replaced(usual, "sha-256", "sha-1"), "no a=fingerprint"},
           {offer_text("00:01"), "no a=fingerprint"},
           {offer_text(some_digest, "holdconn"), "a=setup"},
           {replaced(usual, "port:5000", "port:70000"), "a=sctp-port"},
           {usual + "a=max-message-size:1\r\n", "1,024"},
           {usual + "a=ice-lite\r\n", "ICE-lite"},
           {usual + "a=identity:a\r\na=identity:b\r\n", "more than one"}}) {
    EXPECT_THAT([given = text] { Offer::parse(given); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(words)));
  }
}

TEST(Sctp, JoinedPacketsHaveTheRightChecksum) {
  EXPECT_EQ(detail::sctp::checksum(bytes_of("123456789").data(), 9), 0xe3069283U);
  const Associations ends;
  for (int count = 0; count < 100; ++count) ends.client->send({1, 53, Bytes(20, 'x')}, Delivery::reliable);
  ends.client->advance();
  std::vector<Bytes> packets = ends.client->output.take();
  EXPECT_EQ(packets.size(), 4U);
  for (Bytes& packet : packets) {
    const Bytes carried{packet[11], packet[10], packet[9], packet[8]};
    std::fill_n(&packet[8], 4, 0);
    EXPECT_EQ(detail::big_endian_at<std::uint32_t>(carried, 0),
              detail::sctp::checksum(packet.data(), packet.size()));
    EXPECT_LE(packet.size(), detail::sctp::largest_packet);
  }
}

Bytes skip_to(std::uint32_t tsn, const Bytes& streams = {}) {
  Bytes value;
  append_big_endian(value, tsn);
  value.insert(value.end(), streams.begin(), streams.end());
  return chunk_of(192, 0, value);
}

TEST(SctpGuard, OneUnfinishedMessageCannotMakeItRememberAllThatFollow) {
  Associations ends;
  ends.inject({data_chunk(ends.next_tsn++, 2, 0, unordered | begins)});
  const auto flood = [&] {
    for (int count = 0; count <= Guard::window; ++count)
      ends.inject({data_chunk(ends.next_tsn++, 3, 0, unordered | whole)});
  };
  EXPECT_THAT(flood, faults_with("4,096"));
}

TEST(SctpGuard, TinyChunksThatOutlastSkipsAreBoundedAndCounted) {
  Associations ends;
  const std::size_t before = heap_in_use();
  std::uint16_t sequence = 1;  // so that none is ever the next
  const auto flood = [&] {
    for (int round = 0; round < 30; ++round) {
      for (int count = 0; count < 1000; ++count)
        ends.inject({data_chunk(ends.next_tsn++, 2, sequence++, whole)});
      ends.server->output.take();
      EXPECT_GE(ends.server->memory(), heap_in_use() - std::min(before, heap_in_use()));
      ends.inject({skip_to(ends.next_tsn - 1)});
    }
  };
  EXPECT_THAT(flood, faults_with("unfinished"));
}

TEST(SctpGuard, StreamsAreFewAndSoAreAPacketsFragments) {
  Associations ends;
  std::vector<Bytes> fragments;
  fragments.reserve(50);
  for (std::uint32_t index = 0; index < 50; ++index)
    fragments.push_back(
        data_chunk(ends.next_tsn + index, 2, 0, unordered | (index % 2 == 0 ? middle : DataFlag::ends)));
  ends.inject(fragments);
  EXPECT_EQ(ends.server->memory(), 3U * 257);
  EXPECT_THAT([&] { ends.inject({data_chunk(ends.next_tsn, 64, 0, whole)}); }, faults_with("stream"));
  EXPECT_THAT([&] { ends.inject({skip_to(ends.next_tsn, {0, 64, 0, 0})}); }, faults_with("stream"));
}

TEST(SctpGuard, APacketOfManyControlChunksGetsOneAnswer) {
  const Associations ends;
  ends.pass(1s);
  const Bytes no_data = chunk_of(0, whole, Bytes(12));
  for (const Bytes& chunk : {chunk_of(4, 0, {}), chunk_of(8, 0, {}), skip_to(ends.next_tsn - 1), no_data}) {
    ends.inject(std::vector<Bytes>(70, chunk));
    EXPECT_EQ(ends.server->output.take().size(), chunk == no_data ? 0U : 1U) << int{chunk[0]};
  }
}

TEST(SctpGuard, APeerThatMustWaitIsToldThatTheWindowIsClosed) {
  const Associations ends;
  ends.pass(1s);
  const auto window_told = [&] {
    return detail::big_endian_at<std::uint32_t>(ends.server->output.take().at(0), 20);
  };
  ends.server->take_data(false);
  EXPECT_EQ(window_told(), 0U);
  ends.inject({data_chunk(ends.next_tsn, 3, 0, whole)});
  ends.inject({data_chunk(ends.next_tsn + 1, 3, 1, whole)});
  EXPECT_EQ(window_told(), 0U);
  EXPECT_EQ(ends.server->messages.size(), 1U);
  ends.server->now += 1s;
  ends.inject({data_chunk(ends.next_tsn + 1, 3, 1, whole)});
  EXPECT_EQ(ends.server->messages.size(), 2U);
  ends.server->output.take();
  ends.server->take_data(true);
  EXPECT_GT(window_told(), 256U << 10U);
}

TEST(SctpGuard, OnlyAnAbortByTheUserIsAnOrderlyEnd) {
  for (const auto& [cause, expected] :
       {std::pair<std::uint8_t, Cause>{12, Cause::remote_close}, {13, Cause::transport_error}}) {
    const Associations ends;
    ends.inject({chunk_of(6, 0, {0, cause, 0, 6, 'n', 'o'})});
    EXPECT_EQ(ends.server->end.value_or(CloseReason{}).cause, expected);
  }
}

TEST(SctpGuard, AResetThatPassesItsDataIsStillReportedAfterIt) {
  const Associations ends;
  ends.pass(1s);
  ends.client->send({1, 53, {7}}, Delivery::reliable);
  ends.client->advance();
  const std::vector<Bytes> late = ends.client->output.take();
  const std::uint16_t stream = 1;
  ends.client->reset({&stream, 1});
  const std::vector<Bytes> reset = ends.client->output.take();
  ends.server->receive(reset.at(0));
  EXPECT_TRUE(ends.server->closed_by_peer.empty());
  ends.server->receive(late.at(0));
  ends.server->receive(reset.at(0));  // the very same, as usrsctp repeats it
  EXPECT_EQ(ends.server->messages.size(), 1U);
  EXPECT_THAT(ends.server->closed_by_peer, ElementsAre(1));
}

TEST(SctpGuard, APeerThatBeginsAnewEndsItsAssociation) {
  Associations ends;
  ends.server->output.take();
  ends.client = detail::sctp::Association::connect(5000, 3, {});
  ends.exchange();
  EXPECT_THAT(ends.server->end.value_or(CloseReason{}).detail, HasSubstr("restarted"));
}

TEST(SctpGuard, AFairPeerOnABadLinkMeetsNoLimitAndKeepsUp) {
  for (std::uint32_t seed = 1; seed <= 2; ++seed) {
    const Associations ends;
    std::minstd_rand random{seed};
    std::size_t sent = 0;
    std::size_t received = 0;
    for (int step = 0; step < 1500 || received < sent; ++step) {
      ASSERT_LT(step, 4000) << "40 s have not been enough for 15 s of traffic";
      for (int count = 0; step < 1500 && count < 8; ++count) {
        const bool reliable = random() % 2 == 0;
        const std::size_t size = 1 + (random() % (random() % 2000 == 0 ? 250'000 : 40));
        ends.client->send({static_cast<std::uint16_t>(reliable ? 1 : 3), 53, Bytes(size, 'x')},
                          reliable ? Delivery::reliable : Delivery::unordered_once);
        sent += reliable ? size : 0;
      }
      const bool outage = step % 500 > 400;
      for (const auto& [from, to] :
           {std::pair{ends.client.get(), ends.server.get()}, {ends.server.get(), ends.client.get()}}) {
        from->now += 10ms;
        from->advance();
        std::vector<Bytes> packets = from->output.take();
        std::shuffle(packets.begin(), packets.end(), random);
        for (const Bytes& packet : packets) {
          if (!outage && random() % 10 != 0) to->receive(packet);
        }
      }
      for (const auto& message : std::exchange(ends.server->messages, {}))
        received += message.stream == 1 ? message.payload.size() : 0;
      ASSERT_FALSE(ends.server->end);
    }
    EXPECT_EQ(received, sent);
  }
}

struct OpenChannels : Associations {
  explicit OpenChannels(Dialect dialect) : channels{*server, dialect, 65536, {100, "the limit"}} {
    const bool bedrock = dialect == Dialect::nethernet;
    give(1, open_request(bedrock ? "ReliableDataChannel" : "reliable"), 50);
    give(3, open_request(bedrock ? "UnreliableDataChannel" : "unreliable", 0x81), 50);
  }
  void give(std::uint16_t stream, const Bytes& message, std::uint32_t protocol = 53) {
    server->messages.push_back({stream, protocol, message});
    channels.read();
  }
  [[nodiscard]] std::string frames() const {
    std::string all;
    for (const Frame& frame : channels.frames) all.append(text_of(frame.bytes)).append(" ");
    return all;
  }

  Channels channels;
};

TEST(DataChannels, ASequencedFrameIsDroppedUnlessItIsTheNewestOfItsChannel) {
  OpenChannels peer{Dialect::native};
  peer.give(3, {0x41, 0xff, 0xff, 0xff, 0xff, 'a'});
  peer.give(3, {0x41, 0, 0, 0, 2, 'b'});
  peer.give(3, {0x41, 0, 0, 0, 1, 'x'});
  peer.give(3, {0x42, 0, 0, 0, 0, 'c'});
  peer.give(1, {0x80, 'e'});
  peer.give(3, {0x00, 'd'});
  peer.give(1, {0x00, 'f'});
  EXPECT_EQ(peer.frames(), "a b c d ef ");
}

TEST(DataChannels, TheMessagesOfRelease03MeanTheSame) {
  OpenChannels peer{Dialect::native};
  peer.give(5, open_request("farewell"), 50);
  const std::map<std::string, std::uint16_t> streams{{"reliable", 1}, {"unreliable", 3}, {"farewell", 5}};
  std::ifstream file{source_path("tests/compat/webrtc_0_3.wire")};
  for (std::string label, hex, rest; file >> label >> hex && std::getline(file, rest);) {
    if (label != "#") peer.give(streams.at(label), from_hex(hex));
  }
  EXPECT_EQ(peer.frames(), "hello in pieces plain sequenced ");
  std::vector<std::pair<int, Reliability>> modes;
  modes.reserve(peer.channels.frames.size());
  for (const Frame& frame : peer.channels.frames) modes.emplace_back(frame.channel, frame.reliability);
  EXPECT_THAT(
      modes,
      ElementsAre(std::pair{0, Reliability::reliable_ordered}, std::pair{31, Reliability::reliable_ordered},
                  std::pair{1, Reliability::unreliable}, std::pair{2, Reliability::unreliable_sequenced}));
  EXPECT_EQ(peer.channels.farewell, (CloseReason{Cause::remote_close, "bye", 3}));
}

TEST(DataChannels, TheyAreNotOpenWhileTheRequestForAnEarlierOneIsLost) {
  const Associations ends;
  Channels channels{*ends.server, Dialect::raw, 65536, {100, ""}};
  std::vector<Bytes> packets;
  for (const auto& [stream, label] :
       {std::pair<std::uint16_t, const char*>{3, "farewell"}, {5, "reliable"}}) {
    ends.client->send({stream, 50, open_request(label)}, Delivery::reliable);
    ends.client->advance();
    packets.push_back(ends.client->output.take().at(0));
  }
  ends.server->receive(packets[1]);
  channels.read();
  EXPECT_FALSE(channels.was_opened());
  ends.server->receive(packets[0]);
  channels.read();
  EXPECT_TRUE(channels.was_opened() && channels.may_get_farewell());
}

TEST(DataChannels, ACloseIsOverOnlyOnceThePeerHasClosedItsDirection) {
  OpenChannels peer{Dialect::raw};
  peer.channels.close({});
  peer.pass(1s);
  peer.channels.read();
  EXPECT_EQ(peer.server->resets_pending, 0U);
  EXPECT_FALSE(peer.channels.are_closed());
  peer.client->reset(peer.client->closed_by_peer);
  peer.pass(1s);
  peer.channels.read();
  EXPECT_TRUE(peer.channels.are_closed());
}

TEST(DataChannels, NetherNetLosesAnUnreliableFrameBetweenPieces) {
  OpenChannels peer{Dialect::nethernet};
  peer.give(1, {1, 'a'});
  peer.give(3, {0, 'x'});
  peer.give(1, {0, 'b'});
  peer.give(3, {1, 'y'});
  peer.give(3, {0, 'c'});
  EXPECT_EQ(peer.frames(), std::string("\1a \0b \0c ", 9));
}

TEST(DataChannels, EachFlawOfAMessageIsNamed) {
  OpenChannels peer{Dialect::native};
  EXPECT_THAT([&] { peer.give(1, {'{', '}'}); }, faults_with(R"(format = "raw")"));
  EXPECT_THAT([&] { peer.give(3, {0x80, 1}); }, faults_with("native"));
  EXPECT_THAT([&] { peer.give(5, {3, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0}, 50); }, faults_with("cut off"));
  peer.give(1, Bytes(60, 0x80));
  EXPECT_THAT([&] { peer.give(1, Bytes(60, 0x80)); }, faults_with("the limit = 100"));

  const Associations ends;
  Channels lossy{*ends.server, Dialect::raw, 65536, {100, ""}};
  ends.server->messages.push_back({1, 50, open_request("reliable", 0x81)});
  EXPECT_THAT([&] { lossy.read(); }, faults_with("may lose"));
}

TEST(DataChannels, ARawSequencedPacketNeverPassesAnother) {
  OpenChannels peer{Dialect::raw};
  peer.pass(1s);
  peer.client->messages.clear();
  std::vector<Bytes> packets;
  for (const char* text : {"1", "2"}) {
    peer.channels.send(0, bytes_of(text), Reliability::unreliable_sequenced);
    peer.server->advance();
    packets.push_back(peer.server->output.take().at(0));
  }
  peer.client->receive(packets[1]);
  peer.client->receive(packets[0]);
  ASSERT_EQ(peer.client->messages.size(), 2U);
  EXPECT_EQ(text_of(peer.client->messages[1].payload), "2");
}

}  // namespace
}  // namespace tickferry::test::webrtc
