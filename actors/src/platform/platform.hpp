#pragma once
// The calls about threads and the process that the standard library cannot make. Any thread.
// Each system has a file of its own beside this one.
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tickferry::detail::platform {

/// The cores that this process may use: its affinity mask, capped by its quota. 0 if unknown.
std::size_t usable_cores();
/// Linux: the lowest quota of its cgroup and of those above it, read from under `root`. SIZE_MAX if none.
std::size_t cores_in_quota(const std::string& root);

/// Cut to the 15 bytes that Linux keeps.
void name_this_thread(std::string_view name);

/// On Windows the standard library's sleep counts whole milliseconds, or ticks of up to 16.
void sleep_briefly(std::chrono::microseconds time);

/// While one lasts, waits end to the millisecond on Windows too.
class FineTimers {
 public:
  FineTimers() noexcept { ask(true); }
  FineTimers(const FineTimers&) = delete;
  FineTimers& operator=(const FineTimers&) = delete;
  ~FineTimers() { ask(false); }

 private:
  static void ask(bool wanted) noexcept;
};

/// This thread's CPU time. Windows counts that in whole ticks of the scheduler, so there it is elapsed time.
std::chrono::nanoseconds thread_time();

/// Acts as if every thread of the process had run a full memory fence. Only if has_process_fence(). It
/// interrupts the other cores, and its first call may take tens of milliseconds.
void fence_all_threads() noexcept;
bool has_process_fence() noexcept;

/// For a detached thread that is on its way out, and so cannot be joined. On another thread, the result waits
/// until this one is gone.
std::function<void()> watch_this_thread();

/// Calls a function as a thread ends. Unlike a thread_local's destructor, it keeps no plugin loaded.
/// On Windows the end of a fiber, and this object's own end, call it too.
class ThreadEndHook {
 public:
  /// Throws std::system_error.
  explicit ThreadEndHook(void (*at_end)(void* value));
  ThreadEndHook(const ThreadEndHook&) = delete;
  ThreadEndHook& operator=(const ThreadEndHook&) = delete;
  ~ThreadEndHook();

  /// For the calling thread. `value` is not null.
  void arm(const void* value) const noexcept;

 private:
  unsigned slot_ = 0;
};

/// The process's own, and not the copy of one of its C libraries.
std::optional<std::string> environment_variable(const std::string& name);

/// Within `writes`, which must not throw, a write to a closed pipe or socket, or past the limit on file
/// sizes, only fails. The signal that would end the process is taken back, and no handler is installed.
void write_quietly(const std::function<void()>& writes) noexcept;

/// Gives standard error what it takes without waiting, and says how many bytes that was. Nothing if it has
/// failed, as when its reader has gone. It raises no signal, and changes none of the file's flags.
std::optional<std::size_t> offer_to_standard_error(std::string_view text) noexcept;

}  // namespace tickferry::detail::platform
