// What a peer can do once DTLS is over: any chunks to the guard and dcSCTP, and any messages to the channels.
// The input is a byte that picks the dialect, and then steps, each behind two bytes of length.
#include "fuzz/frame_input.hpp"
#include "net/webrtc/channels.hpp"
#include "webrtc/associations.hpp"

namespace {

using namespace tickferry;
using namespace tickferry::test::webrtc;
using detail::big_endian_at;
using detail::webrtc::Dialect;

constexpr std::size_t max_frame = 4000;

struct Ends : Associations {
  explicit Ends(Dialect dialect) : channels{*server, dialect, 2000, {max_frame, "the limit"}} {
    const bool bedrock = dialect == Dialect::nethernet;
    server->messages = {{1, 50, open_request(bedrock ? "ReliableDataChannel" : "reliable")},
                        {3, 50, open_request(bedrock ? "UnreliableDataChannel" : "unreliable")},
                        {5, 50, open_request("farewell")}};
    server->output.take();
    server->send({7, 53, {0}}, Delivery::reliable);
    server->advance();
    const Bytes packet = server->output.take().at(0);
    servers_tsn = big_endian_at<std::uint32_t>(packet, packet.size() - 16);
    channels.read();
  }

  /// The input's sequence numbers count from those that the ends began with.
  void inject_relative(Bytes chunks) const {
    const auto add = [&](const std::uint8_t* at, std::uint32_t base) {
      Bytes sum;
      append_big_endian(sum, big_endian_at<std::uint32_t>({at, 4}, 0) + base);
      std::copy(sum.begin(), sum.end(), chunks.begin() + (at - chunks.data()));
    };
    ByteView rest = chunks;
    while (const auto chunk = detail::sctp::take_chunk(rest)) {
      using detail::sctp::ChunkType;
      const ByteView value = chunk->value();
      if (chunk->type() == ChunkType::reconfig && value.size() >= 16) {
        add(&value[4], next_tsn - 1), add(&value[12], next_tsn - 1);
      } else if (value.size() >= 4 &&
                 (chunk->type() == ChunkType::data || chunk->type() == ChunkType::forward_tsn)) {
        add(value.data(), next_tsn - 1);
      } else if (value.size() >= 4 && chunk->type() == ChunkType::sack) {
        add(value.data(), servers_tsn - 1);
      }
    }
    inject({chunks});
  }

  void step(std::uint8_t kind, const Bytes& bytes) {
    const auto byte = [&](std::size_t index) {
      return index < bytes.size() ? bytes[index] : std::uint8_t{0};
    };
    const std::uint16_t stream = byte(0) % 8;
    if (kind == 0 && bytes.size() < 1400) inject_relative(bytes);
    if (kind == 1 && bytes.size() > 2)
      server->messages.push_back({stream, byte(1) % 2 == 0 ? 53U : 50U, {bytes.begin() + 2, bytes.end()}});
    if (const auto reliability = static_cast<Reliability>(byte(0) % 4);
        kind == 2 && channels.has_room(reliability))
      channels.send(0, Bytes(1 + (byte(1) * std::size_t{7}), 'x'), reliability);
    if (kind == 3) {
      server->now += std::chrono::milliseconds{byte(0) * 10};
      server->ping();
    }
    if (kind == 4) pass(std::chrono::milliseconds{300});
    if (kind == 5) client->reset({&stream, 1});
    if (kind == 6) channels.close(CloseReason{});
    channels.read();
    server->advance();
  }

  detail::webrtc::Channels channels;
  std::uint32_t servers_tsn = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  Ends ends{static_cast<Dialect>(data[0] % 3)};
  try {
    for (const Bytes& step : test::split_frames({data + 1, size - 1})) {
      if (ends.server->end) break;
      if (!step.empty()) ends.step(step[0] % 7, {step.begin() + 1, step.end()});
      test::require(ends.server->memory() < 300 * (size + 4096), "it holds more than it was sent");
      test::require(ends.server->in_flight.messages < 8192, "a message has ended twice");
      for (const auto& frame : std::exchange(ends.channels.frames, {}))
        test::require(!frame.bytes.empty() && frame.bytes.size() <= max_frame,
                      "a frame is outside its limits");
    }
  } catch (const Fault&) {  // NOLINT(bugprone-empty-catch): it would end that connection
  }
  return 0;
}
