#pragma once
// What counts as a stall.
#include <optional>
#include <string>

#include "monitoring/whereabouts.hpp"
#include "observe/seconds.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

struct Stall {
  StallSnapshot description;
  /// With its kind and place, tells this stall from a later one.
  std::uint64_t episode = 0;
};

Duration stall_threshold(const Config& config) noexcept;

/// What a codec thread is doing. A plain value.
struct CodecWork {
  CodecWork(const CodecThread& thread, TimePoint now);

  /// `place` is "loop" or "site".
  [[nodiscard]] std::optional<Stall> stall(const char* place, const std::string& name,
                                           Duration threshold) const;

  Duration busy{};  // ever, with the work in hand
  std::uint64_t connection = 0;
  std::string stage;  // empty while idle
  TimePoint since{};
  Duration age{};
};

/// Follows one site from sample to sample. One thread at a time.
class SiteWatch {
 public:
  explicit SiteWatch(TimePoint start) : last_drain_{start}, sampled_{start} {}

  /// `now` was read before `stats`.
  std::optional<Stall> sample(const EndpointState& endpoint, const SiteStats& stats, const Whereabouts& place,
                              TimePoint now, Duration threshold);
  [[nodiscard]] TimePoint last_drain() const noexcept { return last_drain_; }

 private:
  void follow_drains(const EndpointState& endpoint, const SiteStats& stats, TimePoint now,
                     Duration threshold);

  std::uint64_t drain_calls_ = 0;
  std::uint64_t runs_ = 0;
  Activity::Call call_;
  Activity::Call send_hook_;
  TimePoint last_drain_;
  TimePoint sampled_;
  TimePoint neglected_since_ = never;  // work has waited, with no drain, since then
};

}  // namespace tickferry::detail
