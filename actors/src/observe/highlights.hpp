#pragma once
#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "observe/seconds.hpp"

namespace tickferry::detail {

/// Keeps the latest of some slow things, and also the worst of a day, which many milder ones would otherwise
/// push out. A `Description` has `seconds` and `age_seconds`. Any thread.
template <class Description>
class Highlights {
 public:
  static constexpr std::size_t latest = 32;
  static constexpr std::size_t worst = 16;

  void add(TimePoint ended, Description description) {
    auto entry = std::make_shared<const Entry>(Entry{ended, std::move(description)});
    const std::lock_guard lock{mutex_};
    entries_.push_front(std::move(entry));
    if (entries_.size() <= latest + worst) return;
    const auto worth = [&](const auto& each) {
      return std::tuple{elapsed(each->ended, ended) < std::chrono::hours{24}, each->description.seconds,
                        each->ended};
    };
    entries_.erase(
        std::min_element(entries_.begin() + latest, entries_.end(),
                         [&](const auto& one, const auto& other) { return worth(one) < worth(other); }));
  }

  /// Newest first, with their ages.
  [[nodiscard]] std::vector<Description> describe(TimePoint now) const {
    std::unique_lock lock{mutex_};
    const auto entries = entries_;
    lock.unlock();
    std::vector<Description> described;
    described.reserve(entries.size());
    for (const auto& entry : entries)
      described.emplace_back(entry->description).age_seconds = seconds(elapsed(entry->ended, now));
    return described;
  }

 private:
  struct Entry {
    TimePoint ended;
    Description description;
  };

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const Entry>> entries_;  // shared, so that observers copy them unlocked
};

}  // namespace tickferry::detail
