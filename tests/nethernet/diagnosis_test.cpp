// What a frame of the wrong kind is told.
#include <gmock/gmock.h>
#include <zlib.h>

#include "peers/wired_chain.hpp"
#include "support/vectors.hpp"

namespace tickferry::test {
namespace {

struct Codec {
  Format format = Format::bedrock;
  Compression compression = Compression::off;
  bool id_byte = true;
  std::size_t piece_size = CodecOptions{}.piece_size;
};

std::unique_ptr<WiredChain> chain_for(const Codec& codec) {
  auto wired =
      std::make_unique<WiredChain>(ChainOptions{.format = codec.format, .piece_size = codec.piece_size});
  wired->chain.enable_compression({.algorithm = codec.compression, .id_byte = codec.id_byte});
  return wired;
}

const Batches first_frame{{from_hex("c10100000891")}};
const Batches compressible{{Bytes(3000, 9)}};

void expect_advice(const std::vector<Bytes>& frames, const Codec& reader, const std::string& byte,
                   const std::string& advice) {
  const Decoded decoded = chain_for(reader)->decode(frames);
  EXPECT_THAT(decoded.detail, testing::AllOf(testing::HasSubstr(" " + byte), testing::EndsWith(advice)));
  EXPECT_LE(decoded.detail.size(), 256U) << "the inspector would cut it";
}

TEST(WrongKind, NetherNetGivenToBedrock) {
  const std::string advice = R"(try format = "nethernet")";
  expect_advice(chain_for({Format::nethernet})->encode(first_frame), {}, "00", advice);
  expect_advice(chain_for({Format::nethernet, Compression::deflate})->encode(compressible), {}, "00", advice);
  expect_advice(chain_for({Format::nethernet, Compression::none, true, 1000})->encode(compressible), {}, "03",
                advice);
  expect_advice({from_hex("06c10100000891")}, {}, "06", advice + " with piece_size = 0");
}

TEST(WrongKind, BedrockGivenToNetherNet) {
  const std::string advice = R"(try format = "bedrock")";
  for (const std::size_t piece_size : {0U, 10'000U}) {
    for (const Compression compression : {Compression::off, Compression::deflate}) {
      const Codec reader{Format::nethernet, compression, true, piece_size};
      expect_advice(chain_for({})->encode(first_frame), reader, "fe", advice);
      expect_advice(chain_for({.compression = Compression::deflate})->encode(compressible), reader, "fe",
                    advice);
    }
  }
  expect_advice(words_from_hex("fe123456 fe789abc"), {Format::nethernet}, "fe", advice);  // encrypted
}

TEST(WrongKind, BedrockAndNativeGivenToEachOther) {
  expect_advice(chain_for({})->encode(first_frame), {Format::native}, "fe", R"(try format = "bedrock")");
  expect_advice(chain_for({Format::native})->encode(first_frame), {}, "01", R"(try format = "native")");
}

TEST(WrongKind, ACounterGivenToAConnectionWithoutPieces) {
  for (const Compression compression : {Compression::off, Compression::deflate}) {
    expect_advice(chain_for({Format::nethernet, compression})->encode(first_frame),
                  {Format::nethernet, compression, true, 0}, "00", "try a piece_size above 0");
  }
}

TEST(WrongKind, AMissingCompressionId) {
  for (const Format format : {Format::bedrock, Format::nethernet}) {
    expect_advice(chain_for({format})->encode(first_frame), {format, Compression::deflate}, "06",
                  R"(no compression id: try compression = "off", or switch later)");
  }
  const std::vector<Bytes> snappy =
      chain_for({Format::bedrock, Compression::snappy, false})->encode(compressible);
  const std::vector<Bytes> deflated{from_hex("fe5bc3c499380a880500")};
  for (const Compression reader : {Compression::off, Compression::deflate}) {
    expect_advice(snappy, {.compression = reader}, "ba",
                  R"(try compression = "snappy" with id_byte = false)");
    expect_advice(deflated, {.compression = reader}, "5b",
                  R"(try compression = "deflate" with id_byte = false)");
  }
}

TEST(WrongKind, AnIdThatIsNotExpected) {
  const std::vector<Bytes> frames = chain_for({.compression = Compression::deflate})->encode(compressible);
  for (const Codec& reader : {Codec{}, Codec{Format::bedrock, Compression::deflate, false}})
    expect_advice(frames, reader, "00", R"(try compression = "deflate" with id_byte = true)");
}

TEST(WrongKind, ZlibFromBefore1_16) {
  const Bytes batch = from_hex("06c10100000891");
  for (const int level : {1, 6, 9}) {
    Bytes frame(100, 0xfe);
    uLongf size = 99;
    ASSERT_EQ(compress2(&frame[1], &size, batch.data(), static_cast<uLong>(batch.size()), level), Z_OK);
    frame.resize(1 + size);
    for (const Codec& reader : {Codec{}, Codec{.compression = Compression::deflate},
                                Codec{Format::bedrock, Compression::deflate, false}})
      expect_advice({frame}, reader, "78",
                    R"(before 1.16, which needs format = "custom" and a peer of your own)");
  }
}

TEST(WrongKind, GarbageGetsItsByteAndNoAdvice) {
  EXPECT_EQ(chain_for({})->decode({from_hex("47455420")}).detail,
            "a frame starts with 47, and those of the bedrock format with fe");
  EXPECT_EQ(chain_for({.compression = Compression::deflate})->decode({from_hex("fe47455420")}).detail,
            "a frame's compression id is 47, which the bedrock format lacks");
}

}  // namespace
}  // namespace tickferry::test
