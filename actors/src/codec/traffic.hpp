#pragma once
#include <array>

#include "handoff/counters.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/packet_type.hpp"

namespace tickferry::detail {

/// What one thread's codecs have passed in one direction. That thread writes; observers add up the threads.
struct Traffic {
  Counter wire_bytes;
  std::array<DepthCounter, packet_type_count> types;  // packets, and their bytes

  /// A batch whose lengths are right.
  void count(Format format, ByteView batch) noexcept {
    while (!batch.empty()) {
      const ByteView packet = take_packet(batch);
      types[type_of(format, packet)].add({1, packet.size()});
    }
  }
};

}  // namespace tickferry::detail
