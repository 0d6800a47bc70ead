#include "game/drain_meter.hpp"

#include <algorithm>
#include <new>

#include "game/connection_state.hpp"

namespace tickferry::detail {
namespace {

constexpr Duration quick_work = std::chrono::microseconds{2};
constexpr Duration worth_a_span = std::chrono::microseconds{20};
constexpr std::uint64_t timed_alone = 64;  // before any share a lap

}  // namespace

DrainMeter::DrainMeter(RuntimeContext& runtime, const std::string& site, Track& track, bool may_share_laps)
    : stopwatch{runtime.shared.clock},
      pulse_{runtime.shared.pulse},
      may_share_laps_{may_share_laps},
      quick_ticks_{stopwatch.to_ticks(quick_work)},
      runtime_{runtime},
      site_{site},
      track_{track} {}

void DrainMeter::begin_drain(TimePoint now) noexcept {
  causes_.clear();
  last_span_ended_ = now;
  if (wary_drains_ != 0) --wary_drains_;
  if (!std::exchange(goes_on_sharing_, false)) stop_sharing();
}

void DrainMeter::stop_sharing() noexcept {
  lap_.allow_sharing(false);
  next_review_ = quick_.items + timed_alone;
}

bool DrainMeter::is_very_quick(QueueDepth packets) const noexcept {
  return stopwatch.to_time(packets.bytes / packets.items) < std::chrono::nanoseconds{250};
}

void DrainMeter::review_sharing() noexcept {
  stop_sharing();
  if (wary_drains_ != 0 || !may_share_laps_ || !is_very_quick(quick_)) return;
  lap_.allow_sharing(true);
  next_review_ = UINT64_MAX;
}

bool DrainMeter::end_packets(bool beat) noexcept {
  const auto packets = lap_.packets();
  if (packets.empty()) return true;
  const std::uint64_t ticks = end_lap();
  last_beat_ = pulse_.read();
  if (ticks < (packets.size() == 1 ? 1 : 4) * quick_ticks_) {
    // Of several, the last is a sample: over many laps, each type gets its share.
    type_ticks[packets.back().type()].add(ticks);
    lap_.trust(packets.back());
    quick_ += {packets.size(), ticks};
    if (quick_.items >= next_review_) review_sharing();
  } else {
    note_slow_lap(ticks, beat);
  }
  lap_.clear();
  return laps_are_brief();
}

// One packet is taken to have had all of it. Without a beat, only what they all have in common is known.
void DrainMeter::note_slow_lap(std::uint64_t ticks, bool beat) noexcept {
  constexpr std::uint32_t drains_to_catch_it_again = 1200;
  const auto suspects = beat ? lap_.packets().last(1) : lap_.packets();
  ConnectionId connection = suspects.front().connection;
  std::uint16_t type = suspects.front().type();
  for (const SharedLap::Entry& packet : suspects) {
    if (packet.connection != connection) connection = 0;
    if (packet.type() != type) type = no_packet_type;
    if (stopwatch.to_time(ticks) >= worth_a_span) lap_.distrust(packet);
  }
  quick_.items += lap_.packets().size() - 1;
  const Duration took = note(GameWork::packets, type, connection, ticks);
  if (suspects.size() > 1 && took >= runtime_.config->inspector.slow_drain)
    wary_drains_ = drains_to_catch_it_again;
  if (lap_.packets().size() > 1) stop_sharing();
}

// The stopwatch and the clock differ a little, and a viewer drops spans that overlap without nesting.
void DrainMeter::add_span(Span span, bool is_outermost) noexcept {
  const TimePoint ended = span.began + span.took;
  span.began = std::min(std::max(span.began, last_span_ended_), ended);
  span.took = ended - span.began;
  if (is_outermost) last_span_ended_ = ended;
  track_.add(span);
}

Duration DrainMeter::note(GameWork work, std::uint16_t type, ConnectionId connection,
                          std::uint64_t ticks) noexcept {
  const Duration took = stopwatch.to_time(ticks);
  if (work == GameWork::packets || work == GameWork::receive_hooks) {
    (work == GameWork::packets ? packet_runs : receive_hook_runs).record(took);
    if (took != Duration::zero() && type != no_packet_type) type_ticks[type].add(ticks);
  }
  if (took >= quick_work || work == GameWork::packets)
    causes_.add({name_of(work), connection, type, 1, took});
  // A codec adds its own spans.
  if (took >= worth_a_span && track_.on() && work != GameWork::codec) {
    add_span({name_of(work), runtime_.shared.now() - took, took, connection, 0, type},
             work != GameWork::send_hooks);
  }
  return took;
}

void DrainMeter::end_receive_hooks(std::uint16_t type, ConnectionId connection,
                                   std::uint64_t began) noexcept {
  const std::uint64_t ticks = stopwatch.read() - began;
  lap_began_ += ticks;
  note(GameWork::receive_hooks, type, connection, ticks);
}

Duration DrainMeter::end_send_hooks(std::uint16_t type, ConnectionId connection,
                                    std::uint64_t began) noexcept {
  return note(GameWork::send_hooks, type, connection, stopwatch.read() - began);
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
  causes_.add({.handler = name, .took = took});
  if (took >= worth_a_span && track_.on()) track_.add({name, began, took});
  last_span_ended_ = began + took;
}

void DrainMeter::note_drain(TimePoint began, Duration took, std::size_t drained) noexcept {
  constexpr Duration lowest_slow_drain = std::chrono::microseconds{100};  // spares most drains two cold reads
  const auto bucket = std::find_if(drain_buckets_us.begin(), drain_buckets_us.end(),
                                   [&](int bound) { return took <= std::chrono::microseconds{bound}; });
  drain_counts[static_cast<std::size_t>(bucket - drain_buckets_us.begin())].add(drained != 0 ? 1 : 0);
  if (const QueueDepth quick = std::exchange(quick_, {}); quick.items != 0) {
    goes_on_sharing_ = next_review_ == UINT64_MAX && quick.items >= 4 * timed_alone && is_very_quick(quick);
    const Duration together = stopwatch.to_time(quick.bytes);
    packet_runs.record(together / static_cast<Duration::rep>(quick.items), quick.items);
    if (together >= quick_work)
      causes_.add(
          {name_of(GameWork::packets), 0, no_packet_type, static_cast<std::uint32_t>(quick.items), together});
  }
  if (track_.on() && (drained != 0 || took >= worth_a_span))
    track_.add({"drain", began, took, 0, static_cast<std::uint32_t>(drained)});
  try {
    if (took >= lowest_slow_drain && took >= runtime_.config->inspector.slow_drain)
      keep_slow_drain(began, took, drained);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the drain must still end
  }
}

void DrainMeter::keep_slow_drain(TimePoint began, Duration took, std::size_t drained) {
  using Seconds = std::chrono::duration<double>;
  constexpr std::size_t causes_kept = 8;
  constexpr std::size_t drains_kept = 32;
  SlowDrain slow{began + took,
                 {.site = site_,
                  .unix_seconds = Seconds{std::chrono::system_clock::now().time_since_epoch()}.count(),
                  .seconds = Seconds{took}.count(),
                  .drained = drained}};
  for (const DrainCauses::Entry& cause : causes_.keep_longest(causes_kept)) {
    const auto open = runtime_.registry->find(cause.connection);
    slow.description.causes.push_back(
        {.handler = printable(cause.handler, 128),
         .type = cause.type,
         .connection = cause.connection,
         .connection_name = open ? open->name() : runtime_.registry->name_at_ending(cause.connection),
         .runs = cause.runs,
         .seconds = Seconds{cause.took}.count()});
  }
  auto kept = std::make_shared<const SlowDrain>(std::move(slow));
  const std::lock_guard lock{mutex_};
  slow_drains_.push_front(std::move(kept));
  if (slow_drains_.size() > drains_kept) slow_drains_.pop_back();
}

std::vector<DrainMeter::SlowDrain> DrainMeter::slow_drains() const {
  std::unique_lock lock{mutex_};
  const auto kept = slow_drains_;
  lock.unlock();
  std::vector<SlowDrain> copies;
  copies.reserve(kept.size());
  for (const auto& slow : kept) copies.push_back(*slow);
  return copies;
}

}  // namespace tickferry::detail
