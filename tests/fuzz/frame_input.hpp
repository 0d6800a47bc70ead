#pragma once
// An input of the frame and piece fuzzers: a byte that picks the codec, then frames, each behind two bytes of
// length.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "peers/wired_chain.hpp"

namespace tickferry::test {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

struct FuzzCodec {
  Format format;
  Compression compression;
  bool id_byte;
  Cipher cipher;
};

inline std::vector<FuzzCodec> fuzz_codecs() {
  std::vector<FuzzCodec> codecs{{Format::custom, Compression::off, true, Cipher::none},
                                {Format::native, Compression::off, true, Cipher::aes_gcm},
                                {Format::native, Compression::lz4, true, Cipher::aes_gcm}};
  for (const Cipher cipher : {Cipher::bedrock_ctr, Cipher::bedrock_cfb8}) {
    codecs.push_back({Format::bedrock, Compression::off, true, cipher});
    for (const Compression compression : {Compression::deflate, Compression::snappy}) {
      for (const bool id_byte : {true, false})
        codecs.push_back({Format::bedrock, compression, id_byte, cipher});
    }
  }
  return codecs;
}

inline std::vector<Bytes> split_frames(ByteView input) {
  std::vector<Bytes> frames;
  while (input.size() >= 2) {
    const ByteView frame =
        input.subspan(2, std::min(input[0] | std::size_t{input[1]} << 8U, input.size() - 2));
    frames.emplace_back(frame.begin(), frame.end());
    input = input.subspan(2 + frame.size());
  }
  return frames;
}

inline void append_frame(Bytes& input, ByteView frame) {
  input.push_back(static_cast<std::uint8_t>(frame.size()));
  input.push_back(static_cast<std::uint8_t>(frame.size() >> 8U));
  input.insert(input.end(), frame.begin(), frame.end());
}

}  // namespace tickferry::test
