#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <set>

namespace tickferry::detail {

/// The tokens that a runtime's listeners have let in, until each has expired. Any thread. When it is full it
/// refuses, since a token that was forgotten early could be used again.
class UsedTokens {
 public:
  /// A hash, so that an issuer's long ids take no more room.
  using Id = std::array<std::uint8_t, 32>;
  enum class Outcome : std::uint8_t { first_use, used_before, expired, full };
  static constexpr std::size_t usual_limit = 250'000;

  explicit UsedTokens(std::size_t limit = usual_limit) : limit_{limit} {}

  /// Times are in seconds since 1970. Only `first_use` records it.
  Outcome use(const Id& id, std::int64_t expires, std::int64_t now) {
    const std::lock_guard lock{mutex_};
    forget_expired(now);
    // If the clock has been set back, this may be one that was forgotten.
    if (expires <= now || expires <= forgotten_through_) return Outcome::expired;
    if (ids_.contains(id)) return Outcome::used_before;
    if (ids_.size() >= limit_) return Outcome::full;
    by_expiry_.emplace(expires, ids_.insert(id).first);
    return Outcome::first_use;
  }

  [[nodiscard]] bool has(const Id& id, std::int64_t now) {
    const std::lock_guard lock{mutex_};
    forget_expired(now);
    return ids_.contains(id);
  }

 private:
  void forget_expired(std::int64_t now) {
    while (!by_expiry_.empty() && by_expiry_.begin()->first <= now) {
      forgotten_through_ = by_expiry_.begin()->first;
      ids_.erase(by_expiry_.begin()->second);
      by_expiry_.erase(by_expiry_.begin());
    }
  }

  const std::size_t limit_;
  std::mutex mutex_;
  std::set<Id> ids_;
  std::multimap<std::int64_t, std::set<Id>::iterator> by_expiry_;
  std::int64_t forgotten_through_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace tickferry::detail
