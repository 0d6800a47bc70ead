#pragma once
// Not API: the one description of the snapshot types. JSON, text and CAF's inspect() are generated from it.
// A field is a std::uint64_t, a double, a std::string, a described type, or a std::vector of one.
#include <concepts>
#include <tuple>
#include <type_traits>

#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

template <class T>
struct Field {
  const char* name;
  T& value;
};

template <class T>
constexpr Field<T> field(const char* name, T& value) noexcept {
  return {name, value};
}

template <class T, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

#define TICKFERRY_FIELD(member) field(#member, self.member)

template <MaybeConst<CacheSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(hits), TICKFERRY_FIELD(misses), TICKFERRY_FIELD(hit_rate),
                    TICKFERRY_FIELD(bytes)};
}

template <MaybeConst<LoopSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(name),
                    TICKFERRY_FIELD(pool),
                    TICKFERRY_FIELD(connections),
                    TICKFERRY_FIELD(busy_share),
                    TICKFERRY_FIELD(busy_seconds),
                    TICKFERRY_FIELD(backlog),
                    TICKFERRY_FIELD(running),
                    TICKFERRY_FIELD(running_connection),
                    TICKFERRY_FIELD(running_seconds),
                    TICKFERRY_FIELD(compression_cache)};
}

template <MaybeConst<FlowSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(queued_items),
                    TICKFERRY_FIELD(queued_bytes),
                    TICKFERRY_FIELD(packets),
                    TICKFERRY_FIELD(batch_bytes),
                    TICKFERRY_FIELD(wire_bytes),
                    TICKFERRY_FIELD(packets_per_second),
                    TICKFERRY_FIELD(wire_bytes_per_second),
                    TICKFERRY_FIELD(compression_ratio),
                    TICKFERRY_FIELD(dropped)};
}

template <MaybeConst<ConnectionSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{
      TICKFERRY_FIELD(id),      TICKFERRY_FIELD(name),          TICKFERRY_FIELD(site),
      TICKFERRY_FIELD(state),   TICKFERRY_FIELD(loop),          TICKFERRY_FIELD(out),
      TICKFERRY_FIELD(in),      TICKFERRY_FIELD(codec_seconds), TICKFERRY_FIELD(mailbox_messages),
      TICKFERRY_FIELD(address), TICKFERRY_FIELD(rtt_seconds),   TICKFERRY_FIELD(loss)};
}

template <MaybeConst<HandlerSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(name),
                    TICKFERRY_FIELD(runs),
                    TICKFERRY_FIELD(wait_p50_seconds),
                    TICKFERRY_FIELD(wait_p99_seconds),
                    TICKFERRY_FIELD(run_p50_seconds),
                    TICKFERRY_FIELD(run_p99_seconds),
                    TICKFERRY_FIELD(run_max_seconds),
                    TICKFERRY_FIELD(wait_total_seconds),
                    TICKFERRY_FIELD(run_total_seconds)};
}

template <MaybeConst<OutcomeCount> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(outcome), TICKFERRY_FIELD(count)};
}

template <MaybeConst<BucketCount> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(up_to_seconds), TICKFERRY_FIELD(count)};
}

template <MaybeConst<SiteSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(name),
                    TICKFERRY_FIELD(pool),
                    TICKFERRY_FIELD(capacity),
                    TICKFERRY_FIELD(depth),
                    TICKFERRY_FIELD(depth_bytes),
                    TICKFERRY_FIELD(peak_depth),
                    TICKFERRY_FIELD(waiting_batches),
                    TICKFERRY_FIELD(drain_calls),
                    TICKFERRY_FIELD(drained),
                    TICKFERRY_FIELD(drain_seconds),
                    TICKFERRY_FIELD(submitted),
                    TICKFERRY_FIELD(outcomes),
                    TICKFERRY_FIELD(oldest_wait_seconds),
                    TICKFERRY_FIELD(since_last_drain_seconds),
                    TICKFERRY_FIELD(running),
                    TICKFERRY_FIELD(running_seconds),
                    TICKFERRY_FIELD(handlers),
                    TICKFERRY_FIELD(compression_cache),
                    TICKFERRY_FIELD(busy_drains),
                    TICKFERRY_FIELD(drain_times)};
}

template <MaybeConst<DrainCause> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(handler),         TICKFERRY_FIELD(type),
                    TICKFERRY_FIELD(type_name),       TICKFERRY_FIELD(connection),
                    TICKFERRY_FIELD(connection_name), TICKFERRY_FIELD(runs),
                    TICKFERRY_FIELD(seconds)};
}

template <MaybeConst<SlowDrainSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(site),    TICKFERRY_FIELD(age_seconds), TICKFERRY_FIELD(unix_seconds),
                    TICKFERRY_FIELD(seconds), TICKFERRY_FIELD(drained),     TICKFERRY_FIELD(causes)};
}

template <MaybeConst<PacketTypeSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(type),
                    TICKFERRY_FIELD(name),
                    TICKFERRY_FIELD(out_packets),
                    TICKFERRY_FIELD(out_bytes),
                    TICKFERRY_FIELD(out_bytes_per_second),
                    TICKFERRY_FIELD(in_packets),
                    TICKFERRY_FIELD(in_bytes),
                    TICKFERRY_FIELD(in_bytes_per_second),
                    TICKFERRY_FIELD(handler_seconds)};
}

template <MaybeConst<TrafficSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(packets), TICKFERRY_FIELD(packet_bytes), TICKFERRY_FIELD(wire_bytes)};
}

template <MaybeConst<RecordingSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(connection), TICKFERRY_FIELD(state),   TICKFERRY_FIELD(error),
                    TICKFERRY_FIELD(out_file),   TICKFERRY_FIELD(in_file), TICKFERRY_FIELD(packets),
                    TICKFERRY_FIELD(bytes)};
}

template <MaybeConst<CloseSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(id), TICKFERRY_FIELD(name), TICKFERRY_FIELD(cause),
                    TICKFERRY_FIELD(detail), TICKFERRY_FIELD(age_seconds)};
}

template <MaybeConst<StallSnapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(kind), TICKFERRY_FIELD(where), TICKFERRY_FIELD(what),
                    TICKFERRY_FIELD(seconds), TICKFERRY_FIELD(message)};
}

template <MaybeConst<QueueTotals> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(send_batches),    TICKFERRY_FIELD(send_bytes),
                    TICKFERRY_FIELD(receive_frames),  TICKFERRY_FIELD(receive_bytes),
                    TICKFERRY_FIELD(decoded_batches), TICKFERRY_FIELD(decoded_bytes)};
}

template <MaybeConst<CauseCount> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(cause), TICKFERRY_FIELD(count)};
}

template <MaybeConst<Snapshot> T>
auto fields(T& self) noexcept {
  return std::tuple{TICKFERRY_FIELD(uptime_seconds),
                    TICKFERRY_FIELD(stalls),
                    TICKFERRY_FIELD(loops),
                    TICKFERRY_FIELD(sites),
                    TICKFERRY_FIELD(queued),
                    TICKFERRY_FIELD(stale_packets),
                    TICKFERRY_FIELD(opened),
                    TICKFERRY_FIELD(closed),
                    TICKFERRY_FIELD(recent_closes),
                    TICKFERRY_FIELD(out),
                    TICKFERRY_FIELD(in),
                    TICKFERRY_FIELD(packet_types),
                    TICKFERRY_FIELD(slow_drains),
                    TICKFERRY_FIELD(recordings),
                    TICKFERRY_FIELD(connections)};
}

#undef TICKFERRY_FIELD

template <class T>
concept Described = requires(T& value) {
  detail::fields(value);
};

/// Calls `visit(const char* name, field)` for each field, in the order of declaration.
template <Described T, class Visitor>
void for_each_field(T& value, Visitor&& visit) {
  std::apply([&](auto... each) { (visit(each.name, each.value), ...); }, detail::fields(value));
}

}  // namespace tickferry::detail
