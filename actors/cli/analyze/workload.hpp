#pragma once
// A trace as the batches that a server would make of it. Plain values.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "tickferry/config.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::cli {

struct Batches {
  struct Entry {
    std::uint32_t offset = 0;  ///< It fits, since batches are smaller than their trace.
    std::uint32_t size = 0;
    bool only_small = true;  ///< It holds no large packet.
  };

  detail::Buffer bytes{};  ///< One batch after another.
  std::vector<Entry> entries{};

  [[nodiscard]] ByteView view(const Entry& entry) const {
    return bytes.view().subspan(entry.offset, entry.size);
  }
};

struct TypeTotal {
  std::uint16_t type = 0;
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};

struct Workload {
  std::uint64_t ticks = 0;  ///< Those that hold a packet.
  std::uint64_t packets = 0;
  std::uint64_t packet_bytes = 0;
  std::uint64_t large_packet_bytes = 0;
  std::uint64_t batch_bytes = 0;   ///< With each packet's length.
  std::vector<TypeTotal> types{};  ///< The heaviest first.
  Batches batches{};               ///< All of them, or a sample.

  [[nodiscard]] double measured_share() const {
    return static_cast<double>(batches.bytes.size()) / static_cast<double>(batch_bytes);
  }
};

/// A batch for each tick, cut where the configuration's limits cut one. Throws TraceError.
Workload load_workload(const std::filesystem::path& trace, const Config& config);

/// About `bytes` of the batches, in their order, with the same mix of sizes. All of them if they are no more.
Batches sample_of(Batches all, std::size_t bytes);

}  // namespace tickferry::cli
