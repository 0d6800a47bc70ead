#include "net/webrtc/sdp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "net/webrtc/dcsctp/association.hpp"
#include "net/webrtc/dtls.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::webrtc {
namespace {

[[noreturn]] void refuse_offer(const std::string& why) { throw std::invalid_argument{"the offer " + why}; }

/// Removes from `text` what is before `separator`, and that too.
std::string_view cut(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string word_in(std::string_view value, std::string_view attribute) {
  const auto is_plain = [](char each) { return each > ' ' && each <= '~' && each != ':'; };
  if (value.empty() || value.size() > 256 || !std::all_of(value.begin(), value.end(), is_plain))
    refuse_offer(fmt::format("has a malformed a={}", attribute));
  return std::string{value};
}

template <class Number>
Number number_in(std::string_view value, std::string_view attribute) {
  Number number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc{} || end != value.data() + value.size())
    refuse_offer(fmt::format("has no fitting number in a={}", attribute));
  return number;
}

void read_attribute(std::string_view value, Offer& offer) {
  const std::string_view name = cut(value, ':');
  if (name == "ice-ufrag") {
    offer.ice_name = word_in(value, name);
  } else if (name == "mid") {
    offer.mid = word_in(value, name);
  } else if (name == "group") {
    offer.bundles = offer.bundles || value.starts_with("BUNDLE ");
  } else if (name == "setup") {
    if (value != "active" && value != "passive" && value != "actpass")
      refuse_offer("has a malformed a=setup");
    offer.own_role = value == "active" ? Side::server : Side::client;
  } else if (name == "fingerprint") {
    if (offer.fingerprints.size() == 8 || value.size() > 256)
      refuse_offer("has too many or too long fingerprints");
    const std::string_view algorithm = cut(value, ' ');
    offer.fingerprints.push_back({std::string{algorithm}, std::string{value}});
  } else if (name == "sctp-port" || name == "sctpmap") {
    offer.sctp_port = number_in<std::uint16_t>(cut(value, ' '), name);
  } else if (name == "max-message-size") {
    const auto size = number_in<std::uint64_t>(value, name);  // 0 is any
    if (size != 0 && size < 1024) refuse_offer("takes only messages of under 1,024 bytes");
    offer.max_message = static_cast<std::uint32_t>(
        size == 0 ? sctp::largest_message : std::min<std::uint64_t>(size, sctp::largest_message));
  } else if (name == "identity") {
    if (!offer.identity.empty()) refuse_offer("has more than one a=identity");
    offer.identity = cut(value, ' ');
  } else if (name == "ice-lite") {
    refuse_offer("is ICE-lite, as this server is, so neither would call the other");
  }
}

}  // namespace

Offer Offer::parse(std::string_view text) {
  if (text.size() > longest) refuse_offer("exceeds 32 KiB");
  text = trim(text);
  if (trim(cut(text, '\n')) != "v=0")
    refuse_offer("does not begin with the line v=0; send its SDP as it is, and not in JSON");
  Offer offer;
  bool has_section = false;
  while (!text.empty()) {
    const std::string_view line = trim(cut(text, '\n'));
    if (line.starts_with("a=")) read_attribute(line.substr(2), offer);
    if (!line.starts_with("m=")) continue;
    if (std::exchange(has_section, true) || !line.starts_with("m=application ") ||
        line.find("DTLS/SCTP") == std::string_view::npos)
      refuse_offer("has more than data channels, and this server takes no audio or video");
  }
  if (!has_section) refuse_offer("has no data channel; create one before the offer");
  if (offer.ice_name.empty()) refuse_offer("has no a=ice-ufrag");
  if (std::none_of(offer.fingerprints.begin(), offer.fingerprints.end(), is_usable))
    refuse_offer("has no a=fingerprint by sha-256, sha-384 or sha-512");
  return offer;
}

std::string Answer::text(const Offer& offer) const {
  std::string lines = "v=0\r\no=- 1 1 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\na=ice-lite\r\n";
  const auto add = [&](const std::string& line) { lines.append(line).append("\r\n"); };
  if (offer.bundles && !offer.mid.empty()) add("a=group:BUNDLE " + offer.mid);
  add("a=" + attribute);
  add("m=application 9 UDP/DTLS/SCTP webrtc-datachannel");
  add("c=IN IP4 0.0.0.0");
  add("a=ice-ufrag:" + ice_name);
  add("a=ice-pwd:" + ice_password);
  add(fmt::format("a=fingerprint:{} {}", fingerprint.algorithm, fingerprint.digest));
  add(offer.own_role == Side::client ? "a=setup:active" : "a=setup:passive");
  if (!offer.mid.empty()) add("a=mid:" + offer.mid);
  add(fmt::format("a=sctp-port:{}", sctp::own_port));
  add(fmt::format("a=max-message-size:{}", sctp::largest_message));
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    constexpr std::size_t best_host = 2130706431;
    add(fmt::format("a=candidate:{} 1 udp {} {} {} typ host", index + 1, best_host - (256 * index),
                    candidates[index].host, candidates[index].port));
  }
  add("a=end-of-candidates");
  return lines;
}

}  // namespace tickferry::detail::webrtc
