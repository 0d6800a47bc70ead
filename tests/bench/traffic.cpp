#include "traffic.hpp"

#include <algorithm>
#include <stdexcept>

#include "tickferry/detail/prefetch.hpp"

namespace tickferry::bench {
namespace {

bool is_chunk(ByteView packet) { return packet.size() >= 1024; }

/// Changes the two bytes before `end`, but never the first, which is the packet's type.
void stamp(std::uint8_t* packet, std::size_t end, std::size_t mark) {
  for (std::size_t back = 1; back <= 2 && back < end; ++back, mark >>= 8U)
    packet[end - back] ^= static_cast<std::uint8_t>(mark);
}

}  // namespace

std::size_t Tick::packet_count() const {
  std::size_t count = 0;
  for (const auto& own : packets) count += own.size();
  return count;
}

void Tick::touch() const {
  volatile std::size_t sum = 0;
  for (const Send& send : sends) sum = sum + send.size;
  for (std::size_t at = 0; at < bytes.size(); at += detail::cache_line_size) sum = sum + bytes.data()[at];
}

Traffic::Traffic(const Recording& recording, std::size_t connections, Sharing sharing) : sharing_{sharing} {
  for (const auto& packets : recording) {
    if (sharing != Sharing::chunks || std::any_of(packets.begin(), packets.end(), is_chunk))
      ticks_.emplace_back(packets);
  }
  if (ticks_.empty()) throw std::runtime_error{"this suite needs a trace with packets of 1 KiB or more"};
  tick_.packets.resize(connections);
}

std::size_t Traffic::place_of(std::size_t connection) const {
  return number_ + connection * ticks_.size() / tick_.packets.size();
}

const Tick& Traffic::next() {
  tick_.sends.clear();
  tick_.bytes.clear();
  if (sharing_ >= Sharing::crowd) {
    add_shared_packets();
  } else {
    sharing_ == Sharing::nothing_in_runs ? add_runs() : add_own_packets();
  }
  ++number_;

  for (auto& own : tick_.packets) own.clear();
  const std::uint8_t* data = tick_.bytes.data();
  for (Send& send : tick_.sends) {
    send.data = std::exchange(data, data + send.size);
    if (send.to != Send::everyone) {
      tick_.packets[send.to].push_back(send.packet());
    } else {
      for (auto& own : tick_.packets) own.push_back(send.packet());
    }
  }
  return tick_;
}

void Traffic::add(std::uint32_t to, ByteView packet, std::size_t place) {
  std::uint8_t* copy = tick_.bytes.extend(packet.size());
  std::copy(packet.begin(), packet.end(), copy);
  if (is_chunk(packet)) stamp(copy, packet.size() / 2, place);  // so a trace's repeats are new chunks
  if (to != Send::everyone && !(sharing_ == Sharing::chunks && is_chunk(packet)))
    stamp(copy, packet.size(), to);
  tick_.sends.push_back({nullptr, static_cast<std::uint32_t>(packet.size()), to});
}

// Each connection's first packet, then each one's second, and so on.
void Traffic::add_own_packets() {
  for (std::size_t index = 0, before = SIZE_MAX; before != tick_.sends.size(); ++index) {
    before = tick_.sends.size();
    for (std::uint32_t to = 0; to < tick_.packets.size(); ++to) {
      const std::size_t place = place_of(to);
      if (const Packets packets = packets_at(place); index < packets.size()) add(to, packets[index], place);
    }
  }
}

void Traffic::add_runs() {
  for (std::uint32_t to = 0; to < tick_.packets.size(); ++to) {
    for (const ByteView packet : packets_at(place_of(to))) add(to, packet, place_of(to));
  }
}

void Traffic::add_shared_packets() {
  const Packets packets = packets_at(number_);
  for (std::size_t index = 0; index < packets.size(); ++index) {
    if (sharing_ == Sharing::everything || index % 10 != 9) {
      add(Send::everyone, packets[index], number_);
      continue;
    }
    for (std::uint32_t to = 0; to < tick_.packets.size(); ++to) {
      const Packets own = packets_at(place_of(to));
      add(to, own[index % own.size()], place_of(to));
    }
  }
}

}  // namespace tickferry::bench
