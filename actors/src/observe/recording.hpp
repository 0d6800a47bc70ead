#pragma once
#include <array>
#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "observe/recorder.hpp"

namespace tickferry::detail {

std::filesystem::path utf8_path(const std::string& text);

/// One connection's packets on their way to a trace file for each direction. Any thread; only its own
/// touches the disk. What waits for the disk counts towards `recording.max_size`, which so bounds it.
class Recording {
 public:
  enum class Progress : std::uint8_t { starting, writing, done };

  /// `stem` starts the names of the files.
  Recording(std::uint64_t connection, const std::string& stem, RecordingConfig config, TickSource ticks,
            std::shared_ptr<Log> log);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  /// Waits until the files are whole.
  ~Recording();

  /// A batch whose lengths are right.
  void add(Direction direction, ByteView batch, TimePoint time) noexcept;
  /// It takes no more packets. False if that was so already. `state` is a literal.
  bool end(const char* state) noexcept;
  [[nodiscard]] bool has_ended() const noexcept { return ending_.load() != nullptr; }
  [[nodiscard]] bool is_writing() const noexcept { return progress_ != Progress::done; }

  [[nodiscard]] std::uint64_t connection() const noexcept { return status_.connection; }  // never changes
  [[nodiscard]] RecordingSnapshot describe() const;
  [[nodiscard]] std::uint64_t final_size_at_most() const;
  /// Gives up after `patience`.
  [[nodiscard]] RecordingSnapshot await(Progress progress, Duration patience) const;

 private:
  struct Stream {
    std::vector<Bytes> waiting;
    TimePoint first = never;      // ticks that the game does not mark are counted from this time,
    std::int64_t first_tick = 0;  // and from this number
    TimePoint last = TimePoint::min();
    std::uint32_t tick = 0;
    std::int64_t shift = 0;  // added to the game's numbers, once they have started again
  };
  struct MadeFile {
    std::filesystem::path path;
    std::uint64_t whole_bytes = 0;

    /// After the last write, which may have failed. False if that leaves no file.
    [[nodiscard]] bool trim() const noexcept;
  };

  void advance(Stream& stream, TimePoint time) const;
  void append(Stream& stream, ByteView batch, TimePoint time);
  void run() noexcept;
  void write_files(std::array<MadeFile, 2>& made);

  const RecordingConfig config_;
  const TickSource ticks_;
  const std::shared_ptr<Log> log_;
  std::atomic<const char*> ending_{nullptr};  // the state that it will have; written under the lock
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  RecordingSnapshot status_;
  std::atomic<Progress> progress_{Progress::starting};  // written under the lock
  std::array<Stream, 2> streams_;                       // out, in
  std::thread thread_;
};

}  // namespace tickferry::detail
