#pragma once
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "platform/native_sockets.hpp"

// Macros of windows.h, and names in the tests.
#undef near
#undef far

namespace tickferry::test {

/// Stands on loopback between one UDP client and its server, and does to each datagram what it is told.
class Relay {
 public:
  /// A copy is passed on after each delay, so none loses the datagram, and two repeat it.
  using Delays = std::vector<std::chrono::microseconds>;
  /// Called on the relay's thread.
  using Policy = std::function<Delays(std::string_view datagram)>;

  Relay(std::uint16_t server_port, Policy policy) : server_port_{server_port}, policy_{std::move(policy)} {
    const sockaddr_in any_port = on_loopback(0);
    const int room = 8 << 20;
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, reinterpret_cast<const char*>(&room), sizeof room);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port) != 0)
      throw std::runtime_error{"the relay has no port"};
    thread_ = std::thread{[this] { run(); }};
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() {
    stopping_ = true;
    thread_.join();
  }

  [[nodiscard]] std::uint16_t port() const { return detail::platform::local_port(socket_.get()); }

 private:
  using SteadyClock = std::chrono::steady_clock;

  static sockaddr_in on_loopback(std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
  }

  void run() {
    while (!stopping_) {
      detail::platform::Watch watch{.descriptor = socket_.get()};
      const auto next_look = SteadyClock::now() + std::chrono::milliseconds{10};
      detail::platform::wait_for_any({&watch, 1},
                                     held_.empty() ? next_look : std::min(next_look, held_.begin()->first));
      for (int count = 0; count < 256 && receive();) ++count;
      for (; !held_.empty() && held_.begin()->first <= SteadyClock::now(); held_.erase(held_.begin())) {
        const auto& [port, datagram] = held_.begin()->second;
        const sockaddr_in to = on_loopback(port);
        sendto(socket_.get(), datagram.data(), static_cast<std::uint16_t>(datagram.size()), 0,
               reinterpret_cast<const sockaddr*>(&to), sizeof to);
      }
    }
  }

  bool receive() {
    sockaddr_in from{};
    socklen_t length = sizeof from;
    const auto size =
        recvfrom(socket_.get(), block_.data(), sizeof block_, 0, reinterpret_cast<sockaddr*>(&from), &length);
    if (size < 0) return false;
    const bool from_server = ntohs(from.sin_port) == server_port_;
    if (client_port_ == 0) client_port_ = ntohs(from.sin_port);
    const std::string_view datagram{block_.data(), static_cast<std::size_t>(size)};
    for (const auto delay : policy_(datagram))
      held_.emplace(SteadyClock::now() + delay,
                    std::pair{from_server ? client_port_ : server_port_, std::string{datagram}});
    return true;
  }

  const detail::platform::Descriptor socket_ = detail::platform::open_udp_socket();
  const std::uint16_t server_port_;
  const Policy policy_;
  std::uint16_t client_port_ = 0;
  std::array<char, 4096> block_{};
  std::multimap<SteadyClock::time_point, std::pair<std::uint16_t, std::string>> held_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace tickferry::test
