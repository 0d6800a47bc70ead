#include "handoff/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "handoff/recording.hpp"

namespace tickferry::detail {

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

std::shared_ptr<Recording> Recorder::start(std::uint64_t connection, const RecordingConfig& config,
                                           std::shared_ptr<Log> log) {
  constexpr std::size_t remembered = 2 * most_at_once;
  const auto busy = [](std::string reason) {
    return RecordingRefused{RecordingRefused::Kind::busy, std::move(reason)};
  };
  const auto is_writing = [](const auto& each) { return each->is_writing(); };
  std::shared_ptr<Recording> forgotten;  // it joins its thread after the unlock
  const std::lock_guard lock{mutex_};
  free_ended_slots();
  if (slot_of(connection) != most_at_once)
    throw busy(fmt::format("connection {} is being recorded already", connection));
  const std::size_t slot = slot_of(0);
  if (slot == most_at_once ||
      static_cast<std::size_t>(std::count_if(recent_.begin(), recent_.end(), is_writing)) >= most_at_once)
    throw busy(fmt::format("{} recordings are in progress, which is the most", most_at_once));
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
