// The format, in a bare chain.
#include <cryptopp/sha.h>
#include <gmock/gmock.h>

#include <random>

#include "peers/wired_chain.hpp"
#include "support/vectors.hpp"

namespace tickferry::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::ThrowsMessage;

ChainOptions cut_at(std::size_t piece_size) {
  return {.format = Format::nethernet, .piece_size = piece_size};
}

Decoded decode_messages(const std::string& hex_words) {
  return WiredChain{{.format = Format::nethernet}}.decode(words_from_hex(hex_words));
}

/// Stands above the cutter, and sends `frame` in place of each batch.
struct FixedFrame final : Peer {
  explicit FixedFrame(Bytes bytes) : frame{std::move(bytes)} {}
  void send(ByteView /*batch*/, SendOptions options) override { next().send(frame, options); }
  Bytes frame;
};

TEST(NetherNet, ALoginsFirstMessagesAreThoseOfAnotherImplementation) {
  const auto packets = [](const char* hex) { return Batches{words_from_hex(hex)}; };
  WiredChain server{{.format = Format::nethernet}};
  EXPECT_EQ(server.decode({from_hex("0006c10100000891")}).batches, packets("c10100000891"));
  EXPECT_THAT(server.encode(packets("8f0100010000000000000000")),
              ElementsAre(from_hex("000c8f0100010000000000000000")));
  server.chain.enable_compression({});
  EXPECT_THAT(server.encode(packets("0200000000 04")), ElementsAre(from_hex("00ff0502000000000104")));
  Bytes text(300, 0x61);
  text[0] = 9;
  EXPECT_EQ(server.decode({from_hex("00005bc3c499380a880500")}).batches, Batches{{text}});
}

TEST(NetherNet, FramesAreCutAsAnotherImplementationCutsThem) {
  for (const auto& [size, count, hash] :
       {std::tuple{10'000U, 1U, "28512e5626220268"}, std::tuple{10'001U, 2U, "be87280cecd6fc48"},
        std::tuple{25'000U, 3U, "bd634af921f64349"}}) {
    Bytes frame(size);
    for (std::size_t index = 0; index < size; ++index) frame[index] = static_cast<std::uint8_t>(index % 251);
    ChainOptions options = cut_at(10'000);
    options.peers.push_back({std::make_unique<FixedFrame>(frame), Position::below_cipher});
    const std::vector<Bytes> messages = WiredChain{std::move(options)}.encode({{{1}}});
    EXPECT_THAT(messages, SizeIs(count));
    CryptoPP::SHA256 sum;
    for (const Bytes& message : messages) sum.Update(message.data(), message.size());
    EXPECT_TRUE(sum.TruncatedVerify(from_hex(hash).data(), 8)) << size;
  }
}

TEST(NetherNet, APieceHoldsWhatMojangsPeersTakeUnlessItIsSet) {
  WiredChain sender{{.format = Format::nethernet}};
  EXPECT_THAT(sender.encode({{Bytes(262'141, 7)}}), ElementsAre(SizeIs(262'144), SizeIs(2)));
}

TEST(NetherNet, WithoutPiecesFramesAreWholeAndKeepTheirReliability) {
  WiredChain whole{cut_at(0)};
  whole.chain.send(Bytes(300'000, 7), {.reliability = Reliability::unreliable});
  whole.chain.flush();
  EXPECT_THAT(whole.encode(), ElementsAre(SizeIs(300'003)));
  EXPECT_THAT(whole.reliabilities, ElementsAre(Reliability::unreliable));
  EXPECT_EQ(whole.decode({from_hex("06c10100000891")}).batches, Batches{words_from_hex("c10100000891")});

  WiredChain cut{cut_at(10)};
  cut.chain.send(Bytes{7}, {.reliability = Reliability::unreliable});
  cut.chain.flush();
  EXPECT_THAT(cut.reliabilities, ElementsAre(Reliability::reliable_ordered));
}

TEST(NetherNet, AnyTrafficCrossesAtAnyPieceSize) {
  std::mt19937 random{14};
  for (int round = 0; round < 200; ++round) {
    const std::size_t piece_size = 1 + random() % 40;
    WiredChain sender{cut_at(piece_size)};
    WiredChain receiver{{.format = Format::nethernet}};
    const std::array algorithms{Compression::off, Compression::none, Compression::deflate,
                                Compression::snappy};
    const CompressionOptions options{.algorithm = algorithms.at(random() % 4), .threshold = 64};
    for (WiredChain* end : {&sender, &receiver}) end->chain.enable_compression(options);
    std::vector<Bytes> packets(1 + random() % 100);
    for (Bytes& packet : packets) {
      packet.resize(1 + random() % 252);
      for (std::uint8_t& byte : packet)
        byte = static_cast<std::uint8_t>(random() % (round % 2 == 0 ? 256 : 4));
    }
    const std::vector<Bytes> messages = sender.encode({packets});
    EXPECT_THAT(messages, Each(SizeIs(testing::Le(piece_size + 1))));
    const Decoded decoded = receiver.decode(messages);
    std::vector<Bytes> arrived;
    for (const auto& batch : decoded.batches) arrived.insert(arrived.end(), batch.begin(), batch.end());
    ASSERT_TRUE(arrived == packets) << "round " << round << ": " << decoded.detail;
  }
}

TEST(NetherNet, AFrameHasAtMost255Pieces) {
  const Batches largest{{Bytes(255 * 4 - 2, 7)}};
  const std::vector<Bytes> messages = WiredChain{cut_at(4)}.encode(largest);
  ASSERT_THAT(messages, SizeIs(255));
  EXPECT_EQ(WiredChain{cut_at(4)}.decode(messages).batches, largest);

  EXPECT_THAT([] { WiredChain{cut_at(4)}.encode({{Bytes(255 * 4 - 1, 7)}}); },
              ThrowsMessage<Fault>(HasSubstr("more than 255 pieces of codec.piece_size = 4")));
  EXPECT_EQ(decode_messages("ff01").outcome, "too_many_pieces");
}

TEST(NetherNet, ABrokenMessageNamesItsCauseAfterTheFramesBeforeIt) {
  for (const auto& [messages, cause, detail] : {std::tuple{"0202 0007", "bad_counter", "is 00 after 02"},
                                                std::tuple{"0102 0107", "bad_counter", "is 01 after 01"},
                                                std::tuple{"0102 ff07", "bad_counter", "is ff after 01"},
                                                std::tuple{"00", "empty_piece", "counter, 00"},
                                                std::tuple{"0202 01", "empty_piece", "counter, 01"}}) {
    const Decoded decoded = decode_messages(std::string{"0101 0009 "} + messages);
    EXPECT_EQ(decoded.batches, Batches{{{9}}});
    EXPECT_EQ(decoded.outcome, cause) << messages;
    EXPECT_THAT(decoded.detail, HasSubstr(detail));
  }
  EXPECT_EQ(WiredChain{cut_at(4)}.decode({Bytes{}}).outcome, "empty_piece");
}

TEST(NetherNet, TheLimitIsMetByThePieceThatPassesItAndNotByAClaim) {
  WiredChain receiver{{.format = Format::nethernet, .max_batch = 25'000}};
  const auto piece = [](std::uint8_t counter) { return Bytes(10'001, counter); };
  EXPECT_EQ(receiver.decode({piece(200), piece(199)}).outcome, "ok");
  const Decoded third = receiver.decode({piece(198)});
  EXPECT_EQ(third.outcome, "too_large");
  EXPECT_THAT(third.detail, HasSubstr("limits.max_batch = 25000"));
}

TEST(NetherNet, ABatchAtTheLimitCrossesThoughCompressionMadeItLarger) {
  std::mt19937 random{1};
  Bytes packet(99'997);
  for (std::uint8_t& byte : packet) byte = static_cast<std::uint8_t>(random());
  for (const Compression algorithm : {Compression::deflate, Compression::snappy}) {
    WiredChain sender{cut_at(10'000)};
    WiredChain receiver{{.format = Format::nethernet, .max_batch = 100'000}};
    sender.chain.enable_compression({.algorithm = algorithm, .plain_if_larger = false});
    receiver.chain.enable_compression({});
    EXPECT_TRUE(receiver.decode(sender.encode({{packet}})).batches == Batches{{packet}});
  }
}

TEST(NetherNet, ACipherIsRefusedWithTheReason) {
  WiredChain end{{.format = Format::nethernet}};
  for (const Cipher cipher : {Cipher::bedrock_ctr, Cipher::bedrock_cfb8, Cipher::aes_gcm}) {
    EXPECT_THAT([&] { end.chain.enable_encryption(cipher, {}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("DTLS protects")));
  }
  EXPECT_THROW(end.chain.enable_compression({.id_byte = false}), std::invalid_argument);
}

}  // namespace
}  // namespace tickferry::test
