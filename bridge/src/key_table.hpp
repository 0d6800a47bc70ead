#pragma once
#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "job.hpp"
#include "tickferry/site_options.hpp"

namespace tickferry::detail {

/// The attempts that idempotency keys stand for. Under the site's lock. Jobs that it lets go of are
/// appended to `dead`, for the caller to release outside that lock.
class KeyTable {
 public:
  using Key = std::tuple<const Handler*, const OwnerState*, std::string>;
  struct Entry {
    Key key;
    Job* job;
    std::uint64_t fingerprint;
  };

  explicit KeyTable(const SiteOptions& options) { set_limits(options); }

  void set_limits(const SiteOptions& options) noexcept {
    max_keys_ = options.max_keys;
    lifetime_ = options.key_lifetime;
  }
  [[nodiscard]] std::size_t max_keys() const noexcept { return max_keys_; }

  /// The attempt under `key` that has run or still may, or null.
  const Entry* find(const Key& key, TimePoint now, std::vector<Job*>& dead);
  /// If it must, forgets the attempts that never ran, or else the oldest finished one.
  /// False if every remembered attempt is unfinished.
  bool make_room(std::vector<Job*>& dead);
  void insert(Key key, Job& job, std::uint64_t fingerprint);
  void forget_old(TimePoint now, std::vector<Job*>& dead);
  void forget(const Job& job, std::vector<Job*>& dead);
  void forget_all(std::vector<Job*>& dead);

  /// An attempt has ended without running. Needs no lock.
  void note_withdrawal() noexcept { withdrawals_ = true; }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

 private:
  using Position = std::list<Entry>::iterator;
  Position erase(Position position, std::vector<Job*>& dead);

  std::size_t max_keys_ = 0;
  Duration lifetime_{};
  std::atomic<bool> withdrawals_{false};
  std::list<Entry> entries_;  // oldest first
  std::map<Key, Position> index_;
  std::map<const Job*, Position> by_job_;
};

}  // namespace tickferry::detail
