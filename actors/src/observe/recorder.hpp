#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "support/log.hpp"
#include "tickferry/bytes.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

class Recording;
/// The number of the game's tick at that time, if the game marks its ticks. Any thread.
using TickSource = std::function<std::optional<std::uint64_t>(TimePoint)>;

/// Why a recording does not begin.
struct RecordingRefused {
  enum class Kind : std::uint8_t { not_allowed, no_connection, busy };

  Kind kind;
  std::string reason;
};

/// A runtime's recordings. They are found by the connection's id, so that no connection needs room for one.
/// Any thread.
class Recorder {
 public:
  /// A batch whose lengths are right. While nothing is being recorded, it costs one test.
  void offer(std::uint64_t connection, Direction direction, ByteView batch, TimePoint time) noexcept {
    if (may_be_recorded(connection)) [[unlikely]]
      add(connection, direction, batch, time);
  }
  [[nodiscard]] bool may_be_recorded(std::uint64_t connection) const noexcept {
    return (filter_.load() & bit_of(connection)) != 0;
  }

  /// Lists the folder, and throws RecordingRefused.
  std::shared_ptr<Recording> start(std::uint64_t connection, const RecordingConfig& config, TickSource ticks,
                                   std::shared_ptr<Log> log);
  /// Does not wait for the files. False if it was not being recorded. `state` is a literal.
  bool end(std::uint64_t connection, const char* state);
  void end_all(const char* state);
  /// Ends them all, and waits until their files are whole.
  void finish();

  /// Null if none is remembered.
  [[nodiscard]] std::shared_ptr<Recording> latest_of(std::uint64_t connection) const;
  /// Newest first.
  [[nodiscard]] std::vector<RecordingSnapshot> describe() const;

 private:
  using Recordings = std::vector<std::shared_ptr<Recording>>;

  static std::uint64_t bit_of(std::uint64_t connection) noexcept { return 1ULL << (connection % 64); }
  void add(std::uint64_t connection, Direction direction, ByteView batch, TimePoint time) noexcept;
  void update_filter() noexcept;
  /// A copy, so that nobody waits for a recording's lock while holding this one.
  [[nodiscard]] Recordings recent() const;

  std::atomic<std::uint64_t> filter_{0};  // the bits of those in progress, so that few others take the lock
  std::mutex starting_mutex_;             // held while the folder is listed, which no loop must wait for
  std::uint64_t started_ = 0;
  mutable std::mutex mutex_;
  Recordings recent_;  // newest first; each has its thread until it is dropped
};

}  // namespace tickferry::detail
