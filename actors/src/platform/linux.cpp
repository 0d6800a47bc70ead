#include <fcntl.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "platform/native_sockets.hpp"
#include "platform/platform.hpp"

namespace tickferry::detail::platform {
namespace {

namespace fs = std::filesystem;

/// SIZE_MAX if the group has no quota, for which each file holds "max" or -1.
std::size_t quota_of(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream{group / "cpu.max"} >> quota >> period)) {
    std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{group / "cpu.cfs_period_us"} >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>((quota + period - 1) / period) : SIZE_MAX;
}

ssize_t write_or_fail(int descriptor, std::string_view text) {
  ssize_t written = 0;
  const auto attempt = [&] { written = write(descriptor, text.data(), text.size()); };
  write_quietly(std::ref(attempt));
  return written;
}

ssize_t write_standard_error_now(std::string_view text) {
  struct stat file {};
  if (fstat(STDERR_FILENO, &file) != 0) return -1;
  if (S_ISSOCK(file.st_mode))
    return send(STDERR_FILENO, text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (S_ISREG(file.st_mode)) return write_or_fail(STDERR_FILENO, text);
  // A pipe or a terminal that is opened again has flags of its own.
  if (const Descriptor own{open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)})
    return write_or_fail(own.get(), text);
  // Where that is not allowed: a pipe that has room takes a whole line, unless another writer comes between.
  pollfd room{STDERR_FILENO, POLLOUT, 0};
  return poll(&room, 1, 0) > 0 ? write_or_fail(STDERR_FILENO, text) : 0;
}

}  // namespace

// A line is "number:controllers:path", where version 2 has no controllers. In a container the mount may be
// the group itself, and then only the last step of the walk finds a folder.
std::size_t cores_in_quota(const std::string& root) {
  std::size_t cores = SIZE_MAX;
  std::ifstream groups{fs::path{root} / "proc/self/cgroup"};
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    const fs::path mount = fs::path{root} / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (fs::path group = fs::path{path}.relative_path();; group = group.parent_path()) {
      cores = std::min(cores, quota_of(mount / group));
      if (group.empty()) break;
    }
  }
  return cores;
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::min(cores, cores_in_quota("/"));
}

void name_this_thread(std::string_view name) {
  pthread_setname_np(pthread_self(), std::string{name.substr(0, 15)}.c_str());
}

void sleep_briefly(std::chrono::microseconds time) { std::this_thread::sleep_for(time); }

void FineTimers::ask(bool /*wanted*/) noexcept {}

std::chrono::nanoseconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

bool has_process_fence() noexcept {
  const auto commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

// The process registers only here, because the first time that waits for every core.
void fence_all_threads() noexcept {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
      syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) {
    return;
  }
  // Refused since it was asked for, as by a new seccomp filter. No core holds a store back for this long.
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
}

std::function<void()> watch_this_thread() {
  return [number = syscall(SYS_gettid)] {
    // Bounded, because the kernel may give the number to a new thread.
    for (int attempt = 0; attempt < 10'000 && syscall(SYS_tgkill, getpid(), number, 0) == 0; ++attempt)
      sleep_briefly(std::chrono::microseconds{100});
  };
}

ThreadEndHook::ThreadEndHook(void (*at_end)(void*)) {
  if (const int error = pthread_key_create(&slot_, at_end); error != 0)
    throw std::system_error{error, std::system_category(), "cannot watch for the end of a thread"};
}

ThreadEndHook::~ThreadEndHook() { pthread_key_delete(slot_); }

void ThreadEndHook::arm(const void* value) const noexcept { pthread_setspecific(slot_, value); }

std::optional<std::string> environment_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

void write_quietly(const std::function<void()>& writes) noexcept {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  sigset_t mask;
  sigset_t pending;
  pthread_sigmask(SIG_BLOCK, &signals, &mask);
  sigpending(&pending);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (sigismember(&pending, signal) != 0) sigdelset(&signals, signal);  // that one is the host's
  }
  writes();
  const int error = errno;
  for (const timespec at_once{}; sigtimedwait(&signals, nullptr, &at_once) > 0;) {
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  errno = error;
}

std::optional<std::size_t> offer_to_standard_error(std::string_view text) noexcept {
  const ssize_t written = write_standard_error_now(text);
  if (written >= 0) return static_cast<std::size_t>(written);
  return errno == EAGAIN || errno == EINTR ? std::optional<std::size_t>{0} : std::nullopt;
}

Descriptor::~Descriptor() {
  if (*this) close(number_);
}

Event::Event() : descriptor_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  if (!descriptor_) throw std::system_error{last_socket_error(), "cannot create an event"};
}

void Event::raise() const noexcept { eventfd_write(get(), 1); }

void Event::clear() const noexcept {
  eventfd_t count = 0;
  eventfd_read(get(), &count);
}

std::error_code last_socket_error() noexcept { return {errno, std::system_category()}; }

void start_sockets() {}

std::string lookup_failure(int code) { return gai_strerror(code); }

Descriptor open_socket(int family, int type) {
  return Descriptor{socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

Descriptor open_udp_socket(bool ipv6) { return open_socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM); }

void keep_from_children(NativeSocket socket) noexcept { fcntl(socket, F_SETFD, FD_CLOEXEC); }

bool claim_port(NativeSocket listener) {
  const int on = 1;
  return setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0;
}

Descriptor accept_from(NativeSocket listener) {
  return Descriptor{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
}

bool is_in_progress(std::error_code error) { return error.value() == EINPROGRESS; }

void poll_sockets(std::span<pollfd> sockets, int milliseconds) {
  poll(sockets.data(), sockets.size(), milliseconds);
}

}  // namespace tickferry::detail::platform
