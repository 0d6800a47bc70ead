#pragma once
// Every call into the operating system that the standard library cannot make. Any thread.
// Each system has a file of its own beside this one.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tickferry::detail::platform {

/// The cores that this process may use: its affinity mask, capped by its quota. 0 if unknown.
std::size_t usable_cores();
/// The lowest quota of its cgroup and of those above it, read from under `root`. SIZE_MAX if there is none.
std::size_t cores_in_quota(const std::string& root);

/// Cut to the 15 bytes that the kernel keeps.
void name_this_thread(std::string_view name);

using KernelThreadId = std::int64_t;
KernelThreadId this_kernel_thread();
/// For a detached thread that is on its way out, and so cannot be joined.
void wait_until_gone(KernelThreadId thread);

/// Owns a socket or an event, which child processes do not inherit.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_;
};

/// Readable from raise() until clear(). Any thread.
class Event {
 public:
  Event();
  void raise() const noexcept;
  void clear() const noexcept;
  [[nodiscard]] int get() const noexcept { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

/// A TCP listener that shares its port with nobody. Throws std::runtime_error with the system's reason.
Descriptor listen_on(const std::string& host, std::uint16_t port);
/// A TCP connection. Looking up a name ignores the deadline. Throws as listen_on().
Descriptor connect_to(const std::string& host, std::uint16_t port,
                      std::chrono::steady_clock::time_point deadline);
/// For IPv4; not bound, and it does not block. Empty if the system refuses.
Descriptor open_udp_socket();
std::uint16_t local_port(int socket);
/// Empty if nobody is waiting, or if the process has no descriptor left.
Descriptor accept_from(int listener);

struct Watch {
  int descriptor = -1;  ///< Negative: ignored.
  bool for_writing = false;
  bool ready = false;
};
/// Returns when one is ready, at the deadline, or early.
void wait_for_any(std::span<Watch> watches, std::chrono::steady_clock::time_point deadline);

}  // namespace tickferry::detail::platform
