#pragma once
#include <array>
#include <memory>
#include <set>
#include <string>

#include "observe/activity.hpp"
#include "observe/send_hook_sampler.hpp"
#include "observe/tick_meter.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

// What a game thread spends time on, besides jobs.
inline constexpr std::array<const char*, 5> work_names{"packets", "receive_hooks", "send_hooks", "codec",
                                                       "events"};
enum class GameWork : std::uint8_t { packets, receive_hooks, send_hooks, codec, events };
constexpr const char* name_of(GameWork work) noexcept { return work_names[static_cast<std::size_t>(work)]; }

/// Is told how long each thing took that a game thread did for its connections, and keeps the slow drains
/// with their causes. It decides nothing. Game thread, but for the last group.
class DrainMeter {
 public:
  DrainMeter(MeterContext surroundings, UntimedCalls& untimed_send_hooks)
      : context{std::move(surroundings)}, send_hooks{untimed_send_hooks} {}

  void begin_drain() noexcept;
  /// Quick packets are only added up.
  void note_packet(std::uint64_t connection, std::uint16_t type, Duration took) noexcept {
    if (took >= quick_work) [[unlikely]]
      return note(GameWork::packets, connection, type, took);
    packet_runs.record(took);
    type_nanoseconds[type].add(static_cast<std::uint64_t>(took.count()));
    ++quick_packets_;
    quick_time_ += took;
  }
  /// Hooks also run outside of drains.
  void note(GameWork work, std::uint64_t connection, std::uint16_t type, Duration took) noexcept;
  void note_job(const std::string& handler, TimePoint began, Duration took) noexcept;
  void note_drain(TimePoint began, Duration took, std::size_t drained) noexcept;
  /// When the game first marks a tick or a span. From then on the drains count towards its ticks.
  TickMeter& start_ticks(const Stopwatch& stopwatch, bool in_drain);

  // Any thread may read these.
  /// Null until start_ticks().
  [[nodiscard]] TickMeter* ticks() const noexcept { return ticks_.load(std::memory_order_acquire); }
  const MeterContext context;
  Highlights<SlowDrainSnapshot> slow_drains;
  TimeBuckets drain_times;
  std::array<Counter, packet_type_count> type_nanoseconds;  // in the packet handler and the receive hooks
  Histogram receive_hook_runs;
  SendHookSampler send_hooks;
  Histogram packet_runs;
  Activity activity;
  Activity send_hook;  // apart, since a frozen callback may be passing through many

 private:
  static constexpr Duration quick_work = std::chrono::microseconds{2};

  void add_cause(const DrainCauses::Entry& cause) noexcept;

  std::uint32_t quick_packets_ = 0;  // in this drain
  Duration quick_time_{};
  DrainCauses causes_;
  std::atomic<TickMeter*> ticks_{nullptr};
  std::unique_ptr<TickMeter> own_ticks_;
  std::set<std::string, std::less<>> job_names_;  // a handler can be gone before its name is shown
};

}  // namespace tickferry::detail
