#include <gmock/gmock.h>

#include <array>
#include <random>

#include "tickferry/bedrock.hpp"
#include "wired_chain.hpp"

namespace tickferry::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Key test_key{1, 2, 3};
constexpr std::array algorithms{Compression::off, Compression::none, Compression::deflate,
                                Compression::snappy, Compression::lz4};
constexpr std::array ciphers{Cipher::none, Cipher::bedrock_ctr, Cipher::bedrock_cfb8, Cipher::aes_gcm};

Format format_of(Compression algorithm) {
  return algorithm == Compression::lz4 ? Format::native : Format::bedrock;
}

Bytes noise(std::mt19937& random, std::size_t size, unsigned alphabet = 256) {
  Bytes bytes(size);
  for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random() % alphabet);
  return bytes;
}

Batches random_batches(std::mt19937& random) {
  Batches batches(1 + random() % 4);
  for (auto& batch : batches) {
    batch.resize(1 + random() % 5);
    for (Bytes& packet : batch) {
      const std::size_t size = 1 + random() % (random() % 32 == 0 ? 70'000 : 300);
      packet = noise(random, size, random() % 2 == 0 ? 3 : 256);
    }
  }
  return batches;
}

TEST(Chain, RandomTrafficSurvivesEveryCodecAndSwitch) {
  std::mt19937 random{2};
  for (int round = 0; round < 240; ++round) {
    const Format format = round % 3 == 0 ? Format::native : Format::bedrock;
    const auto pick = [&](const auto& values) {
      auto value = values[random() % values.size()];
      while (!supports(format, value)) value = values[random() % values.size()];
      return value;
    };
    WiredChain server{{.format = format, .side = Side::server}};
    WiredChain client{{.format = format, .side = Side::client}};
    const auto exchange = [&] {
      const Batches down = random_batches(random);
      const Batches up = random_batches(random);
      return client.decode(server.encode(down)).batches == down &&
             server.decode(client.encode(up)).batches == up;
    };
    ASSERT_TRUE(exchange()) << "round " << round;
    const CompressionOptions options{.algorithm = pick(algorithms),
                                     .threshold = random() % 4 * 128,
                                     .level = static_cast<int>(1 + random() % 12),
                                     .id_byte = format == Format::native || random() % 4 != 0};
    for (WiredChain* end : {&server, &client}) end->chain.enable_compression(options);
    ASSERT_TRUE(exchange()) << "round " << round;
    const Cipher cipher = pick(ciphers);
    for (WiredChain* end : {&server, &client}) end->chain.enable_encryption(cipher, test_key);
    ASSERT_TRUE(exchange()) << "round " << round;
  }
}

TEST(Chain, TheCapIsExactForEveryAlgorithm) {
  // Deflate's first guess at a size lies between these two.
  for (const std::size_t cap : {std::size_t{20'000}, std::size_t{700'000}}) {
    for (const Compression algorithm : algorithms) {
      SCOPED_TRACE(to_string(algorithm));
      WiredChain wired{{.format = format_of(algorithm), .max_batch = cap}};
      wired.chain.enable_compression({.algorithm = algorithm});
      const Bytes fits(cap - 3, 7);
      const Decoded decoded = wired.decode(wired.encode({{fits}, {Bytes(cap - 2, 7)}}));
      EXPECT_TRUE(decoded.batches == Batches{{fits}});
      EXPECT_EQ(decoded.outcome, "too_large");
      EXPECT_THAT(decoded.detail, HasSubstr("limits.max_batch = " + std::to_string(cap)));
    }
  }
}

TEST(Chain, BrokenFramesNameTheirCause) {
  struct Case {
    Format format;
    Bytes frame;
    std::string outcome;
  };
  const std::vector<Case> cases{
      {Format::bedrock, {}, "bad_header"},
      {Format::bedrock, {0xfe}, "truncated_batch"},
      {Format::bedrock, {0xfe, 0xff}, "ok"},
      {Format::bedrock, {0xfe, 0x00}, "bad_compressed_data"},
      {Format::bedrock, {0xfe, 0x01}, "bad_compressed_data"},
      {Format::bedrock, {0xfe, 0x01, 0x00}, "ok"},
      {Format::bedrock, {0xfe, 0x02, 2, 0x20, 1, 9}, "unknown_compression"},
      {Format::bedrock, {0xfe, 0xff, 1, 9, 0}, "empty_packet"},
      {Format::bedrock, {0xfe, 0xff, 1, 9, 1, 9, 1, 9}, "too_many_packets"},
      {Format::bedrock, {0xfe, 0xff, 0x81, 0x80, 0x80, 0x80, 0x10, 9}, "truncated_batch"},
      {Format::native, {0xfe, 0xff, 1, 9}, "bad_header"},
      {Format::native, {0x01, 0x00, 3, 0}, "unknown_compression"},
      {Format::native, {0x01, 0x02}, "bad_compressed_data"},
      {Format::native, {0x01, 0x02, 0}, "bad_compressed_data"},
      {Format::native, {0x01, 0x02, 1, 0x20, 1, 9}, "bad_compressed_data"},
      {Format::native, {0x01, 0x02, 3, 0x20, 1, 9}, "bad_compressed_data"},
      {Format::native, {0x01, 0x02, 2, 0x20, 1, 9, 0}, "bad_compressed_data"},
      {Format::native, {0x01, 0x02, 0xff, 0xff, 0xff, 0xff, 0x0f}, "too_large"},
  };
  for (const Case& broken : cases) {
    WiredChain receiver{{.format = broken.format, .max_packets = 2}};
    receiver.chain.enable_compression({.algorithm = Compression::none});
    const Decoded decoded = receiver.decode({broken.frame});
    EXPECT_EQ(decoded.outcome, broken.outcome) << testing::PrintToString(broken.frame);
    EXPECT_TRUE(decoded.batches.empty());
  }
}

TEST(Chain, EveryCipherNoticesTampering) {
  for (const Cipher cipher : {Cipher::bedrock_ctr, Cipher::bedrock_cfb8, Cipher::aes_gcm}) {
    SCOPED_TRACE(to_string(cipher));
    const Format format = cipher == Cipher::aes_gcm ? Format::native : Format::bedrock;
    const auto outcome = [&](const std::vector<Bytes>& frames, const Key& used) {
      WiredChain receiver{{.format = format, .side = Side::client}};
      receiver.chain.enable_encryption(cipher, used);
      return receiver.decode(frames).outcome;
    };
    WiredChain sender{{.format = format}};
    sender.chain.enable_encryption(cipher, test_key);
    const auto frames = sender.encode({{{1, 2, 3}}, {{4, 5, 6}}});
    EXPECT_EQ(outcome(frames, test_key), "ok");
    EXPECT_EQ(outcome(frames, Key{9}), "bad_checksum");
    EXPECT_EQ(outcome({frames[1]}, test_key), "bad_checksum");
    EXPECT_EQ(outcome({frames[0], frames[0]}, test_key), "bad_checksum");
    for (std::size_t at = 1; at < frames[0].size(); ++at) {
      Bytes changed = frames[0];
      changed[at] ^= 1U;
      EXPECT_EQ(outcome({changed}, test_key), "bad_checksum");
      EXPECT_EQ(outcome({Bytes(frames[0].data(), frames[0].data() + at)}, test_key), "bad_checksum");
    }
  }
}

TEST(Chain, ANativeFrameCannotBeReflected) {
  WiredChain server{{.format = Format::native}};
  server.chain.enable_encryption(Cipher::aes_gcm, test_key);
  EXPECT_EQ(server.decode(server.encode({{{1}}})).outcome, "bad_checksum");
}

TEST(Chain, ASwitchFollowsThePacketsBeforeItAndKeepsToItsDirection) {
  WiredChain wired;
  wired.chain.send(Bytes{7});
  wired.chain.enable_compression({}, Direction::outbound);
  wired.chain.send(Bytes{8});
  wired.chain.enable_encryption(Cipher::bedrock_ctr, test_key, Direction::outbound);
  EXPECT_THAT(wired.encode(), ElementsAre(Bytes{0xfe, 1, 7}, Bytes{0xfe, 0xff, 1, 8}));
  EXPECT_EQ(wired.decode({{0xfe, 1, 9}}).batches, Batches{{{9}}});
}

TEST(Chain, MisuseIsRefused) {
  WiredChain bedrock;
  WiredChain native{{.format = Format::native}};
  EXPECT_THROW(bedrock.chain.send({}), std::invalid_argument);
  EXPECT_THROW(bedrock.chain.enable_compression({.algorithm = Compression::lz4}), std::invalid_argument);
  EXPECT_THROW(bedrock.chain.enable_compression({.level = 13}), std::invalid_argument);
  EXPECT_THROW(bedrock.chain.enable_encryption(Cipher::aes_gcm, test_key), std::invalid_argument);
  EXPECT_THROW(native.chain.enable_encryption(Cipher::bedrock_ctr, test_key), std::invalid_argument);
  EXPECT_THROW(native.chain.enable_compression({.algorithm = Compression::lz4, .id_byte = false}),
               std::invalid_argument);
  bedrock.chain.enable_encryption(Cipher::bedrock_ctr, test_key, Direction::inbound);
  EXPECT_THROW(bedrock.chain.enable_encryption(Cipher::bedrock_ctr, test_key), std::logic_error);
  ChainOptions options;
  options.peers.emplace_back();
  EXPECT_THROW(WiredChain{std::move(options)}, std::invalid_argument);
}

TEST(Chain, TheThresholdTheHintAndGrowthDecideWhatIsCompressed) {
  const auto id = [](const CompressionOptions& options, const Bytes& usual, const Bytes& hinted = {}) {
    WiredChain sender;
    sender.chain.enable_compression(options);
    if (!hinted.empty()) sender.chain.send(hinted, {.compressible = false});
    return sender.encode({{usual}}).at(0).at(1);
  };
  std::mt19937 random{3};
  EXPECT_EQ(id({}, Bytes(253, 0)), 0xff);
  EXPECT_EQ(id({}, Bytes(254, 0)), 0x00);
  EXPECT_EQ(id({.threshold = 0}, Bytes(5000, 0)), 0xff);
  EXPECT_EQ(id({}, Bytes(99, 0), Bytes(398, 0)), 0xff);  // 100 bytes of 500
  EXPECT_EQ(id({}, Bytes(100, 0), Bytes(398, 0)), 0x00);
  EXPECT_EQ(id({}, noise(random, 1000)), 0xff);
  EXPECT_EQ(id({.plain_if_larger = false}, noise(random, 1000)), 0x00);
}

TEST(Chain, ReliabilityCutsBatchesAndEncryptionOverridesIt) {
  WiredChain sender;
  sender.chain.send(Bytes{1});
  sender.chain.send(Bytes{2}, {.reliability = Reliability::unreliable});
  sender.chain.enable_encryption(Cipher::bedrock_ctr, test_key);
  sender.chain.send(Bytes{3}, {.reliability = Reliability::unreliable});
  sender.chain.flush();
  sender.chain.flush();
  EXPECT_THAT(sender.reliabilities, ElementsAre(Reliability::reliable_ordered, Reliability::unreliable,
                                                Reliability::reliable_ordered));
}

/// Appends its mark on the way out, and insists on it on the way in.
class Marker final : public Peer {
 public:
  explicit Marker(std::uint8_t mark) : mark_{mark} {}
  void send(ByteView data, SendOptions options) override {
    Bytes marked(data.begin(), data.end());
    marked.push_back(mark_);
    next().send(marked, options);
  }
  std::optional<ByteView> receive() override {
    const auto data = next().receive();
    if (!data) return std::nullopt;
    if (data->back() != mark_) throw Fault{Cause::peer_error, "no mark"};
    return data->first(data->size() - 1);
  }

 private:
  std::uint8_t mark_;
};

ChainOptions marked(Format format) {
  ChainOptions options{.format = format};
  options.peers.push_back({std::make_unique<Marker>(0xd), Position::below_cipher});
  options.peers.push_back({std::make_unique<Marker>(0xa), Position::above_compression});
  options.peers.push_back({std::make_unique<Marker>(0xc), Position::below_compression});
  options.peers.push_back({std::make_unique<Marker>(0xb), Position::above_compression});
  options.peers.push_back({std::make_unique<Peer>(), Position::below_compression});
  return options;
}

TEST(HostPeers, EachStandsAtItsPosition) {
  const Bytes packet(1000, 5);
  WiredChain sender{marked(Format::bedrock)};
  sender.chain.enable_compression({});
  sender.chain.enable_encryption(Cipher::bedrock_ctr, test_key);
  const auto frames = sender.encode({{packet}});
  EXPECT_EQ(sender.decode(frames).batches, Batches{{packet}});

  // The same frame, made a stage at a time.
  ChainOptions upper;
  upper.peers.push_back({std::make_unique<Marker>(0xa), Position::above_compression});
  upper.peers.push_back({std::make_unique<Marker>(0xb), Position::above_compression});
  WiredChain compressor{std::move(upper)};
  compressor.chain.enable_compression({});
  const Bytes compressed = compressor.encode({{packet}}).at(0);
  EXPECT_LT(compressed.size(), 100U);
  EXPECT_EQ(frames.at(0).size(), compressed.size() + 1 + 8 + 1);
  EXPECT_EQ(frames.at(0).back(), 0xd);

  ChainOptions lower;
  lower.peers.push_back({std::make_unique<Marker>(0xa), Position::above_compression});
  lower.peers.push_back({std::make_unique<Marker>(0xb), Position::above_compression});
  lower.peers.push_back({std::make_unique<Marker>(0xc), Position::below_compression});
  WiredChain receiver{std::move(lower)};
  receiver.chain.enable_compression({});
  receiver.chain.enable_encryption(Cipher::bedrock_ctr, test_key);
  EXPECT_EQ(receiver.decode({Bytes(frames[0].begin(), frames[0].end() - 1)}).batches, Batches{{packet}});
}

TEST(HostPeers, CanBeTheWholeCodec) {
  WiredChain wired{marked(Format::custom)};
  const auto frames = wired.encode({{{9}}});
  EXPECT_THAT(frames, ElementsAre(Bytes{1, 9, 0xa, 0xb, 0xc, 0xd}));
  EXPECT_EQ(wired.decode(frames).batches, Batches{{{9}}});
  EXPECT_EQ(wired.decode({{1, 9}}).outcome, "peer_error");
}

TEST(BedrockPacket, HeaderFieldsHaveTheirBits) {
  const Bytes packet = bedrock::make_packet({.id = 193, .sender = 1, .target = 2}, Bytes{7, 8});
  EXPECT_EQ(packet, (Bytes{0xc1, 0x49, 7, 8}));
  const auto parts = bedrock::split_packet(packet).value_or(bedrock::PacketParts{});
  EXPECT_EQ(parts.header, (bedrock::PacketHeader{.id = 193, .sender = 1, .target = 2}));
  EXPECT_EQ(Bytes(parts.body.begin(), parts.body.end()), (Bytes{7, 8}));
  EXPECT_EQ(bedrock::make_packet({.id = 1023, .sender = 3, .target = 3}, {}), (Bytes{0xff, 0x7f}));
}

TEST(BedrockPacket, BadHeadersAreRefused) {
  for (const Bytes& packet : {Bytes{}, Bytes{0x80}, Bytes{0x80, 0x80, 0x01}}) {
    EXPECT_FALSE(bedrock::split_packet(packet));
  }
  EXPECT_THROW(bedrock::make_packet({.id = 1024}, {}), std::invalid_argument);
  EXPECT_THROW(bedrock::make_packet({.sender = 4}, {}), std::invalid_argument);
  EXPECT_THROW(bedrock::make_packet({.target = 4}, {}), std::invalid_argument);
}

}  // namespace
}  // namespace tickferry::test
