#include "observe/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <utility>

#include "observe/recording.hpp"

namespace tickferry::detail {
namespace {

RecordingRefused busy(std::string reason) { return {RecordingRefused::Kind::busy, std::move(reason)}; }

}  // namespace

std::size_t Recorder::slot_of(std::uint64_t connection) const noexcept {
  return static_cast<std::size_t>(std::find(connections_.begin(), connections_.end(), connection) -
                                  connections_.begin());
}

void Recorder::free_ended_slots() noexcept {
  for (std::size_t slot = 0; slot < most_at_once; ++slot) {
    if (!slots_[slot] || !slots_[slot]->has_ended()) continue;
    slots_[slot].reset();
    connections_[slot] = 0;
  }
  any_ = std::count(slots_.begin(), slots_.end(), nullptr) != most_at_once;
}

void Recorder::add(std::uint64_t connection, Direction direction, ByteView batch, TimePoint time) noexcept {
  const std::size_t slot = slot_of(connection);
  if (slot == most_at_once) return;
  std::unique_lock lock{mutex_};
  if (connections_[slot] != connection) return;
  if (slots_[slot]->has_ended()) return free_ended_slots();
  const std::shared_ptr<Recording> recording = slots_[slot];
  lock.unlock();
  recording->add(direction, batch, time);
}

// A recording that is still being written counts with all that it may become, in place of its files.
std::uint64_t Recorder::room_used(const std::string& directory) const {
  namespace fs = std::filesystem;
  std::uint64_t used = 0;
  std::set<fs::path> growing;
  for (const auto& recording : recent()) {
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
  // With no folder, there are none.
  if (std::error_code none; error && fs::is_directory(utf8_path(directory), none))
    throw busy(fmt::format("cannot count the recordings in {}: {}", printable(directory), error.message()));
  return used;
}

std::shared_ptr<Recording> Recorder::start(std::uint64_t connection, const RecordingConfig& config,
                                           std::shared_ptr<Log> log) {
  constexpr std::size_t remembered = 2 * most_at_once;
  const auto is_writing = [](const auto& each) { return each->is_writing(); };
  std::shared_ptr<Recording> forgotten;  // it joins its thread after the unlock
  const std::lock_guard starting{starting_mutex_};
  const std::uint64_t used = room_used(config.directory);
  const std::lock_guard lock{mutex_};
  free_ended_slots();
  if (slot_of(connection) != most_at_once)
    throw busy(fmt::format("connection {} is being recorded already", connection));
  const std::size_t slot = slot_of(0);
  if (slot == most_at_once ||
      static_cast<std::size_t>(std::count_if(recent_.begin(), recent_.end(), is_writing)) >= most_at_once)
    throw busy(fmt::format("{} recordings are in progress, which is the most", most_at_once));
  if (used + config.max_size > config.max_total_size) {
    throw busy(
        fmt::format("the recordings in {} take {} bytes, and another of recording.max_size = {} might pass "
                    "recording.max_total_size = {}; remove some, or raise that",
                    printable(config.directory), used, config.max_size, config.max_total_size));
  }
  if (recent_.size() == remembered) {
    const auto oldest = std::find_if_not(recent_.begin(), recent_.end(), is_writing);
    forgotten = std::move(*oldest);
    recent_.erase(oldest);
  }
  const std::string stem = fmt::format("{}-{}-connection-{}", std::time(nullptr), ++started_, connection);
  slots_[slot] = recent_.emplace_back(std::make_shared<Recording>(connection, stem, config, std::move(log)));
  connections_[slot] = connection;
  any_ = true;
  return slots_[slot];
}

bool Recorder::end(std::uint64_t connection, const char* state) {
  if (connection == 0 || slot_of(connection) == most_at_once) return false;
  const std::lock_guard lock{mutex_};
  const std::size_t slot = slot_of(connection);
  const bool ended = slot != most_at_once && slots_[slot]->end(state);
  free_ended_slots();
  return ended;
}

void Recorder::end_all(const char* state) {
  for (const auto& connection : connections_) end(connection, state);
}

void Recorder::finish() {
  end_all("closed");
  std::vector<std::shared_ptr<Recording>> all;
  const std::lock_guard lock{mutex_};
  all.swap(recent_);
}

std::vector<std::shared_ptr<Recording>> Recorder::recent() const {
  const std::lock_guard lock{mutex_};
  return {recent_.rbegin(), recent_.rend()};
}

std::shared_ptr<Recording> Recorder::latest_of(std::uint64_t connection) const {
  for (const auto& recording : recent()) {
    if (recording->describe().connection == connection) return recording;
  }
  return nullptr;
}

std::vector<RecordingSnapshot> Recorder::describe() const {
  std::vector<RecordingSnapshot> described;
  for (const auto& recording : recent()) described.push_back(recording->describe());
  return described;
}

}  // namespace tickferry::detail
