#pragma once
// A Sender and a Receiver with no QUIC between them.
#include <gmock/gmock.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "net/quic/receiver.hpp"
#include "net/quic/sender.hpp"

namespace tickferry::test::quic {

namespace q = detail::quic;

/// Each with its channel.
using Frames = std::vector<std::pair<int, std::string>>;

inline Frames take_frames(q::Receiver& receiver) {
  const q::Inbound inbound = std::exchange(receiver.inbound, {});
  Frames frames;
  std::size_t begin = 0;
  for (const q::Inbound::Frame& frame : inbound.frames) {
    frames.emplace_back(frame.channel, text_of(inbound.bytes.view().subspan(begin, frame.end - begin)));
    begin = frame.end;
  }
  return frames;
}

inline std::vector<std::string> take_datagrams(q::Sender& sender, TimePoint patience = detail::never) {
  std::vector<std::string> datagrams;
  while (const auto datagram = sender.next_datagram()) {
    datagrams.emplace_back(text_of(datagram->header)).append(text_of(datagram->body));
    sender.note_datagram_sent(patience);
  }
  return datagrams;
}

/// By lane. All of it is acknowledged at once.
inline std::map<int, std::string> take_streams(q::Sender& sender) {
  std::map<int, std::string> streams;
  while (q::Sender::Lane* const lane = sender.next_stream()) {
    const ByteView bytes = lane->stream.next();
    streams[lane->number] += text_of(bytes);
    sender.note_stream_sent(*lane, bytes.size());
    sender.note_acknowledged(*lane, bytes.size());
  }
  return streams;
}

/// It passes over spaces.
inline std::string unhex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t index = 0; index < digits.size(); index += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(index, 2), nullptr, 16));
  return bytes;
}

}  // namespace tickferry::test::quic
