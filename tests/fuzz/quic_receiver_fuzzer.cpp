// QUIC's Receiver. The input is a byte for the side, and then steps. A step's first byte is ff for a
// datagram. Otherwise it is a stream's number, plus 40 if that stream then ends. A second Receiver gets the
// streams byte by byte.
#include <optional>
#include <tuple>

#include "frame_input.hpp"
#include "net/quic/receiver.hpp"

namespace tickferry::test {
namespace {

namespace q = detail::quic;

constexpr std::size_t max_frame = 300;

/// The cause of its fault, if it has one.
std::optional<Cause> take_step(q::Receiver& receiver, ByteView step, bool byte_by_byte) {
  const std::size_t stream = step[0] & 0x3fU;
  ByteView bytes = step.subspan(1);
  try {
    if (step[0] == 0xff) return receiver.take_datagram(bytes), std::nullopt;
    for (; byte_by_byte && bytes.size() > 1; bytes = bytes.subspan(1))
      receiver.take_stream(stream, bytes.first(1));
    receiver.take_stream(stream, bytes);
    if ((step[0] & 0x40U) != 0) receiver.end_stream(stream);
    return std::nullopt;
  } catch (const Fault& fault) {
    return fault.cause();
  }
}

auto take_results(q::Receiver& receiver) {
  const q::Inbound inbound = std::exchange(receiver.inbound, {});
  std::vector<std::tuple<std::size_t, std::uint8_t, bool, std::optional<std::uint64_t>>> frames;
  std::size_t begin = 0;
  for (const auto& [end, channel, reliable, receipt] : inbound.frames) {
    require(end > begin && end - begin <= (reliable ? max_frame : UINT16_MAX), "a frame's size is in bounds");
    require(channel < q::control_lane && !(reliable && receipt), "a frame is of a kind that exists");
    frames.emplace_back(begin = end, channel, reliable, receipt);
  }
  require(begin == inbound.bytes.size(), "each byte belongs to a frame");
  const auto [url, token] = receiver.redirect.value_or(q::Receiver::Redirect{});
  return std::tuple{
      frames, std::string{text_of(inbound.bytes.view())}, receiver.receipts, receiver.token, url, token};
}

void fuzz_receiver(Side side, const std::vector<Bytes>& steps) {
  q::Receiver whole{side, {max_frame, "the fuzzer's limit"}};
  q::Receiver cut{side, {max_frame, "the fuzzer's limit"}};
  std::size_t come = 0;
  for (const Bytes& step : steps) {
    if (step.empty()) continue;
    const std::optional<Cause> fault = take_step(whole, step, false);
    require(take_step(cut, step, true) == fault, "cutting changes no fault");
    require(take_results(whole) == take_results(cut), "cutting changes no result");
    if (fault) return;
    come += step.size();
    require(whole.size() == cut.size() && whole.size() <= come, "it holds no more than has come");
    require(side == Side::server ? !whole.redirect : !whole.token,
            "a message for the other side does nothing");
  }
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  if (size != 0)
    test::fuzz_receiver(data[0] % 2 == 0 ? Side::server : Side::client,
                        test::split_frames({data + 1, size - 1}));
  return 0;
}
