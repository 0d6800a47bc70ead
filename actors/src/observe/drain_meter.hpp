#pragma once
#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "observe/drain_causes.hpp"
#include "observe/send_hook_sampler.hpp"
#include "support/counters.hpp"
#include "support/versioned.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/format.hpp"
#include "tickferry/snapshot.hpp"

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
  static constexpr std::array drain_buckets_us{100,    250,    500,     1'000,   2'500,   5'000,    10'000,
                                               25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000};
  struct SlowDrain {
    TimePoint ended;
    SlowDrainSnapshot description;  // with no age and no names of types
  };
  using NameOf = std::function<std::string(std::uint64_t connection)>;

  DrainMeter(const Versioned<Config>& config, const Clock* clock, const std::string& site, Track& track,
             UntimedCalls& untimed_send_hooks, NameOf name_of_connection)
      : send_hooks{untimed_send_hooks},
        track_{track},
        config_{config},
        clock_{clock},
        site_{site},
        name_of_connection_{std::move(name_of_connection)} {}

  void begin_drain(TimePoint now) noexcept;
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

  // Any thread may read these.
  [[nodiscard]] std::vector<SlowDrain> slow_drains() const;
  std::array<Counter, drain_buckets_us.size() + 1> drain_counts;
  std::array<Counter, packet_type_count> type_nanoseconds;  // in the packet handler and the receive hooks
  Histogram receive_hook_runs;
  SendHookSampler send_hooks;
  Histogram packet_runs;

 private:
  static constexpr Duration quick_work = std::chrono::microseconds{2};

  void keep_slow_drain(TimePoint began, Duration took, std::size_t drained);

  std::uint32_t quick_packets_ = 0;  // in this drain
  Duration quick_time_{};
  DrainCauses causes_;
  TimePoint last_span_ended_{};
  Track& track_;
  const Versioned<Config>& config_;
  const Clock* const clock_;
  const std::string& site_;
  const NameOf name_of_connection_;
  std::set<std::string, std::less<>> job_names_;  // a handler can be gone before its name is shown
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const SlowDrain>> slow_drains_;  // so that observers copy them unlocked
};

}  // namespace tickferry::detail
