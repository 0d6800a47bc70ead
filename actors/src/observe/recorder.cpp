#include "observe/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "observe/recording.hpp"

namespace tickferry::detail {
namespace {

RecordingRefused busy(std::string reason) { return {RecordingRefused::Kind::busy, std::move(reason)}; }

// A recording that is still being written counts with all that it may become, in place of its files.
std::uint64_t room_used(const std::string& directory, const std::vector<std::shared_ptr<Recording>>& recent) {
  namespace fs = std::filesystem;
  std::uint64_t used = 0;
  std::set<fs::path> growing;
  for (const auto& recording : recent) {
    if (!recording->is_writing()) continue;
    used += recording->final_size_at_most();
    const RecordingSnapshot status = recording->describe();
    for (const std::string& file : {status.out_file, status.in_file})
      growing.insert(utf8_path(file).filename());
  }
  std::error_code error;
  for (fs::directory_iterator file{utf8_path(directory), error}; !error && file != fs::directory_iterator{};
       file.increment(error)) {
    if (file->path().extension() != ".trace" || growing.contains(file->path().filename())) continue;
    std::error_code gone;
    const std::uintmax_t size = file->file_size(gone);
    if (!gone) used += size;
  }
  // With no folder, there were none, even if an earlier recording's thread has made it since.
  if (error == std::errc::no_such_file_or_directory) return used;
  if (std::error_code none; error && fs::is_directory(utf8_path(directory), none))
    throw busy(fmt::format("cannot count the recordings in {}: {}", printable(directory), error.message()));
  return used;
}

}  // namespace

void Recorder::update_filter() noexcept {
  const std::lock_guard lock{mutex_};
  std::uint64_t filter = 0;
  for (const auto& recording : recent_) {
    if (!recording->has_ended()) filter |= bit_of(recording->connection());
  }
  filter_ = filter;
}

void Recorder::add(std::uint64_t connection, Direction direction, ByteView batch, TimePoint time) noexcept {
  const std::shared_ptr<Recording> recording = latest_of(connection);
  if (recording && !recording->has_ended()) return recording->add(direction, batch, time);
  update_filter();  // one may have ended by itself
}

std::shared_ptr<Recording> Recorder::start(std::uint64_t connection, const RecordingConfig& config,
                                           TickSource ticks, std::shared_ptr<Log> log) {
  constexpr std::ptrdiff_t most_at_once = 8;
  constexpr std::size_t remembered = 2 * most_at_once;
  const auto is_writing = [](const auto& each) { return each->is_writing(); };
  const std::lock_guard starting{starting_mutex_};
  const Recordings earlier = recent();  // so one that is forgotten joins its thread after the unlock
  if (const auto latest = latest_of(connection); latest && !latest->has_ended())
    throw busy(fmt::format("connection {} is being recorded already", connection));
  if (std::count_if(earlier.begin(), earlier.end(), is_writing) >= most_at_once)
    throw busy(fmt::format("{} recordings are in progress, which is the most", most_at_once));
  if (const std::uint64_t used = room_used(config.directory, earlier);
      used + config.max_size > config.max_total_size) {
    throw busy(
        fmt::format("the recordings in {} take {} bytes, and another of recording.max_size = {} might pass "
                    "recording.max_total_size = {}; remove some, or raise that",
                    printable(config.directory), used, config.max_size, config.max_total_size));
  }
  const std::string stem = fmt::format("{}-{}-connection-{}", std::time(nullptr), ++started_, connection);
  auto recording = std::make_shared<Recording>(connection, stem, config, std::move(ticks), std::move(log));

  const std::lock_guard lock{mutex_};
  if (recent_.size() == remembered)
    recent_.erase(std::find_if_not(recent_.rbegin(), recent_.rend(), is_writing).base() - 1);
  recent_.insert(recent_.begin(), recording);
  filter_ |= bit_of(connection);
  return recording;
}

bool Recorder::end(std::uint64_t connection, const char* state) {
  if (!may_be_recorded(connection)) return false;
  const std::shared_ptr<Recording> recording = latest_of(connection);
  const bool ended = recording && recording->end(state);
  update_filter();
  return ended;
}

void Recorder::end_all(const char* state) {
  const std::lock_guard lock{mutex_};
  for (const auto& recording : recent_) recording->end(state);
  filter_ = 0;
}

void Recorder::finish() {
  end_all("closed");
  Recordings all;
  const std::lock_guard lock{mutex_};
  all.swap(recent_);
}

Recorder::Recordings Recorder::recent() const {
  const std::lock_guard lock{mutex_};
  return recent_;
}

std::shared_ptr<Recording> Recorder::latest_of(std::uint64_t connection) const {
  const std::lock_guard lock{mutex_};
  for (const auto& recording : recent_) {
    if (recording->connection() == connection) return recording;
  }
  return nullptr;
}

std::vector<RecordingSnapshot> Recorder::describe() const {
  std::vector<RecordingSnapshot> described;
  for (const auto& recording : recent()) described.push_back(recording->describe());
  return described;
}

}  // namespace tickferry::detail
