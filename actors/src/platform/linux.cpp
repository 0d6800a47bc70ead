#include "platform/platform.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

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

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressList look_up(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error{gai_strerror(error)};
  }
  return {found, freeaddrinfo};
}

/// Zero, or the errno.
int wait_until_connected(int socket, std::chrono::steady_clock::time_point deadline) {
  Watch watch{.descriptor = socket, .for_writing = true};
  while (!watch.ready) {
    if (std::chrono::steady_clock::now() >= deadline) return ETIMEDOUT;
    wait_for_any({&watch, 1}, deadline);
  }
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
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

KernelThreadId this_kernel_thread() { return syscall(SYS_gettid); }

void wait_until_gone(KernelThreadId thread) {
  // Bounded, because the kernel may give the id to a new thread.
  for (int attempt = 0; attempt < 10'000 && syscall(SYS_tgkill, getpid(), thread, 0) == 0; ++attempt) {
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  }
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Event::Event() : descriptor_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  if (!descriptor_) throw std::system_error{errno, std::generic_category(), "cannot create an event"};
}

void Event::raise() const noexcept { eventfd_write(get(), 1); }

void Event::clear() const noexcept {
  eventfd_t count = 0;
  eventfd_read(get(), &count);
}

Descriptor listen_on(const std::string& host, std::uint16_t port) {
  const AddressList list = look_up(host, port);
  const addrinfo* found = list.get();
  // A name with both kinds of address, such as "localhost", means its IPv4 one.
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;

  Descriptor listener{socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw std::system_error{errno, std::generic_category()};
  }
  return listener;
}

Descriptor connect_to(const std::string& host, std::uint16_t port,
                      std::chrono::steady_clock::time_point deadline) {
  const AddressList list = look_up(host, port);
  int error = EHOSTUNREACH;
  for (const addrinfo* each = list.get(); each != nullptr; each = each->ai_next) {
    Descriptor connection{socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    error = connection && connect(connection.get(), each->ai_addr, each->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) error = wait_until_connected(connection.get(), deadline);
    if (error == 0) return connection;
  }
  throw std::runtime_error{std::generic_category().message(error)};
}

Descriptor open_udp_socket() {
  return Descriptor{socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

std::uint16_t local_port(int socket) {
  sockaddr_in6 address{};  // an IPv4 address has its port in the same place
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Descriptor accept_from(int listener) { return Descriptor{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}; }

void wait_for_any(std::span<Watch> watches, std::chrono::steady_clock::time_point deadline) {
  using std::chrono::milliseconds;
  std::vector<pollfd> polled;
  polled.reserve(watches.size());
  for (const Watch& watch : watches) {
    polled.push_back({watch.descriptor, static_cast<short>(watch.for_writing ? POLLOUT : POLLIN), 0});
  }
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  poll(polled.data(), polled.size(),
       static_cast<int>(std::clamp<milliseconds::rep>(left.count(), 0, 3'600'000)));
  for (std::size_t index = 0; index < watches.size(); ++index)
    watches[index].ready = polled[index].revents != 0;
}

}  // namespace tickferry::detail::platform
