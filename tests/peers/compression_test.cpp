// The cache of large packets, and the deflate of batches of small ones.
#include <gmock/gmock.h>
#include <libdeflate.h>
#include <zlib.h>

#include <random>

#include "tickferry/detail/codec.hpp"

namespace tickferry::test {
namespace {

using detail::Audience;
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

TEST(Deflate, LearnedCodesCostLittleMoreThanABatchsOwn) {
  // Noise among zeros, as in positions. A sample of it is uneven by chance alone.
  const auto positions = [](unsigned seed) {
    std::vector<Bytes> packets(100);
    for (Bytes& packet : packets) (packet = text_over(0, 256, 16, seed++)).resize(24);
    return packets;
  };
  detail::Workspace workspace;
  Sender sender{workspace};
  std::size_t learned = 0;
  std::size_t own = 0;
  for (unsigned tick = 0; tick < 20; ++tick) {
    learned += sender.frames_for(positions(tick * 100)).at(0).size();
    own += libdeflate_frame(positions(tick * 100), 1).at(0).size();
  }
  EXPECT_LT(learned, own * 104 / 100);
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
  EXPECT_EQ(zlib_reads(first[1]), batch_of({chunk}));
  EXPECT_EQ(first[2], first[1]);
  EXPECT_EQ(zlib_reads(first[3]), batch_of({small}));
  EXPECT_EQ(Sender{workspace}.frames_for({chunk}), std::vector<Bytes>{first[1]});
  EXPECT_EQ(cache.misses(), 1U);
  EXPECT_EQ(cache.hits(), 2U);
}

TEST_F(Cache, EachSettingHasItsOwnPayload) {
  const std::vector<CompressionOptions> settings{
      {}, {.level = 9}, {.algorithm = Compression::snappy}, {.id_byte = false}, {.plain_if_larger = false}};
  for (int round = 0; round < 2; ++round) {
    for (const CompressionOptions& options : settings) {
      detail::Workspace fresh;
      fresh.cache.set_capacity(100'000);
      EXPECT_EQ(Sender(workspace, options).frames_for({chunk}), Sender(fresh, options).frames_for({chunk}));
    }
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
  EXPECT_FALSE(cache.find({almost, {}, 7}, Audience::player));
  EXPECT_FALSE(cache.find({ByteView{chunk}.first(4999), {}, 7}, Audience::player));
  EXPECT_FALSE(cache.find({chunk, {.level = 2}, 7}, Audience::player));
  EXPECT_TRUE(cache.find({chunk, {}, 7}, Audience::player));

  const std::size_t one_entry = cache.bytes();
  cache.insert({almost, {}, 7}, bytes_of("new"));
  EXPECT_EQ(text_of(cache.find({almost, {}, 7}, Audience::player).value_or(ByteView{})), "new");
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

TEST_F(Cache, ZlibReadsTheFirstFrameOfAnyLargePacket) {
  cache.set_capacity(1'000'000);
  std::mt19937 random{1};
  Sender sender{workspace, {.plain_if_larger = false}};
  for (unsigned round = 0; round < 60; ++round) {
    const std::size_t size = round < 12 ? 65'527 + round : detail::large_packet + random() % 70'000;
    const Bytes packet = text_over(0, std::array{1U, 7U, 256U}[round % 3], size, round);
    ASSERT_EQ(zlib_reads(sender.frames_for({packet}).at(0)), batch_of({packet})) << "round " << round;
  }
}

class IdleTime : public Cache {
 protected:
  IdleTime() { cache.set_capacity(1'000'000); }

  /// Words from a small vocabulary, in which a deeper search finds longer matches.
  static Bytes prose(std::size_t size, unsigned seed) {
    std::mt19937 random{seed};
    Bytes bytes;
    while (bytes.size() < size) {
      const Bytes word = text_over('a', 4, 6, static_cast<unsigned>(random() % 40));
      bytes.insert(bytes.end(), word.begin(), word.end());
    }
    return bytes;
  }
  std::vector<Bytes> send(const Bytes& packet, const CompressionOptions& options = {}) {
    return Sender{workspace, options}.frames_for({packet});
  }

  const Bytes terrain = prose(10'000, 1);
};

TEST_F(IdleTime, GoesToAPacketOnceItHasBeenSentTwice) {
  const std::vector<Bytes> draft = send(terrain);
  EXPECT_FALSE(workspace.use_idle_time());
  EXPECT_EQ(send(terrain), draft) << "no player waits for it";
  EXPECT_EQ(send(terrain), draft);
  const std::size_t held = cache.bytes();

  EXPECT_TRUE(workspace.use_idle_time());
  EXPECT_EQ(send(terrain), libdeflate_frame({terrain}, 7));
  EXPECT_LT(send(terrain).at(0).size(), draft.at(0).size());
  EXPECT_FALSE(workspace.use_idle_time());
  EXPECT_EQ(cache.bytes(), held);
}

TEST_F(IdleTime, GoesToAGroupsPacketOnlyIfItComesAgainLater) {
  workspace.from_group = true;
  for (int member = 0; member < 3; ++member) EXPECT_EQ(send(terrain), libdeflate_frame({terrain}, 1));
  EXPECT_FALSE(workspace.use_idle_time());
  send(terrain);
  EXPECT_TRUE(workspace.use_idle_time());
  EXPECT_EQ(send(terrain), libdeflate_frame({terrain}, 7));
}

TEST_F(IdleTime, AThreadThatWillHaveNoneWritesNoDraft) {
  EXPECT_EQ(send(terrain) != libdeflate_frame({terrain}, 1), detail::has_isal());
  workspace.writes_drafts = false;
  const Bytes other = prose(10'000, 2);
  EXPECT_EQ(send(other), libdeflate_frame({other}, 1));
}

// Each start falls in one of some thousand buckets of the match finder, and so a few fall in any given one.
TEST_F(IdleTime, ADraftSaysNothingOfWhereItsWorkspaceIs) {
  detail::Workspace elsewhere;
  elsewhere.cache.set_capacity(1);
  Sender here{workspace};
  Sender there{elsewhere};
  Bytes packet(detail::large_packet, 'z');
  for (unsigned seed = 0; seed < 8000; ++seed) {
    const Bytes start = text_over(0, 256, 8, seed);
    std::copy(start.begin(), start.end(), packet.begin());
    std::copy(start.begin(), start.end(), packet.begin() + 100);
    ASSERT_EQ(here.frames_for({packet}), there.frames_for({packet})) << "seed " << seed;
  }
}

TEST_F(IdleTime, ADraftOfAnySizeIsPlainDeflateAndHardlyGrows) {
  for (const std::size_t size : std::vector<std::size_t>{detail::large_packet, 32'767, 32'768, 65'533}) {
    for (const Bytes& packet : {prose(size, 1), Bytes(size, 0), text_over(0, 256, size, 1)}) {
      const Bytes frame = send(packet, {.plain_if_larger = false}).at(0);
      EXPECT_EQ(zlib_reads(frame), batch_of({packet}));
      EXPECT_LE(frame.size(), packet.size() + 32);
    }
  }
}

TEST_F(IdleTime, IsNotSpentWhereItWouldTakeLongOrGainNothing) {
  const Bytes huge = prose(70'000, 1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(send(huge), libdeflate_frame({huge}, 1));
    send(terrain, {.level = 7});
    send(terrain, {.algorithm = Compression::snappy});
  }
  EXPECT_EQ(cache.hits(), 3U);
  EXPECT_FALSE(workspace.use_idle_time());
}

TEST_F(IdleTime, KeepsTheSettingsAndNeverMakesAPayloadLarger) {
  const Bytes noise = text_over(0, 256, 5000, 1);
  const std::vector<Bytes> plain = send(noise);
  send(noise);
  for (int round = 0; round < 2; ++round) send(terrain, {.id_byte = false});
  while (workspace.use_idle_time()) {
  }
  EXPECT_EQ(send(noise), plain);
  std::vector<Bytes> without_id = libdeflate_frame({terrain}, 7);
  without_id[0].erase(without_id[0].begin() + 1);
  EXPECT_EQ(send(terrain, {.id_byte = false}), without_id);
}

TEST_F(IdleTime, ALoopThatHasNoneKeepsABoundedLineAndItsSize) {
  for (unsigned seed = 0; seed < 1100; ++seed) {
    const Bytes packet = text_over('a', 4, detail::large_packet, seed);
    Sender{workspace}.frames_for({packet, packet});
  }
  EXPECT_EQ(cache.waiting(), 1024U);
  while (workspace.use_idle_time()) {
  }
  for (unsigned seed = 0; seed < 100; ++seed) send(prose(10'000, seed));
  EXPECT_EQ(cache.waiting(), 0U);
  EXPECT_THAT(cache.bytes(), testing::AllOf(testing::Gt(980'000U), testing::Le(1'000'000U)));
}

}  // namespace
}  // namespace tickferry::test
