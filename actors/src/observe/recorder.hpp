#pragma once
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "support/log.hpp"
#include "tickferry/bytes.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

class Recording;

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
    if (any_.load(std::memory_order_relaxed)) [[unlikely]]
      add(connection, direction, batch, time);
  }

  /// Lists the folder, and throws RecordingRefused.
  std::shared_ptr<Recording> start(std::uint64_t connection, const RecordingConfig& config,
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
  static constexpr std::size_t most_at_once = 8;

  void add(std::uint64_t connection, Direction direction, ByteView batch, TimePoint time) noexcept;
  /// `most_at_once` if it has none.
  [[nodiscard]] std::size_t slot_of(std::uint64_t connection) const noexcept;
  void free_ended_slots() noexcept;
  [[nodiscard]] std::uint64_t room_used(const std::string& directory) const;
  /// Newest first. A copy, so that nobody waits for a recording's lock while holding this one.
  [[nodiscard]] std::vector<std::shared_ptr<Recording>> recent() const;

  std::atomic<bool> any_{false};
  std::array<std::atomic<std::uint64_t>, most_at_once> connections_{};  // written under the lock; 0 is free
  std::mutex starting_mutex_;  // held while the folder is listed, which no loop must wait for
  mutable std::mutex mutex_;
  std::array<std::shared_ptr<Recording>, most_at_once> slots_{};
  std::vector<std::shared_ptr<Recording>> recent_;  // oldest first; each has its thread until it is dropped
  std::uint64_t started_ = 0;
};

}  // namespace tickferry::detail
