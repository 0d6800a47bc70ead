#include "monitoring/traffic.hpp"

#include <algorithm>
#include <vector>

namespace tickferry::detail {
namespace {

void add_traffic(const Traffic& traffic, TrafficSnapshot& sum, std::vector<QueueDepth>& by_type) {
  sum.wire_bytes += traffic.wire_bytes.get();
  for (std::size_t type = 0; type < packet_type_count; ++type) {
    const QueueDepth counted = traffic.types[type].get();
    by_type[type] += counted;
    sum.packets += counted.items;
    sum.packet_bytes += counted.bytes;
  }
}

}  // namespace

std::string packet_type_name(const Config& config, std::uint64_t type) {
  const auto named = config.packet_types.find(static_cast<std::uint16_t>(type));
  return named != config.packet_types.end() ? printable(named->second) : std::to_string(type);
}

void TrafficWatch::sample(const RuntimeContext& runtime, const Endpoints& endpoints, Snapshot& snapshot) {
  std::vector<QueueDepth> out(packet_type_count);
  std::vector<QueueDepth> in(packet_type_count);
  const auto add_thread = [&](const CodecThread& thread) {
    add_traffic(thread.out, snapshot.out, out);
    add_traffic(thread.in, snapshot.in, in);
  };
  const std::lock_guard lock{mutex_};
  const TimePoint now = runtime.shared.now();
  for (const auto& loop : runtime.loops) add_thread(loop->thread);
  for (const auto& [name, endpoint] : endpoints) add_thread(endpoint->codec_thread);

  for (std::size_t type = 0; type < packet_type_count; ++type) {
    if (out[type].items + in[type].items == 0) continue;
    Duration handled{};
    for (const auto& [name, endpoint] : endpoints)
      handled += Duration{endpoint->meter.type_nanoseconds[type].get()};
    const auto rates =
        rates_.try_emplace(type, sampled_).first->second.sample({out[type].bytes, in[type].bytes}, now);
    snapshot.packet_types.push_back({type, packet_type_name(*runtime.config.get(), type), out[type].items,
                                     out[type].bytes, rates[0], in[type].items, in[type].bytes, rates[1],
                                     seconds(handled)});
  }
  if (elapsed(sampled_, now) >= std::chrono::seconds{2}) sampled_ = now - std::chrono::seconds{1};
}

void add_slow_drains(const RuntimeContext& runtime, const Endpoints& endpoints, Snapshot& snapshot) {
  const TimePoint now = runtime.shared.now();
  for (const auto& [name, endpoint] : endpoints) {
    for (auto& [ended, slow] : endpoint->meter.slow_drains()) {
      slow.age_seconds = seconds(elapsed(ended, now));
      for (DrainCause& cause : slow.causes) {
        if (cause.type == no_packet_type) {
          cause.type = 0;
        } else {
          cause.type_name = packet_type_name(*runtime.config.get(), cause.type);
        }
      }
      snapshot.slow_drains.push_back(std::move(slow));
    }
  }
  std::stable_sort(snapshot.slow_drains.begin(), snapshot.slow_drains.end(),
                   [](const auto& left, const auto& right) { return left.age_seconds < right.age_seconds; });
}

}  // namespace tickferry::detail
