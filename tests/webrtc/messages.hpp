#pragma once
// What a WebRTC peer writes, for the tests and the fuzzers' seeds.
#include <string>
#include <vector>

#include "net/webrtc/big_endian.hpp"

namespace tickferry::test::webrtc {

using detail::append_big_endian;

inline const std::string some_digest =
    "00:01:02:03:04:05:06:07:08:09:0A:0B:0C:0D:0E:0F:10:11:12:13:14:15:16:17:18:19:1A:1B:1C:1D:1E:1F";

inline std::string offer_text(const std::string& digest = some_digest, const std::string& setup = "actpass",
                              const std::string& attributes = "") {
  return "v=0\r\no=- 1 2 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\na=group:BUNDLE 0\r\n"
         "m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\nc=IN IP4 0.0.0.0\r\na=ice-ufrag:peer\r\n"
         "a=ice-pwd:0123456789012345678901\r\na=fingerprint:sha-256 " +
         digest + "\r\na=setup:" + setup + "\r\na=mid:0\r\na=sctp-port:5000\r\n" + attributes;
}

inline Bytes open_request(const std::string& label, std::uint8_t channel_type = 0) {
  Bytes request{3, channel_type, 0, 0, 0, 0, 0, 0, 0, static_cast<std::uint8_t>(label.size()), 0, 0};
  for (const char letter : label) request.push_back(static_cast<std::uint8_t>(letter));
  return request;
}

inline Bytes chunk_of(std::uint8_t type, std::uint8_t flags, const Bytes& value) {
  Bytes chunk{type, flags};
  append_big_endian(chunk, static_cast<std::uint16_t>(4 + value.size()));
  for (const std::uint8_t byte : value) chunk.push_back(byte);
  chunk.resize((chunk.size() + 3) / 4 * 4);
  return chunk;
}

enum DataFlag : std::uint8_t { middle = 0, ends = 1, begins = 2, whole = 3, unordered = 4 };

inline Bytes data_chunk(std::uint32_t tsn, std::uint16_t stream, std::uint16_t sequence, std::uint8_t flags) {
  Bytes value;
  append_big_endian(value, tsn);
  append_big_endian(value, stream);
  append_big_endian(value, sequence);
  append_big_endian(value, std::uint32_t{53});
  value.push_back('x');
  return chunk_of(0, flags, value);
}

}  // namespace tickferry::test::webrtc
