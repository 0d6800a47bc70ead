// NetherNet's joiner against a model of it, whose frames go to a chain that does not join.
#include "frame_input.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::test {
namespace {

constexpr std::size_t max_batch = 2000;
constexpr std::size_t most_held = max_batch + 72;

void fuzz_pieces(Compression compression, const std::vector<Bytes>& messages) {
  WiredChain joiner{{.format = Format::nethernet, .max_batch = max_batch}};
  WiredChain whole{{.format = Format::nethernet, .max_batch = max_batch, .piece_size = 0}};
  for (WiredChain* end : {&joiner, &whole}) end->chain.enable_compression({.algorithm = compression});

  Bytes frame;
  int due = -1;  // the next counter, inside a frame
  for (const Bytes& message : messages) {
    const Decoded got = joiner.decode({message});
    if (message.size() < 2) return require(got.outcome == "empty_piece", "an empty piece is refused");
    if (due >= 0 && message[0] != due)
      return require(got.outcome == "bad_counter", "a wrong counter is refused");
    if (message[0] == 0xff) return require(got.outcome == "too_many_pieces", "a 256th piece is refused");
    if (got.outcome == "bad_header")
      return require(&message == messages.data() && message[0] == 0xfe,
                     "only a first fe is taken for Bedrock");
    frame.insert(frame.end(), message.begin() + 1, message.end());
    if (frame.size() > most_held) return require(got.outcome == "too_large", "the limit holds");

    due = message[0] - 1;
    const Decoded expected = due < 0 ? whole.decode({std::exchange(frame, {})}) : Decoded{};
    require(got.batches == expected.batches && got.outcome == expected.outcome, "joining changes no result");
    if (got.outcome != "ok") return;
    require(joiner.chain.codec().state.joining == frame.size(), "what is held is counted");
  }
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  if (size == 0) return 0;
  test::fuzz_pieces(data[0] % 2 == 0 ? Compression::off : Compression::deflate,
                    test::split_frames({data + 1, size - 1}));
  return 0;
}
