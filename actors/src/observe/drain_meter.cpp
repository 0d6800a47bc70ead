#include "observe/drain_meter.hpp"

#include <new>

namespace tickferry::detail {
namespace {

constexpr Duration worth_a_span = std::chrono::microseconds{20};

}  // namespace

void DrainMeter::begin_drain() noexcept {
  causes_.clear();
  if (TickMeter* const marked = ticks()) marked->begin_drain();
}

void DrainMeter::add_cause(const DrainCauses::Entry& cause) noexcept {
  causes_.add(cause);
  if (TickMeter* const marked = ticks()) marked->add_cause(cause);
}

void DrainMeter::note(GameWork work, std::uint64_t connection, std::uint16_t type, Duration took) noexcept {
  if (work == GameWork::packets || work == GameWork::receive_hooks) {
    (work == GameWork::packets ? packet_runs : receive_hook_runs).record(took);
    type_nanoseconds[type].add(static_cast<std::uint64_t>(took.count()));
  }
  if (took >= quick_work) add_cause({name_of(work), connection, type, 1, took});
  if (took >= worth_a_span && context.track.on() && work != GameWork::codec)  // a codec adds its own spans
    context.track.add({name_of(work), read_clock(context.clock) - took, took, connection, 0, type});
}

void DrainMeter::note_job(const std::string& handler, TimePoint began, Duration took) noexcept {
  constexpr std::size_t most_names = 1024;
  if (took < quick_work) return;
  const char* name = "other";
  try {
    if (job_names_.size() < most_names || job_names_.contains(handler))
      name = job_names_.insert(handler).first->c_str();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its time still counts
  }
  add_cause({.handler = name, .took = took});
  if (took >= worth_a_span && context.track.on()) context.track.add({name, began, took});
}

void DrainMeter::note_drain(TimePoint began, Duration took, std::size_t drained) noexcept {
  constexpr Duration lowest_slow_drain = std::chrono::microseconds{100};  // spares most drains two cold reads
  if (drained != 0) drain_times.record(took);
  if (quick_time_ >= quick_work)
    add_cause({name_of(GameWork::packets), 0, no_packet_type, quick_packets_, quick_time_});
  quick_packets_ = 0;
  quick_time_ = {};
  if (TickMeter* const marked = ticks()) marked->end_drain();
  if (context.track.on() && (drained != 0 || took >= worth_a_span))
    context.track.add({"drain", began, took, 0, static_cast<std::uint32_t>(drained)});
  if (took < lowest_slow_drain || took < context.config->inspector.slow_drain) return;
  try {
    slow_drains.add(began + took, {.site = context.site,
                                   .unix_seconds = unix_seconds(),
                                   .seconds = seconds(took),
                                   .drained = drained,
                                   .causes = causes_.describe(context)});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the drain must still end
  }
}

TickMeter& DrainMeter::start_ticks(const Stopwatch& stopwatch, bool in_drain) {
  own_ticks_ = std::make_unique<TickMeter>(context, stopwatch);
  if (in_drain) own_ticks_->begin_drain();
  ticks_.store(own_ticks_.get(), std::memory_order_release);
  return *own_ticks_;
}

}  // namespace tickferry::detail
