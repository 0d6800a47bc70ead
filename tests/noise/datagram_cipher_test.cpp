#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "peers/wired_chain.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;

struct DatagramCipher : testing::Test {
  DatagramCipher() {
    for (WiredChain* end : {&sender, &receiver}) end->chain.enable_encryption(Cipher::aes_gcm_datagram, {9});
  }
  Bytes frame_of(std::size_t number, Reliability reliability = Reliability::unreliable,
                 std::uint8_t channel = 0) {
    sender.chain.send(bytes_of(std::to_string(number)), {.reliability = reliability, .channel = channel});
    sender.chain.flush();
    return sender.encode().at(0);
  }
  /// Its packet, or "", or the cause of a fault.
  std::string read(const Bytes& frame) {
    const Decoded decoded = receiver.decode({frame});
    if (decoded.outcome != "ok") return decoded.outcome;
    return decoded.batches.empty() ? "" : std::string{text_of(decoded.batches[0].at(0))};
  }

  WiredChain sender{{.format = Format::native}};
  WiredChain receiver{{.format = Format::native, .side = Side::client}};
};

TEST_F(DatagramCipher, LostRepeatedAndReorderedFramesArriveAtMostOnce) {
  std::minstd_rand random{7};
  std::multimap<std::size_t, std::pair<std::size_t, Bytes>> network;  // by time of arrival
  std::set<std::size_t> carried;
  for (std::size_t number = 0; number < 5000; ++number) {
    const Bytes frame = frame_of(number, Reliability::unreliable, static_cast<std::uint8_t>(number % 2));
    for (std::size_t copies = random() % 4; copies != 0; --copies) {
      network.insert({number + random() % 1000, {number, frame}});
      carried.insert(number);
    }
  }
  for (const auto& [time, datagram] : network)
    ASSERT_EQ(read(datagram.second),
              carried.erase(datagram.first) != 0 ? std::to_string(datagram.first) : "");
  EXPECT_GT(receiver.chain.codec().state.discarded, 3000U);
}

TEST_F(DatagramCipher, TheWindowHolds1024Counters) {
  std::vector<Bytes> frames;
  while (frames.size() < 3000) frames.push_back(frame_of(frames.size()));
  EXPECT_EQ(read(frames[1024]), "1024");
  EXPECT_EQ(read(frames[0]), "");
  EXPECT_EQ(read(frames[1]), "1");
  EXPECT_EQ(read(frames[1]), "");
  EXPECT_EQ(read(frames[2999]), "2999");  // a leap wider than the window
  EXPECT_EQ(read(frames[2998]), "2998");
  EXPECT_EQ(read(frames[1024]), "");
}

TEST_F(DatagramCipher, ASequencedFrameIsNeverOlderThanTheLastOfItsChannel) {
  const Bytes old = frame_of(1, Reliability::unreliable_sequenced);
  const Bytes other = frame_of(2, Reliability::unreliable_sequenced, 1);
  EXPECT_EQ(read(frame_of(3, Reliability::unreliable_sequenced)), "3");
  EXPECT_EQ(read(old), "");
  EXPECT_EQ(read(other), "2");
}

TEST_F(DatagramCipher, ALateRetransmissionNeverFallsOutOfAWindow) {
  const Bytes late = frame_of(0, Reliability::reliable_ordered, 1);
  for (std::size_t number = 1; number < 3000; ++number) {
    ASSERT_EQ(read(frame_of(number, Reliability::unreliable, 1)), std::to_string(number));
    ASSERT_EQ(read(frame_of(number, Reliability::reliable, 0)), std::to_string(number));
  }
  EXPECT_EQ(read(late), "0");
  EXPECT_EQ(read(late), "bad_checksum");
  EXPECT_THAT(sender.reliabilities, testing::Not(testing::Contains(Reliability::reliable)));
}

TEST_F(DatagramCipher, ADamagedUnreliableFrameIsDiscardedAndMovesNoWindow) {
  EXPECT_EQ(read(frame_of(0)), "0");
  const Bytes frame = frame_of(1);
  for (std::size_t index = 2; index < frame.size(); ++index) {
    Bytes changed = frame;
    changed[index] ^= 0x40U;
    EXPECT_EQ(read(changed), "") << index;
    EXPECT_EQ(read(Bytes(frame.begin(), frame.begin() + static_cast<std::ptrdiff_t>(index))), "") << index;
  }
  Bytes other_channel = frame;
  other_channel[1] ^= 1U;
  EXPECT_EQ(read(other_channel), "");
  EXPECT_EQ(read(frame), "1");
}

TEST_F(DatagramCipher, AWrongKeyOrAReflectedFrameIsAFaultEvenIfUnreliable) {
  EXPECT_EQ(sender.decode({frame_of(0)}).outcome, "bad_checksum");
}

TEST_F(DatagramCipher, TheTwoVersionsNameEachOther) {
  WiredChain first{{.format = Format::native}};
  first.chain.enable_encryption(Cipher::aes_gcm, {9});
  EXPECT_THAT(receiver.decode(first.encode({{{1}}})).detail, HasSubstr(R"(cipher = "aes-gcm" )"));
  EXPECT_THAT(first.decode({frame_of(0)}).detail, HasSubstr(R"(try cipher = "aes-gcm-datagram")"));
}

TEST_F(DatagramCipher, AnUnreliableBatchIsCutToFitDatagrams) {
  for (const std::size_t size : {1000U, 1000U, 100U, 95U, 1U, 5000U, 1U})
    sender.chain.send(Bytes(size, 1), {.reliability = Reliability::unreliable});
  sender.chain.flush();
  std::vector<std::size_t> sizes;
  const std::vector<Bytes> frames = sender.encode();
  sizes.reserve(frames.size());
  for (const Bytes& frame : frames) sizes.push_back(frame.size() - 25);
  EXPECT_THAT(sizes, testing::ElementsAre(1002, 1199, 2, 5002, 2));
  EXPECT_EQ(receiver.decode(frames).batches.size(), 5U);
}

TEST(StreamCiphers, KeepAnUnreliableBatchWhole) {
  WiredChain sender{{.format = Format::native}};
  sender.chain.enable_encryption(Cipher::aes_gcm, {9});
  for (int packet = 0; packet < 3; ++packet)
    sender.chain.send(Bytes(1000, 1), {.reliability = Reliability::unreliable});
  sender.chain.flush();
  EXPECT_THAT(sender.reliabilities, testing::ElementsAre(Reliability::reliable_ordered));
}

}  // namespace
}  // namespace tickferry::test
