#pragma once
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

inline constexpr std::uint16_t no_packet_type = UINT16_MAX;

/// Something that a thread did.
struct Span {
  const char* name = "";  // lives as long as the runtime
  TimePoint began{};
  Duration took{};
  std::uint64_t connection = 0;  // 0 for none, or for several
  std::uint32_t count = 0;       // of what it was made of, if that says anything
  std::uint16_t type = no_packet_type;
  bool unfinished = false;  // only in an observer's copy: the thread is still in it
};

/// One thread's part of the timeline: its latest spans. That thread adds, and never waits or allocates.
class Track {
 public:
  struct Contents {
    std::vector<Span> spans;  // in the order of their ends
    bool full = false;        // older ones have made room
  };

  [[nodiscard]] bool on() const noexcept { return on_.load(std::memory_order_relaxed); }
  /// It is lost if an observer is copying the track just then.
  void add(const Span& span) noexcept;
  /// For a thread whose spans do not nest. Brief ones of one name that follow each other closely become one.
  void add_or_join(const Span& span) noexcept;

  // Observers, one at a time.
  void start(std::size_t capacity);
  void stop() noexcept;
  [[nodiscard]] Contents contents() const;

 private:
  void push(const Span& span) noexcept;

  std::atomic<bool> on_{false};
  mutable std::mutex mutex_;
  std::vector<Span> ring_;
  std::size_t added_ = 0;
  bool may_join_ = false;
};

}  // namespace tickferry::detail
