// The input is an offer. It is refused, or gets an answer to which it has added no line.
#include <stdexcept>

#include "fuzz/frame_input.hpp"
#include "net/webrtc/sdp.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  using namespace detail::webrtc;
  Offer offer;
  try {
    offer = Offer::parse(text_of({data, size}));
  } catch (const std::invalid_argument&) {
    return 0;
  }
  const Answer answer{"name", "password", {"sha-256", "00"}, {{"::1", 1}}, "x"};
  const auto breaks_in = [&](const Offer& answered) {
    const std::string text = answer.text(answered);
    return std::count_if(text.begin(), text.end(), [](char each) { return each < ' ' || each > '~'; });
  };
  test::require(
      breaks_in(offer) == breaks_in({.mid = offer.mid.empty() ? "" : "0", .bundles = offer.bundles}),
      "the offer has put something into the answer");
  test::require(offer.max_message >= 1024 && !offer.fingerprints.empty(), "an offer of no use has passed");
  return 0;
}
