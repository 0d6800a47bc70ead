#include "top.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "../output.hpp"
#include "platform/console.hpp"
#include "render.hpp"
#include "snapshot_tables.hpp"

namespace tickferry::cli {
namespace {

namespace platform = detail::platform;

/// Asks each server on a thread of its own, so that a dead one holds up no other.
class Watchers {
 public:
  explicit Watchers(const TopOptions& options) : interval_{options.interval} {
    for (const std::string& address : options.addresses) {
      sources_.push_back(make_source(address, options.source, stop_));
      views_.push_back({address});
    }
  }
  Watchers(const Watchers&) = delete;
  Watchers& operator=(const Watchers&) = delete;
  ~Watchers() { stop_.raise(); }

  /// They ask for as many connections as fit this screen, and later that of the latest frame.
  void start(Screen screen) {
    connections_ = connections_shown(screen);
    for (std::size_t index = 0; index < sources_.size(); ++index)
      threads_.push_back(std::async(std::launch::async, &Watchers::watch, this, index));
  }

  [[nodiscard]] const platform::Event& news() const { return news_; }

  void wait_for_first_answers() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] {
      return std::all_of(views_.begin(), views_.end(),
                         [](const ServerView& view) { return view.snapshot || !view.failure.empty(); });
    });
  }

  struct Frame {
    std::vector<Line> lines;
    std::size_t servers_down = 0;
  };

  Frame frame(Screen screen) {
    connections_ = connections_shown(screen);
    const std::lock_guard lock{mutex_};
    Frame result{render_top(views_, screen)};
    for (const ServerView& view : views_) result.servers_down += view.snapshot ? 0U : 1U;
    return result;
  }

 private:
  void watch(std::size_t index) {
    for (platform::Watch stopped{stop_.get()}; !stopped.ready;) {
      const auto next = std::chrono::steady_clock::now() + interval_;
      try {
        publish(index, sources_[index](connections_.load()), "");
      } catch (const std::exception& error) {
        publish(index, std::nullopt, error.what());
      }
      platform::wait_for_any({&stopped, 1}, next);
    }
  }

  void publish(std::size_t index, std::optional<Snapshot> snapshot, std::string failure) {
    const std::lock_guard lock{mutex_};
    views_[index].snapshot = std::move(snapshot);
    views_[index].failure = std::move(failure);
    changed_.notify_all();
    news_.raise();
  }

  const platform::Event stop_;
  const platform::Event news_;
  const Duration interval_;
  std::vector<Source> sources_;
  std::atomic<std::size_t> connections_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<ServerView> views_;
  std::vector<std::future<void>> threads_;  // last, so that they are joined first
};

void draw(const std::vector<Line>& lines, std::size_t rows) {
  // A line is erased before it is written: erasing after a full line would take its last character.
  std::string frame;
  for (std::size_t index = 0; index < rows; ++index) {
    frame += fmt::format("\x1b[{}H\x1b[2K", index + 1);
    if (index >= lines.size()) continue;
    if (lines[index].style == Line::Style::heading) frame += "\x1b[1m";
    if (lines[index].style == Line::Style::alarm) frame += "\x1b[1;31m";
    frame += lines[index].text + "\x1b[0m";
  }
  print(frame);
  flush_output();
}

void show_live(Watchers& watchers) {
  platform::Console console;
  const auto screen = [&] {
    const auto [columns, rows] = console.size();
    return Screen{columns, rows};
  };
  watchers.start(screen());
  do {
    const Screen now = screen();
    draw(watchers.frame(now).lines, now.rows);
  } while (console.wait(watchers.news()));
}

void print_frames(Watchers& watchers, std::uint64_t count, Duration interval) {
  watchers.start({});
  watchers.wait_for_first_answers();
  std::size_t down = 0;
  for (std::uint64_t number = 0; number < count; ++number) {
    if (number != 0) {
      // The first pause is longer, so that frames fall between the answers and not just before them.
      std::this_thread::sleep_for(number == 1 ? interval * 3 / 2 : interval);
      print("\n");
    }
    const Watchers::Frame frame = watchers.frame({});
    for (const Line& line : frame.lines) print(line.text + '\n');
    flush_output();
    down = frame.servers_down;
  }
  if (down != 0)
    throw std::runtime_error{fmt::format("{} {} down", down, down == 1 ? "server is" : "servers are")};
}

}  // namespace

void run_top(const TopOptions& options) {
  Watchers watchers{options};
  if (options.count == 0 && platform::Console::is_available()) return show_live(watchers);
  print_frames(watchers, std::max<std::uint64_t>(options.count, 1), options.interval);
}

}  // namespace tickferry::cli
