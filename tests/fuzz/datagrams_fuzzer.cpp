// Versions 2 and 3 of the native wire. The input is a script of what a network does to real frames, checked
// against a model; and then raw frames, for a salt and for each end of a handshake.
#include <map>
#include <set>

#include "frame_input.hpp"
#include "tickferry/detail/codec.hpp"
#include "tickferry/detail/handshake.hpp"
#include "tickferry/detail/noise.hpp"

namespace tickferry::test {
namespace {

struct SentFrame {
  Bytes frame;
  Bytes packet;
  Reliability reliability;
  std::uint64_t counter;
};

class Network {
 public:
  Network() {
    for (WiredChain* end : {&sender_, &receiver_})
      end->chain.enable_encryption(Cipher::aes_gcm_datagram, {1});
    require(receiver_.decode(sender_.encode({{{1}}})).outcome == "ok", "the key is proven");
    ++next_sent_[0], ++next_due_[0];
  }

  void send(std::uint8_t how, std::size_t count) {
    const SendOptions options{.reliability = static_cast<Reliability>(how % 4),
                              .channel = static_cast<std::uint8_t>(how / 4 % 4)};
    for (; count != 0 && sent_.size() < 3000; --count) {
      const Bytes packet{how, static_cast<std::uint8_t>(sent_.size()),
                         static_cast<std::uint8_t>(sent_.size() >> 8U)};
      sender_.chain.send(packet, options);
      sender_.chain.flush();
      const Bytes frame = sender_.encode().at(0);
      sent_.push_back({frame, packet, options.reliability, next_sent_[frame[1]]++});
    }
  }

  /// False once the connection has ended. With a `change`, the frame is damaged.
  bool deliver(std::size_t index, std::uint8_t change) {
    if (sent_.empty()) return true;
    const SentFrame& sent = sent_[index % sent_.size()];
    Bytes frame = sent.frame;
    if (change != 0) frame[change % frame.size()] ^= change;
    const Decoded got = receiver_.decode({frame});
    if (change != 0) {
      require(got.batches.empty(), "a damaged frame is not delivered");
      return got.outcome == "ok";
    }
    std::uint64_t& due = next_due_[frame[1]];
    bool accepted = sent.counter == due;
    if (sent.reliability == Reliability::unreliable_sequenced) accepted = sent.counter >= due;
    if (sent.reliability == Reliability::unreliable)
      accepted = sent.counter + 1024 >= due && delivered_.insert(sent.packet).second;
    if (accepted) due = std::max(due, sent.counter + 1);
    require(got.batches == (accepted ? Batches{{sent.packet}} : Batches{}),
            "a frame is delivered when the model says");
    require((got.outcome == "ok") == (accepted || detail::may_be_lost(sent.reliability)),
            "only a reliable frame out of place is a fault");
    return got.outcome == "ok";
  }

  void inject(const std::vector<Bytes>& frames) {
    require(receiver_.decode(frames).batches.empty(), "no frame is made without the key");
  }

 private:
  WiredChain sender_{{.format = Format::native}};
  WiredChain receiver_{{.format = Format::native, .side = Side::client}};
  std::vector<SentFrame> sent_;
  std::map<std::uint8_t, std::uint64_t> next_sent_;  // by lane
  std::map<std::uint8_t, std::uint64_t> next_due_;
  std::set<Bytes> delivered_;
};

void fuzz_network(ByteView script) {
  Network network;
  for (; script.size() >= 4; script = script.subspan(4)) {
    if (script[0] % 2 == 0) {
      network.send(script[1], script[2]);
    } else if (!network.deliver(script[1] * 256U + script[2], script[0] % 8 == 7 ? script[3] : 0)) {
      return;
    }
  }
}

void fuzz_salt(const std::vector<Bytes>& frames) {
  for (const std::size_t before_key : {std::size_t{0}, frames.size() / 2}) {
    const auto middle = frames.begin() + static_cast<std::ptrdiff_t>(before_key);
    WiredChain receiver{{.format = Format::native}};
    if (receiver.decode({frames.begin(), middle}).outcome != "ok") continue;
    receiver.chain.enable_encryption(Cipher::aes_gcm_salted, {1}, Direction::inbound);
    require(receiver.decode({middle, frames.end()}).batches.empty(), "no salt makes up for the key");
  }
}

void fuzz_handshake(Side side, const std::vector<Bytes>& frames) {
  static const Key identity{1};
  static const Key server_key = detail::public_key_of(identity);
  const bool is_server = side == Side::server;
  detail::SeenHellos seen;
  const detail::HandshakeKey key{server_key, is_server ? &identity : nullptr, is_server ? &seen : nullptr};
  detail::Workspace workspace;
  WiredChain wire;
  detail::Codec codec{wire, {.format = Format::native, .side = side}, workspace, &key};
  if (!is_server) codec.framing().send_hello();
  try {
    for (const Bytes& frame : frames) {
      codec.feed(frame);
      require(!codec.receive_batch(), "a stranger delivers nothing");
      require(!codec.state.secured, "a stranger does not finish the handshake");
    }
  } catch (const Fault& fault) {
    require(*fault.what() != '\0', "a fault has a detail");
  }
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  if (size == 0) return 0;
  const ByteView rest{data + 1, size - 1};
  switch (data[0] % 4) {
    case 0: test::fuzz_network(rest); break;
    case 1:
      test::Network{}.inject(test::split_frames(rest));
      test::fuzz_salt(test::split_frames(rest));
      break;
    default: test::fuzz_handshake(data[0] % 4 == 2 ? Side::server : Side::client, test::split_frames(rest));
  }
  return 0;
}
