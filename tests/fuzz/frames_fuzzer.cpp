// Each input is decoded three ways: in the clear, as if it were encrypted, and truly encrypted, which takes
// it past the checksum.
#include "frame_input.hpp"
#include "tickferry/bedrock.hpp"

namespace tickferry::test {
namespace {

constexpr Key key{42};
constexpr std::size_t max_batch = 100'000;
constexpr std::size_t max_packets = 64;

Decoded decode(const FuzzCodec& codec, Cipher cipher, const std::vector<Bytes>& frames) {
  WiredChain receiver{
      {.format = codec.format, .side = Side::client, .max_batch = max_batch, .max_packets = max_packets}};
  receiver.chain.enable_compression({.algorithm = codec.compression, .id_byte = codec.id_byte});
  receiver.chain.enable_encryption(cipher, key);
  return receiver.decode(frames);
}

/// Encrypts what follows each frame's first byte.
std::vector<Bytes> seal(const FuzzCodec& codec, const std::vector<Bytes>& frames) {
  struct Substitute final : Peer {
    explicit Substitute(const Bytes*& source) : frame{source} {}
    void send(ByteView /*batch*/, SendOptions options) override {
      next().send(ByteView{*frame}.subspan(1), options);
    }
    const Bytes*& frame;
  };
  const Bytes* current = nullptr;
  ChainOptions options{.format = codec.format};
  options.peers.push_back({std::make_unique<Substitute>(current), Position::below_compression});
  WiredChain sender{std::move(options)};
  sender.chain.enable_encryption(codec.cipher, key);
  std::vector<Bytes> sealed = frames;
  for (Bytes& frame : sealed) {
    if (frame.empty()) continue;
    current = &frame;
    const std::uint8_t first = frame.front();
    frame = sender.encode({{Bytes{0}}}).at(0);
    frame.front() = first;
  }
  return sealed;
}

void fuzz(const FuzzCodec& codec, const std::vector<Bytes>& frames) {
  const Decoded clear = decode(codec, Cipher::none, frames);
  for (const auto& batch : clear.batches) {
    std::size_t bytes = 0;
    for (const Bytes& packet : batch) {
      require(!packet.empty(), "no packet is empty");
      const auto parts = bedrock::split_packet(packet);
      require(!parts || parts->body.size() < packet.size(), "a header takes a byte");
      bytes += packet.size();
    }
    require(bytes < max_batch && batch.size() <= max_packets, "the limits hold");
  }
  if (codec.cipher == Cipher::none) return;
  require(decode(codec, codec.cipher, frames).batches.empty(), "a forged frame delivers nothing");
  const Decoded sealed = decode(codec, codec.cipher, seal(codec, frames));
  require(sealed.batches == clear.batches && sealed.outcome == clear.outcome, "encryption changes no result");
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry::test;
  static const std::vector<FuzzCodec> codecs = fuzz_codecs();
  if (size != 0) fuzz(codecs[data[0] % codecs.size()], split_frames({data + 1, size - 1}));
  return 0;
}
