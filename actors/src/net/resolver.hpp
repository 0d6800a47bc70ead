#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tickferry/clock.hpp"

namespace tickferry::detail {

/// A host's numeric addresses, IPv4 first, or else why it has none.
struct Resolved {
  std::vector<std::string> hosts{};
  std::string failure{};
};

/// Asks the system about a name, and waits. A number stands for itself.
Resolved look_up_host(const std::string& host);

/// Looks names up on threads of its own, which start with the first name. Any thread.
class Resolver {
 public:
  using Answer = std::function<void(const Resolved&)>;

  explicit Resolver(std::function<Resolved(const std::string&)> look_up = look_up_host,
                    const Clock* clock = nullptr)
      : look_up_{std::move(look_up)}, clock_{clock} {}
  /// The system's lookup cannot be interrupted, and returns into this library's code. So this waits for those
  /// that have begun, and for no other.
  ~Resolver();

  /// Calls `answer` once, under no lock of its own: at once for a number, and otherwise within `timeout`.
  void resolve(const std::string& host, Duration timeout, Answer answer);
  /// Fails all that wait. No call of resolve() may follow.
  void stop();
  /// The names that the system has been working on for a second or more.
  [[nodiscard]] std::vector<std::string> stuck() const;

 private:
  struct Waiter {
    std::string name;
    Answer answer;
  };

  void serve();
  void look_up_next(std::unique_lock<std::mutex>& lock);

  const std::function<Resolved(const std::string&)> look_up_;
  const Clock* const clock_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<TimePoint, Waiter> waiters_;               // by deadline
  std::map<std::string, std::optional<TimePoint>> names_;  // with when each one's lookup began
  std::deque<std::string> not_begun_;
  std::vector<std::thread> threads_;
  bool stopped_ = false;
};

}  // namespace tickferry::detail
