#include "analyze/workload.hpp"

#include <algorithm>
#include <utility>

#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/format.hpp"
#include "trace.hpp"

namespace tickferry::cli {

Workload load_workload(const std::filesystem::path& trace, const Config& config) {
  const std::size_t cut_bytes = std::min(config.limits.cut_batch_bytes, config.limits.max_batch);
  const std::size_t cut_packets = std::min(config.limits.cut_batch_packets, config.limits.max_packets);
  Workload workload{.types = std::vector<TypeTotal>(detail::packet_type_count)};
  auto& entries = workload.batches.entries;
  detail::Buffer& bytes = workload.batches.bytes;
  std::uint32_t last_tick = 0;
  std::size_t open_packets = 0;
  visit_trace(trace, [&](std::uint32_t tick, ByteView packet) {
    const std::size_t size = detail::framed_size(packet);
    const bool is_new_tick = std::exchange(last_tick, tick) != tick || entries.empty();
    if (is_new_tick || open_packets == cut_packets || entries.back().size + size > cut_bytes) {
      entries.push_back({.offset = static_cast<std::uint32_t>(bytes.size())});
      open_packets = 0;
    }
    detail::write_packet(bytes.extend(size), packet);
    entries.back().size += static_cast<std::uint32_t>(size);
    ++open_packets;
    if (packet.size() >= detail::large_packet) {
      entries.back().only_small = false;
      workload.large_packet_bytes += packet.size();
    }

    const std::uint16_t type = detail::type_of(detail::wire_format(config.codec.format).typing, packet);
    TypeTotal& total = workload.types[type];
    total = {type, total.packets + 1, total.bytes + packet.size()};
    workload.ticks += is_new_tick ? 1 : 0;
    workload.packets += 1;
    workload.packet_bytes += packet.size();
  });
  workload.batch_bytes = bytes.size();
  std::erase_if(workload.types, [](const TypeTotal& total) { return total.packets == 0; });
  std::stable_sort(workload.types.begin(), workload.types.end(),
                   [](const TypeTotal& left, const TypeTotal& right) { return left.bytes > right.bytes; });
  return workload;
}

// Picked evenly by size. Every Nth in time could fall in step with bursts, and take all of them or none.
Batches sample_of(Batches all, std::size_t bytes) {
  if (all.bytes.size() <= bytes) return all;
  using Entry = Batches::Entry;
  std::sort(all.entries.begin(), all.entries.end(), [](const Entry& left, const Entry& right) {
    return std::pair{left.size, left.offset} < std::pair{right.size, right.offset};
  });
  const std::size_t total = all.entries.size();
  const std::size_t wanted = std::max<std::size_t>(total * bytes / all.bytes.size(), 1);
  Batches sample;
  for (std::size_t index = 0; index < wanted; ++index)
    sample.entries.push_back(all.entries[(2 * index + 1) * total / (2 * wanted)]);
  std::sort(sample.entries.begin(), sample.entries.end(),
            [](const Entry& left, const Entry& right) { return left.offset < right.offset; });
  for (Entry& entry : sample.entries) {
    const ByteView batch = all.view(entry);
    entry.offset = static_cast<std::uint32_t>(sample.bytes.size());
    sample.bytes.append(batch);
  }
  return sample;
}

}  // namespace tickferry::cli
