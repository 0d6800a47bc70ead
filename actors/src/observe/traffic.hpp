#pragma once
#include <array>

#include "support/counters.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

/// What one thread's codecs have passed in one direction. That thread writes; observers add up the threads.
struct Traffic {
  Counter wire_bytes;
  std::array<DepthCounter, packet_type_count> types;  // packets, and their bytes

  /// A batch whose lengths are right.
  void count(Typing typing, ByteView batch) noexcept {
    while (!batch.empty()) {
      const ByteView packet = take_packet(batch);
      types[type_of(typing, packet)].add({1, packet.size()});
    }
  }
};

}  // namespace tickferry::detail
