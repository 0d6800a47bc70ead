#include "observe/tick_meter.hpp"

#include <algorithm>
#include <new>

namespace tickferry::detail {

TickMeter::TickMeter(const MeterContext& context, const Stopwatch& stopwatch)
    : stopwatch_{stopwatch}, context_{context} {}

TickMeter::Id TickMeter::begin_tick(std::optional<std::uint64_t> number) {
  end(tick_id_);
  number_ = number.value_or(number_ + 1);
  log.add(number_, read_clock(context_.clock));
  causes_.clear();
  return tick_id_ = push(tick_, Role::tick);
}

TickMeter::Id TickMeter::push(SpanKind& kind, Role role) noexcept {
  const std::size_t depth = depth_.load(std::memory_order_relaxed);
  if (depth == frames_.size()) return 0;
  Frame& frame = frames_[depth];
  ++kind.open;
  frame.kind.store(&kind, std::memory_order_release);
  frame.role.store(role, std::memory_order_relaxed);
  frame.id.set(++last_id_);
  frame.inner = 0;
  frame.began.set(stopwatch_.read());
  depth_.store(depth + 1, std::memory_order_release);
  return last_id_;
}

void TickMeter::end(Id id) noexcept {
  std::size_t place = depth_.load(std::memory_order_relaxed);
  while (place != 0 && frames_[place - 1].id.get() != id) --place;
  if (place == 0) return;
  const std::uint64_t now = stopwatch_.read();
  while (depth_.load(std::memory_order_relaxed) >= place) pop(now);
}

void TickMeter::after_suspend(Id mark) noexcept {
  for (std::size_t depth = depth_.load(std::memory_order_relaxed); depth != 0; --depth) {
    const Frame& frame = frames_[depth - 1];
    if (frame.id.get() <= mark || frame.role.load(std::memory_order_relaxed) != Role::span) return;
    pop(stopwatch_.read());
  }
}

void TickMeter::pop(std::uint64_t now) noexcept {
  constexpr Duration worth_a_row = std::chrono::microseconds{2};  // adding it takes as long as the span did
  const std::size_t depth = depth_.load(std::memory_order_relaxed) - 1;
  depth_.store(depth, std::memory_order_relaxed);
  const Frame& frame = frames_[depth];
  SpanKind& kind = *frame.kind.load(std::memory_order_relaxed);
  const std::uint64_t took = now - std::min(frame.began.get(), now);
  const std::uint64_t self = took - std::min(frame.inner, took);
  const std::uint64_t total = --kind.open == 0 ? took : 0;
  if (depth != 0) frames_[depth - 1].inner += took;

  kind.runs.add(1);
  kind.total.add(total);
  kind.self.add(self);
  kind.longest.set(std::max(kind.longest.get(), took));
  if (kind.in_tick.id != tick_id_) kind.in_tick = {tick_id_};
  kind.in_tick.runs += 1;
  kind.in_tick.total += total;
  kind.in_tick.self += self;

  // Drains and flushes are put on the track for every game, with their counts.
  if (context_.track.on() && frame.role.load(std::memory_order_relaxed) < Role::drain) [[unlikely]] {
    const Duration length = stopwatch_.to_time(took);
    if (length >= worth_a_row)
      context_.track.add({kind.name.c_str(), read_clock(context_.clock) - length, length});
  }
  if (&kind == &tick_) end_tick(stopwatch_.to_time(took), stopwatch_.to_time(self));
}

void TickMeter::end_tick(Duration took, Duration self) noexcept {
  tick_times.record(took);
  try {
    if (took >= context_.config->inspector.slow_tick) {
      slow_ticks.add(read_clock(context_.clock), {.site = context_.site,
                                                  .tick = number_,
                                                  .unix_seconds = unix_seconds(),
                                                  .seconds = seconds(took),
                                                  .self_seconds = seconds(self),
                                                  .spans = spans_of_tick(),
                                                  .causes = causes_.describe(context_)});
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the tick must still end
  }
  tick_id_ = 0;
}

std::vector<SpanTime> TickMeter::spans_of_tick() const {
  constexpr std::size_t kept = 8;
  std::vector<SpanTime> times;
  for (const auto& kind : spans.all()) {
    const SpanKind::InTick& share = kind->in_tick;
    if (share.id != tick_id_) continue;
    times.push_back({kind->name, share.runs, seconds(stopwatch_.to_time(share.total)),
                     seconds(stopwatch_.to_time(share.self))});
  }
  std::stable_sort(times.begin(), times.end(), [](const SpanTime& left, const SpanTime& right) {
    return left.self_seconds > right.self_seconds;
  });
  times.resize(std::min(times.size(), kept));
  return times;
}

std::vector<TickMeter::Open> TickMeter::open() const {
  std::vector<Open> open;
  for (const Frame& frame : std::span{frames_}.first(depth_.load(std::memory_order_acquire))) {
    const SpanKind* const kind = frame.kind.load(std::memory_order_acquire);
    const std::uint64_t began = frame.began.get();
    const Role role = frame.role.load(std::memory_order_relaxed);
    open.push_back({kind->name.c_str(), stopwatch_.to_time(stopwatch_.read() - began), frame.id.get(), role});
  }
  return open;
}

}  // namespace tickferry::detail
