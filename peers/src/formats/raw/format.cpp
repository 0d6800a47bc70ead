// Each message of the transport is one packet, as it is, so that a peer needs nothing of this library.
#include "tickferry/detail/codec.hpp"

namespace tickferry::detail {
namespace {

class RawFraming final : public Framing {
 public:
  explicit RawFraming(CodecState& state) : state_{state} {}

  void send(ByteView batch, SendOptions options) override {
    state_.unreliable_packets = 1;
    while (!batch.empty()) next().send(take_packet(batch), options);
  }

  // A message of no bytes, as some clients send to keep a link alive, is a batch of no packets.
  std::optional<ByteView> receive() override {
    const auto message = next().receive();
    if (!message || message->empty()) return message;
    Buffer& batch = state_.workspace->decompressed;
    write_packet(batch.reset(framed_size(*message)), *message);
    return batch.view();
  }

 private:
  CodecState& state_;
};

}  // namespace

extern constinit const WireFormat raw_format{
    .name = "raw",
    .make_framing = [](CodecState& state, const HandshakeKey* /*key*/) -> std::unique_ptr<Framing> {
      return std::make_unique<RawFraming>(state);
    },
    .why_no_cipher = "its packets travel as they are, so take a transport that encrypts, such as wss",
    .has_batches = false,
    .has_switches = false};

}  // namespace tickferry::detail
