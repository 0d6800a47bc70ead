#include "observe/drain_meter.hpp"

#include <algorithm>
#include <new>

#include "support/log.hpp"

namespace tickferry::detail {
namespace {

constexpr Duration worth_a_span = std::chrono::microseconds{20};

}  // namespace

void DrainMeter::begin_drain(TimePoint now) noexcept {
  causes_.clear();
  last_span_ended_ = now;
}

void DrainMeter::note(GameWork work, std::uint64_t connection, std::uint16_t type, Duration took) noexcept {
  if (work == GameWork::packets || work == GameWork::receive_hooks) {
    (work == GameWork::packets ? packet_runs : receive_hook_runs).record(took);
    type_nanoseconds[type].add(static_cast<std::uint64_t>(took.count()));
  }
  if (took >= quick_work) causes_.add({name_of(work), connection, type, 1, took});
  if (took < worth_a_span || !track_.on() || work == GameWork::codec) return;  // a codec adds its own spans
  // The stopwatch and the clock differ a little, and a viewer drops spans that overlap without nesting.
  const TimePoint ended = read_clock(clock_);
  const TimePoint began = std::min(std::max(ended - took, last_span_ended_), ended);
  if (work != GameWork::send_hooks) last_span_ended_ = ended;
  track_.add({name_of(work), began, ended - began, connection, 0, type});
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
  if (quick_time_ >= quick_work)
    causes_.add({name_of(GameWork::packets), 0, no_packet_type, quick_packets_, quick_time_});
  quick_packets_ = 0;
  quick_time_ = {};
  if (track_.on() && (drained != 0 || took >= worth_a_span))
    track_.add({"drain", began, took, 0, static_cast<std::uint32_t>(drained)});
  try {
    if (took >= lowest_slow_drain && took >= config_->inspector.slow_drain)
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
    slow.description.causes.push_back({.handler = printable(cause.handler, 128),
                                       .type = cause.type,
                                       .connection = cause.connection,
                                       .connection_name = name_of_connection_(cause.connection),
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
