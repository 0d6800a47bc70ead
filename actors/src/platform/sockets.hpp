#pragma once
// Sockets, with none of the system's headers. Any thread.
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace tickferry::detail::platform {

#ifdef _WIN32
using NativeSocket = std::uintptr_t;
#else
using NativeSocket = int;
#endif
inline constexpr auto no_socket = static_cast<NativeSocket>(-1);

/// Owns a socket or an event, which child processes do not inherit.
class Descriptor {
 public:
  explicit Descriptor(NativeSocket number = no_socket) noexcept : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{other.release()} {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] NativeSocket get() const noexcept { return number_; }
  [[nodiscard]] NativeSocket release() noexcept { return std::exchange(number_, no_socket); }
  explicit operator bool() const noexcept { return number_ != no_socket; }

 private:
  NativeSocket number_;
};

/// Readable from raise() until clear(). Any thread.
class Event {
 public:
  Event();
  void raise() const noexcept;
  void clear() const noexcept;
  [[nodiscard]] NativeSocket get() const noexcept { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

/// Why this thread's last call on a socket failed.
std::error_code last_socket_error() noexcept;

/// A TCP listener that shares its port with nobody. Throws std::runtime_error with the system's reason.
Descriptor listen_on(const std::string& host, std::uint16_t port);
/// A TCP connection. Looking up a name ignores the deadline. Throws as listen_on().
Descriptor connect_to(const std::string& host, std::uint16_t port,
                      std::chrono::steady_clock::time_point deadline);
/// A TCP socket then sends small writes at once and, where the system can, takes little that it cannot send.
void send_promptly(NativeSocket socket) noexcept;
/// Not bound, and it does not block. Empty if the system refuses.
Descriptor open_udp_socket(bool ipv6 = false);
/// Has the system discard a UDP socket's datagrams of any other size. False if it cannot.
bool drop_datagrams_outside(NativeSocket socket, std::uint16_t least, std::uint16_t most);
std::uint16_t local_port(NativeSocket socket);
/// Empty if nobody is waiting, or if the process has no descriptor left.
Descriptor accept_from(NativeSocket listener);

struct Watch {
  NativeSocket descriptor = no_socket;  ///< `no_socket` is ignored.
  bool for_writing = false;
  bool ready = false;
};
/// Returns when one is ready, at the deadline, or early. At least one must have a descriptor.
void wait_for_any(std::span<Watch> watches, std::chrono::steady_clock::time_point deadline);

/// For a socket that a library has opened: no child process inherits it from now on.
void keep_from_children(NativeSocket socket) noexcept;

}  // namespace tickferry::detail::platform
