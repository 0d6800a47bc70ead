#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "net/bedrock/issuer_keys.hpp"
#include "net/bedrock/key_source.hpp"
#include "tickferry/clock.hpp"

namespace tickferry::detail::authority {

using Logger = std::function<void(LogLevel, std::string_view)>;

/// A key is not known, but a fetch may bring it. Ask again when that has ended, or at `until`.
struct KeysPending : std::exception {
  explicit KeysPending(TimePoint deadline) noexcept : until{deadline} {}
  TimePoint until;
};

/// The issuer's keys. From the first need on, a thread of its own keeps them fresh. Any thread.
class KeySet {
 public:
  static constexpr std::chrono::seconds patience{10};     // with one fetch
  static constexpr std::chrono::minutes least_pause{1};   // between two
  static constexpr std::chrono::minutes usual_pause{30};  // so that a key that was withdrawn ends
  static constexpr std::chrono::hours lifetime{24};       // of keys that cannot be refreshed

  /// `log`, and `on_fetched` after each attempt, are called on that thread.
  KeySet(KeySource source, const Clock* clock, Logger log, std::function<void()> on_fetched);
  /// Cuts a download short, and waits for a callback.
  ~KeySet();

  /// It never blocks. Throws KeysPending, or a Refusal.
  IssuerKey find(std::string_view id);

 private:
  void serve();
  void fetch(std::unique_lock<std::mutex>& lock);

  const KeySource source_;
  const Clock* const clock_;
  const Logger log_;
  const std::function<void()> on_fetched_;

  std::mutex mutex_;
  std::condition_variable changed_;
  IssuerKeys keys_;
  TimePoint keys_end_{};
  std::optional<TimePoint> began_;  // the last fetch
  bool fetching_ = false;
  std::string complaint_;  // about the last fetch, if it failed
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace tickferry::detail::authority
