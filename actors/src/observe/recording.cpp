#include "observe/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "platform/platform.hpp"
#include "platform/private_file.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail {
namespace {

// A record of a trace file is [u32 tick][u32 length][packet], little-endian.
constexpr std::size_t record_header_size = 8;
constexpr std::size_t largest_traced_packet = std::size_t{16} << 20U;

void append_u32(Bytes& bytes, std::uint64_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<std::uint8_t>(value >> shift));
}

}  // namespace

std::filesystem::path utf8_path(const std::string& text) { return std::u8string{text.begin(), text.end()}; }

Recording::Recording(std::uint64_t connection, const std::string& stem, RecordingConfig config,
                     TickSource ticks, std::shared_ptr<Log> log)
    : config_{std::move(config)},
      ticks_{std::move(ticks)},
      log_{std::move(log)},
      status_{.connection = connection,
              .state = "recording",
              .out_file = fmt::format("{}/{}-out.trace", config_.directory, stem),
              .in_file = fmt::format("{}/{}-in.trace", config_.directory, stem)},
      thread_{[this] { run(); }} {}

Recording::~Recording() {
  end("closed");
  thread_.join();
}

void Recording::add(Direction direction, ByteView batch, TimePoint time) noexcept {
  const std::lock_guard lock{mutex_};
  if (has_ended()) return;
  try {
    append(streams_[direction == Direction::inbound ? 1 : 0], batch, time);
  } catch (const std::bad_alloc&) {
    ending_ = "full";
  }
}

// A trace's ticks never go back, but a game's may: at a new match, or for a connection that changes sites.
void Recording::advance(Stream& stream, TimePoint time) const {
  if (stream.first == never) stream.first = time;
  stream.last = std::max(stream.last, time);
  // Rounded, so that a game's ticks, which come a little early or late, each keep a number of their own.
  std::int64_t tick = stream.first_tick + (stream.last - stream.first + config_.tick / 2) / config_.tick;
  if (const auto number = ticks_(stream.last)) {
    const std::int64_t marked = static_cast<std::uint32_t>(*number);
    if (marked + stream.shift < stream.tick) stream.shift = stream.tick - marked + 1;
    stream.first_tick = tick = marked + stream.shift;
    stream.first = stream.last;
  }
  stream.tick = static_cast<std::uint32_t>(std::clamp<std::int64_t>(tick, stream.tick, UINT32_MAX));
}

void Recording::append(Stream& stream, ByteView batch, TimePoint time) {
  advance(stream, time);
  Bytes& records = stream.waiting.emplace_back();
  while (!batch.empty()) {
    const ByteView packet = take_packet(batch);
    const std::size_t size = record_header_size + packet.size();
    if (status_.bytes + size > config_.max_size || packet.size() > largest_traced_packet) {
      ending_ = "full";
      return;
    }
    if (records.capacity() - records.size() < size) records.reserve(2 * records.size() + size + batch.size());
    append_u32(records, stream.tick);
    append_u32(records, packet.size());
    records.insert(records.end(), packet.begin(), packet.end());
    status_.packets += 1;
    status_.bytes += size;
  }
}

bool Recording::end(const char* state) noexcept {
  const std::lock_guard lock{mutex_};
  if (has_ended()) return false;
  ending_ = state;
  changed_.notify_all();
  return true;
}

void Recording::write_files(std::array<MadeFile, 2>& made) {
  constexpr std::chrono::milliseconds between_writes{100};  // it looks, so that no packet costs a wake-up
  const RecordingSnapshot start = describe();
  const std::array names{start.out_file, start.in_file};
  std::array<std::ofstream, 2> files;
  const auto check = [&](std::size_t index) {
    if (!files[index])
      throw std::system_error{errno, std::generic_category(), "cannot write " + names[index]};
  };
  std::error_code told_by_the_files;
  std::filesystem::create_directories(utf8_path(config_.directory), told_by_the_files);
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (const std::error_code error = platform::create_private_file(utf8_path(names[index]), {}))
      throw std::system_error{error, "cannot create " + names[index]};
    files[index].open(made[index].path = utf8_path(names[index]), std::ios::binary | std::ios::app);
    check(index);
  }

  for (bool last = false; !last;) {
    std::unique_lock lock{mutex_};
    if (progress_.exchange(Progress::writing) == Progress::starting) changed_.notify_all();
    last = changed_.wait_for(lock, between_writes, [this] { return has_ended(); });
    const std::array taken{std::exchange(streams_[0].waiting, {}), std::exchange(streams_[1].waiting, {})};
    lock.unlock();
    for (std::size_t index = 0; index < files.size(); ++index) {
      for (const Bytes& records : taken[index]) files[index] << text_of(records);
      last ? files[index].close() : void(files[index].flush());
      check(index);
      for (const Bytes& records : taken[index]) made[index].whole_bytes += records.size();
    }
  }
}

// A trace has at least one packet, and does not end inside one.
bool Recording::MadeFile::trim() const noexcept {
  std::error_code beyond_help;
  if (whole_bytes == 0) {
    std::filesystem::remove(path, beyond_help);
  } else {
    std::filesystem::resize_file(path, whole_bytes, beyond_help);
  }
  return whole_bytes != 0;
}

void Recording::run() noexcept {
  try {
    platform::name_this_thread("tf-record");
    std::array<MadeFile, 2> made;
    std::string error;
    try {
      write_files(made);
    } catch (...) {
      error = printable(current_exception_text());
      end("failed");
    }
    const std::array kept{made[0].trim(), made[1].trim()};

    std::unique_lock lock{mutex_};
    const auto unwritten = std::exchange(streams_, {});
    if (!kept[0]) status_.out_file.clear();
    if (!kept[1]) status_.in_file.clear();
    status_.state = error.empty() ? ending_.load() : "failed";
    status_.error = error;
    status_.bytes = made[0].whole_bytes + made[1].whole_bytes;
    progress_ = Progress::done;
    changed_.notify_all();
    const RecordingSnapshot result = status_;
    lock.unlock();
    if (!log_->has_own_thread()) return;  // the host expects its sink on the game thread
    log_->write(error.empty() ? LogLevel::info : LogLevel::error,
                fmt::format("the recording of connection {} has ended: {}", result.connection,
                            error.empty() ? result.state : error));
  } catch (
      ...) {  // NOLINT(bugprone-empty-catch): with no memory even for a message, the game keeps its process
  }
}

RecordingSnapshot Recording::describe() const {
  const std::lock_guard lock{mutex_};
  return status_;
}

std::uint64_t Recording::final_size_at_most() const {
  const std::lock_guard lock{mutex_};
  return has_ended() ? status_.bytes : config_.max_size;
}

RecordingSnapshot Recording::await(Progress progress, Duration patience) const {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [&] { return progress_ >= progress; });
  return status_;
}

}  // namespace tickferry::detail
