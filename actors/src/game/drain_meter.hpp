#pragma once
#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "game/drain_causes.hpp"
#include "game/runtime_context.hpp"
#include "game/send_hook_sampler.hpp"
#include "game/shared_lap.hpp"
#include "support/stopwatch.hpp"
#include "tickferry/detail/packet_type.hpp"

namespace tickferry::detail {

// What a game thread spends time on, besides jobs.
inline constexpr std::array<const char*, 5> work_names{"packets", "receive_hooks", "send_hooks", "codec",
                                                       "events"};
enum class GameWork : std::uint8_t { packets, receive_hooks, send_hooks, codec, events };
constexpr const char* name_of(GameWork work) noexcept { return work_names[static_cast<std::size_t>(work)]; }

/// Times what a game thread does for its connections, and keeps the slow drains with their causes. Game
/// thread, but for the last group.
///
/// Inside a drain the stopwatch runs in laps, so that a packet costs one reading at most. Quick laps are only
/// added up, and any other is noted as a possible cause. If a lap that packets share is slow, the pulse tells
/// which of them it was.
class DrainMeter {
 public:
  static constexpr std::array drain_buckets_us{100,    250,    500,     1'000,   2'500,   5'000,    10'000,
                                               25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000};
  struct SlowDrain {
    TimePoint ended;
    SlowDrainSnapshot description;  // with no age and no names of types
  };

  DrainMeter(RuntimeContext& runtime, const std::string& site, Track& track, bool may_share_laps);

  void prefetch_for_drain() const noexcept {
    for (const void* first : std::array<const void*, 4>{&stopwatch, &packet_runs, &track_, &pulse_})
      prefetch(first, 1);
    prefetch(&lap_began_, sizeof lap_ + 3 * cache_line_size);
  }
  void begin_drain(TimePoint now) noexcept;
  void note_job(const std::string& handler, TimePoint began, Duration took) noexcept;
  void note_drain(TimePoint began, Duration took, std::size_t drained) noexcept;

  /// No lap may have packets that are not yet counted.
  void start_lap() noexcept {
    last_beat_ = pulse_.read();
    first_lap_began_ = lap_began_ = stopwatch.read();
  }
  /// Before the packet handler is called.
  void begin_packet(ConnectionId connection, Format format, ByteView packet) noexcept {
    if (!lap_.may_share(packet)) [[unlikely]] {
      if (!lap_.packets().empty()) end_packets();
      lap_.keep_for_one();
    }
    lap_.add(connection, format, packet);
  }
  /// After it, where the next packet may share the lap. False if it is time to look at the budget.
  bool end_packet() noexcept {
    if (pulse_.read() != last_beat_) [[unlikely]]
      return end_packets(true);
    return !lap_.full() || end_packets();
  }
  /// Ends the lap, if it has packets. `beat`: the pulse changed during the last one. Returns
  /// laps_are_brief().
  bool end_packets(bool beat = false) noexcept;
  void end_lap(GameWork work, ConnectionId connection) noexcept {
    if (const std::uint64_t ticks = end_lap(); ticks >= quick_ticks_)
      note(work, no_packet_type, connection, ticks);
  }
  /// All those since start_lap(), together.
  [[nodiscard]] bool laps_are_brief() const noexcept {
    return lap_began_ - first_lap_began_ < 16 * quick_ticks_;
  }
  /// Where the last lap ended.
  [[nodiscard]] std::uint64_t lap_began() const noexcept { return lap_began_; }

  // Hooks also run outside of drains. `began` is a reading of the stopwatch.
  /// Their time is taken out of the lap.
  void end_receive_hooks(std::uint16_t type, ConnectionId connection, std::uint64_t began) noexcept;
  Duration end_send_hooks(std::uint16_t type, ConnectionId connection, std::uint64_t began) noexcept;

  // Any thread may read these.
  [[nodiscard]] std::vector<SlowDrain> slow_drains() const;
  const Stopwatch stopwatch;
  std::array<Counter, drain_buckets_us.size() + 1> drain_counts;
  std::array<Counter, packet_type_count> type_ticks;  // in the packet handler and the receive hooks
  Histogram packet_runs;
  Histogram receive_hook_runs;
  SendHookSampler send_hooks;

 private:
  std::uint64_t end_lap() noexcept {
    const std::uint64_t now = stopwatch.read();
    return now - std::exchange(lap_began_, now);
  }
  Duration note(GameWork work, std::uint16_t type, ConnectionId connection, std::uint64_t ticks) noexcept;
  void note_slow_lap(std::uint64_t ticks, bool beat) noexcept;
  [[nodiscard]] bool is_very_quick(QueueDepth packets) const noexcept;
  void review_sharing() noexcept;
  void stop_sharing() noexcept;
  void add_span(Span span, bool is_outermost) noexcept;
  void keep_slow_drain(TimePoint began, Duration took, std::size_t drained);

  std::uint64_t lap_began_ = 0;
  std::uint64_t first_lap_began_ = 0;
  std::uint32_t last_beat_ = 0;
  const Pulse& pulse_;
  std::uint64_t next_review_ = 0;  // at so many quick packets
  std::uint32_t wary_drains_ = 0;  // that are still to share no lap
  bool goes_on_sharing_ = false;   // the last drain had hundreds of very quick packets
  const bool may_share_laps_;
  const std::uint64_t quick_ticks_;
  QueueDepth quick_;  // this drain's quick packets, and their ticks
  SharedLap lap_;
  DrainCauses causes_;
  TimePoint last_span_ended_{};
  RuntimeContext& runtime_;
  const std::string& site_;
  Track& track_;
  std::set<std::string, std::less<>> job_names_;  // a handler can be gone before its name is shown
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const SlowDrain>> slow_drains_;  // so that observers copy them unlocked
};

}  // namespace tickferry::detail
