#include "net/resolver.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "platform/native_sockets.hpp"
#include "platform/platform.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail {
namespace {

constexpr std::size_t most_lookups = 8;  // at once
constexpr std::size_t most_names = 4096;
constexpr std::size_t most_waiters = 65536;

Resolved unresolved(const std::string& name, const std::string& why) {
  return {.failure = "cannot look up " + name + ": " + why};
}

}  // namespace

Resolved look_up_host(const std::string& host) {
  if (kind_of_host(host) != HostKind::name) return {{host}};
  platform::start_sockets();
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;  // or each address would come once for each type
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found))
    return unresolved(host, platform::lookup_failure(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list{found, freeaddrinfo};
  Resolved resolved;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> number{};
      if (each->ai_family == family &&
          getnameinfo(each->ai_addr, static_cast<socklen_t>(each->ai_addrlen), number.data(), NI_MAXHOST,
                      nullptr, 0, NI_NUMERICHOST) == 0)
        resolved.hosts.emplace_back(number.data());
    }
  }
  return resolved.hosts.empty() ? unresolved(host, "it has no IP address") : resolved;
}

Resolver::~Resolver() {
  stop();
  for (std::thread& thread : threads_) thread.join();
}

void Resolver::resolve(const std::string& host, Duration timeout, Answer answer) {
  if (kind_of_host(host) != HostKind::name) return answer({{host}});
  std::unique_lock lock{mutex_};
  if (names_.size() >= most_names || waiters_.size() >= most_waiters) {
    lock.unlock();
    return answer(unresolved(host, "too many other lookups are waiting"));
  }
  // One thread more than the lookups can hold, so that deadlines pass on time.
  while (threads_.size() <= std::min(names_.size() + (names_.contains(host) ? 0 : 1), most_lookups))
    threads_.emplace_back([this] { serve(); });
  if (names_.try_emplace(host).second) not_begun_.push_back(host);
  waiters_.emplace(after(read_clock(clock_), timeout), Waiter{host, std::move(answer)});
  changed_.notify_all();
}

void Resolver::stop() {
  std::unique_lock lock{mutex_};
  stopped_ = true;
  const auto waiters = std::exchange(waiters_, {});
  changed_.notify_all();
  lock.unlock();
  for (const auto& [deadline, waiter] : waiters)
    waiter.answer(unresolved(waiter.name, "the runtime has ended"));
}

std::vector<std::string> Resolver::stuck() const {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> stuck;
  for (const auto& [name, began] : names_) {
    if (began && read_clock(clock_) - *began >= std::chrono::seconds{1}) stuck.push_back(name);
  }
  return stuck;
}

void Resolver::serve() {
  platform::name_this_thread("tf-resolver");
  for (std::unique_lock lock{mutex_}; !stopped_;) {
    const TimePoint deadline = waiters_.empty() ? never : waiters_.begin()->first;
    if (deadline <= read_clock(clock_)) {
      const Waiter late = std::move(waiters_.extract(waiters_.begin()).mapped());
      lock.unlock();
      late.answer(unresolved(late.name, "no answer within ConnectOptions::timeout"));
      lock.lock();
    } else if (!not_begun_.empty() && names_.size() - not_begun_.size() < most_lookups) {
      look_up_next(lock);
    } else if (deadline == never) {
      changed_.wait(lock);
    } else {
      changed_.wait_for(lock, clock_ == nullptr ? deadline - read_clock(nullptr) : foreign_clock_poll);
    }
  }
}

void Resolver::look_up_next(std::unique_lock<std::mutex>& lock) {
  const std::string name = std::move(not_begun_.front());
  not_begun_.pop_front();
  const auto wants_it = [&](const auto& entry) { return entry.second.name == name; };
  Resolved resolved;
  if (std::any_of(waiters_.begin(), waiters_.end(), wants_it)) {
    names_[name] = read_clock(clock_);
    lock.unlock();
    try {
      resolved = look_up_(name);
    } catch (const std::exception& error) {
      resolved = unresolved(name, error.what());
    }
    lock.lock();
  }
  names_.erase(name);
  decltype(waiters_) served;
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    if (const auto each = next++; wants_it(*each)) served.insert(waiters_.extract(each));
  }
  lock.unlock();
  for (const auto& [deadline, waiter] : std::exchange(served, {})) waiter.answer(resolved);
  lock.lock();
}

}  // namespace tickferry::detail
