// The input is a datagram. No fuzzer should find the signature, and an answer must be of no use to a forger.
#include "fuzz/frame_input.hpp"
#include "net/webrtc/stun.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  static const auto caller = detail::platform::SocketAddress::parse("::1", 1);
  const auto check = detail::webrtc::Check::parse({data, size});
  if (!check) return 0;
  test::require(!check->is_signed_with("a password"), "a forged check has passed");
  const Bytes answer = check->answer(caller, "a password");
  test::require(answer.size() < 2 * size, "an answer is much longer than its check");
  test::require(!detail::webrtc::Check::parse(answer), "an answer would be answered");
  return 0;
}
