#pragma once
#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "observe/drain_causes.hpp"
#include "observe/highlights.hpp"
#include "observe/span_table.hpp"
#include "observe/tick_log.hpp"
#include "observe/time_buckets.hpp"
#include "support/stopwatch.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {

/// Times the ticks and spans that a game marks, and keeps the slow ticks. A site has none until its game
/// marks one. Game thread, but for the last group.
class TickMeter final : public TaskWatcher {
 public:
  /// Never that of another span. 0 is for one that was too deep to be timed.
  using Id = std::uint64_t;
  /// The last two are the library's own spans. A game may give one of its own the same name.
  enum class Role : std::uint8_t { span, tick, drain, flush };
  struct Open {
    const char* name;
    Duration age;
    Id id;
    Role role;
  };

  TickMeter(const MeterContext& context, const Stopwatch& stopwatch);

  Id begin_tick(std::optional<std::uint64_t> number);
  Id begin_span(std::string_view name) { return push(spans.find(name), Role::span); }
  Id begin_flush() noexcept { return push(flush_, Role::flush); }
  void begin_drain() noexcept { drain_id_ = push(drain_, Role::drain); }
  void end_drain() noexcept { end(drain_id_); }
  /// With all that is open inside it. It may have ended already.
  void end(Id id) noexcept;
  void add_cause(const DrainCauses::Entry& cause) noexcept {
    if (tick_id_ != 0) causes_.add(cause);
  }

  // Any thread may read these.
  /// The outermost first. Unless the game thread is stuck, they may not all be from one instant.
  [[nodiscard]] std::vector<Open> open() const;
  [[nodiscard]] Duration to_time(const Counter& count) const noexcept {
    return stopwatch_.to_time(count.get());
  }
  [[nodiscard]] Duration tick_time() const noexcept { return to_time(tick_.total); }
  SpanTable spans;
  TimeBuckets tick_times;
  TickLog log;
  Highlights<SlowTickSnapshot> slow_ticks;

 private:
  struct Frame {
    std::atomic<SpanKind*> kind{nullptr};
    std::atomic<Role> role{Role::span};
    Counter began;
    Counter id;
    std::uint64_t inner = 0;  // the time of the spans inside it
  };

  Id before_resume() noexcept override { return last_id_; }
  /// Ends the spans that the task holds, since what runs next is not inside them.
  void after_suspend(Id mark) noexcept override;
  Id push(SpanKind& kind, Role role) noexcept;
  void pop(std::uint64_t now) noexcept;
  void end_tick(Duration took, Duration self) noexcept;
  [[nodiscard]] std::vector<SpanTime> spans_of_tick() const;

  const Stopwatch stopwatch_;
  std::atomic<std::size_t> depth_{0};
  Id last_id_ = 0;
  Id tick_id_ = 0;  // 0 between ticks
  Id drain_id_ = 0;
  const MeterContext& context_;
  std::array<Frame, 32> frames_;
  SpanKind tick_{"tick"};
  SpanKind& drain_ = spans.find("drain");
  SpanKind& flush_ = spans.find("flush");
  std::uint64_t number_ = UINT64_MAX;  // of the last tick to begin
  DrainCauses causes_;
};

}  // namespace tickferry::detail
