// The cache of large packets, and the deflate of batches of small ones.
#include <gmock/gmock.h>
#include <libdeflate.h>
#include <zlib.h>

#include <random>

#include "tickferry/detail/codec.hpp"

namespace tickferry::test {
namespace {

using detail::CompressionCache;

/// Bytes of `letters` values from `first`, which a fitting Huffman code shrinks.
Bytes text_over(unsigned first, unsigned letters, std::size_t size, unsigned seed) {
  std::mt19937 random{seed};
  Bytes bytes(size);
  for (auto& byte : bytes) byte = static_cast<std::uint8_t>(first + random() % letters);
  return bytes;
}

Bytes batch_of(const std::vector<Bytes>& packets) {
  detail::Buffer batch;
  for (const Bytes& packet : packets) detail::write_packet(batch.extend(detail::framed_size(packet)), packet);
  return {batch.data(), batch.data() + batch.size()};
}

std::vector<Bytes> gameplay(unsigned first, unsigned seed) {
  std::vector<Bytes> packets;
  while (packets.size() < 30) packets.push_back(text_over(first, 16, 100, seed++ * 31));
  return packets;
}

/// A connection on a thread's workspace. A frame is its header, its id byte and the compressed batch.
class Sender final : private Transport {
 public:
  explicit Sender(detail::Workspace& workspace, const CompressionOptions& options = {})
      : chain_{new Chain{*this, {}, &workspace}} {
    chain_->enable_compression(options);
  }

  std::vector<Bytes> frames_for(const std::vector<Bytes>& packets, SendOptions options = {}) {
    for (const Bytes& packet : packets) chain_->send(packet, options);
    chain_->flush();
    return std::exchange(frames_, {});
  }

 private:
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    frames_.emplace_back(frame.begin(), frame.end());
    return true;
  }

  std::unique_ptr<Chain> chain_;
  std::vector<Bytes> frames_;
};

Bytes zlib_reads(const Bytes& frame) {
  if (frame.at(1) == 0xff) return {frame.begin() + 2, frame.end()};
  Bytes batch(1U << 18U);
  z_stream stream{};
  inflateInit2(&stream, -MAX_WBITS);
  stream.next_in = frame.data() + 2;
  stream.avail_in = static_cast<uInt>(frame.size() - 2);
  stream.next_out = batch.data();
  stream.avail_out = static_cast<uInt>(batch.size());
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0U);
  batch.resize(stream.total_out);
  inflateEnd(&stream);
  return batch;
}

std::vector<Bytes> libdeflate_frame(const std::vector<Bytes>& packets, int level) {
  const Bytes batch = batch_of(packets);
  Bytes frame{0xfe, 0x00};
  frame.resize(2 * batch.size());
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(level);
  frame.resize(
      2 + libdeflate_deflate_compress(compressor, batch.data(), batch.size(), &frame[2], frame.size() - 2));
  libdeflate_free_compressor(compressor);
  return {frame};
}

TEST(Deflate, ZlibReadsEveryBatchWhateverWasLearnedBefore) {
  detail::Workspace workspace;
  Sender sender{workspace, {.threshold = 1, .plain_if_larger = false}};
  std::mt19937 random{3};
  for (unsigned round = 0; round < 600; ++round) {
    std::vector<Bytes> packets(1 + random() % (round % 50 == 0 ? 120 : 6));
    const unsigned letters = 1U << random() % 9;
    for (Bytes& packet : packets)
      packet = text_over(round, letters, 1 + random() % (round % 3 == 0 ? 20 : 2000), round);
    if (round % 5 == 0) packets.back() = text_over(0, 256, 1 + random() % 2000, round);
    const std::vector<Bytes> frames = sender.frames_for(packets);
    ASSERT_EQ(frames.size(), 1U);
    ASSERT_EQ(zlib_reads(frames[0]), batch_of(packets)) << "round " << round;
  }
}

TEST(Deflate, NoiseOfManyBlocksFitsItsBuffer) {
  detail::Workspace workspace;
  std::vector<Bytes> packets(100);
  for (unsigned seed = 0; seed < packets.size(); ++seed) packets[seed] = text_over(0, 256, 2000, seed);
  EXPECT_EQ(zlib_reads(Sender{workspace, {.plain_if_larger = false}}.frames_for(packets).at(0)),
            batch_of(packets));
}

TEST(Deflate, AConnectionsFramesShowNothingOfAnothers) {
  detail::Workspace quiet;
  detail::Workspace busy;
  Sender alone{quiet};
  Sender among_others{busy};
  Sender other{busy};
  for (unsigned tick = 0; tick < 140; ++tick) {
    other.frames_for(gameplay(200, tick));
    ASSERT_EQ(among_others.frames_for(gameplay('a', tick)), alone.frames_for(gameplay('a', tick)));
  }
}

TEST(Deflate, CodesFollowTheTrafficEvery128Batches) {
  if (!detail::has_isal()) GTEST_SKIP() << "built without ISA-L";
  detail::Workspace workspace;
  Sender sender{workspace};
  const std::size_t fitting = sender.frames_for(gameplay('a', 1)).at(0).size();
  EXPECT_LT(fitting, 2100U);
  for (int batch = 1; batch < 128; ++batch)
    ASSERT_GT(sender.frames_for(gameplay(200, 1)).at(0).size(), 3000U);
  EXPECT_LT(sender.frames_for(gameplay(200, 1)).at(0).size(), 2100U);
}

TEST(Deflate, HigherLevelsAndLargePacketsAreLibdeflates) {
  detail::Workspace workspace;
  std::vector<Bytes> packets = gameplay('a', 1);
  for (const int level : {2, 6, 12})
    EXPECT_EQ(Sender(workspace, {.level = level}).frames_for(packets), libdeflate_frame(packets, level));
  EXPECT_EQ(Sender{workspace}.frames_for(packets) != libdeflate_frame(packets, 1), detail::has_isal());
  packets.push_back(text_over('a', 16, detail::large_packet, 1));
  EXPECT_EQ(Sender{workspace}.frames_for(packets), libdeflate_frame(packets, 1));
}

class Cache : public testing::Test {
 protected:
  Cache() { cache.set_capacity(100'000); }

  detail::Workspace workspace;
  CompressionCache& cache = workspace.cache;
  const Bytes chunk = text_over('a', 16, 5000, 1);
  const Bytes small{1, 2, 3};
};

TEST_F(Cache, ALargePacketLeavesAloneAndIsCompressedOnce) {
  const std::vector<Bytes> first = Sender{workspace}.frames_for({small, small, chunk, chunk, small});
  ASSERT_EQ(first.size(), 4U);
  EXPECT_EQ(zlib_reads(first[0]), batch_of({small, small}));
  EXPECT_EQ(first[1], libdeflate_frame({chunk}, 1)[0]);
  EXPECT_EQ(first[2], first[1]);
  EXPECT_EQ(zlib_reads(first[3]), batch_of({small}));
  EXPECT_EQ(Sender{workspace}.frames_for({chunk}), std::vector<Bytes>{first[1]});
  EXPECT_EQ(cache.misses(), 1U);
  EXPECT_EQ(cache.hits(), 2U);
}

TEST_F(Cache, EachSettingHasItsOwnPayload) {
  const std::vector<CompressionOptions> settings{
      {}, {.level = 9}, {.algorithm = Compression::snappy}, {.id_byte = false}, {.plain_if_larger = false}};
  detail::Workspace uncached;
  for (int round = 0; round < 2; ++round) {
    for (const CompressionOptions& options : settings)
      EXPECT_EQ(Sender(workspace, options).frames_for({chunk}),
                Sender(uncached, options).frames_for({chunk}));
  }
  EXPECT_EQ(cache.hits(), settings.size());
}

TEST_F(Cache, ABatchStaysWholeWhereThePacketAloneWouldNotBeCompressed) {
  const std::vector<Bytes> packets{small, chunk, chunk};
  EXPECT_EQ(Sender(workspace, {.threshold = 6000}).frames_for(packets), libdeflate_frame(packets, 1));
  EXPECT_EQ(Sender(workspace, {.threshold = 0}).frames_for(packets).size(), 1U);
  EXPECT_EQ(Sender(workspace, {.algorithm = Compression::none}).frames_for(packets).size(), 1U);
  EXPECT_EQ(cache.misses() + cache.bytes(), 0U);
}

TEST_F(Cache, ALargePacketThatIsNotCompressibleIsAFrameAndStaysOut) {
  EXPECT_EQ(Sender{workspace}.frames_for({small, chunk, chunk}, {.compressible = false}).size(), 3U);
  EXPECT_EQ(cache.misses() + cache.bytes(), 0U);
}

TEST_F(Cache, TheSameHashIsNotEnough) {
  Bytes almost = chunk;
  almost[2500] ^= 1U;
  cache.insert({chunk, {}, 7}, small);
  EXPECT_FALSE(cache.find({almost, {}, 7}));
  EXPECT_FALSE(cache.find({ByteView{chunk}.first(4999), {}, 7}));
  EXPECT_FALSE(cache.find({chunk, {.level = 2}, 7}));
  EXPECT_TRUE(cache.find({chunk, {}, 7}));

  const std::size_t one_entry = cache.bytes();
  cache.insert({almost, {}, 7}, bytes_of("new"));
  EXPECT_EQ(text_of(cache.find({almost, {}, 7}).value_or(ByteView{})), "new");
  EXPECT_EQ(cache.bytes(), one_entry);
}

TEST_F(Cache, StaysWithinItsSizeAndKeepsWhatIsInUse) {
  Sender sender{workspace};
  for (unsigned seed = 2; seed < 60; ++seed) {
    sender.frames_for({chunk, text_over('a', 16, 5000, seed)});
    ASSERT_LE(cache.bytes(), 100'000U);
  }
  EXPECT_GT(cache.bytes(), 90'000U);
  sender.frames_for({text_over('a', 16, 90'000, 1), text_over('a', 16, 5000, 2)});
  EXPECT_EQ(cache.hits(), 57U);
  sender.frames_for({chunk, text_over('a', 16, 5000, 59)});
  EXPECT_EQ(cache.hits(), 59U);
}

}  // namespace
}  // namespace tickferry::test
