#pragma once
#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "job.hpp"
#include "tickferry/detail/key.hpp"
#include "tickferry/site_options.hpp"

namespace tickferry::detail {

/// A setting that leaves no room.
struct MetLimit {
  const char* setting;
  std::size_t value;
};

/// What a job with a key carries besides. The job owns it.
struct KeyRecord {
  KeyRecord(IdempotencyKey given, const OwnerState* owner, std::size_t extra_bytes, const Job& job);
  KeyRecord(const KeyRecord&) = delete;
  KeyRecord& operator=(const KeyRecord&) = delete;

  /// It may call the host's operator==.
  [[nodiscard]] bool is_repeated_by(const KeyRecord& retry) const;

  const std::string text;
  const OwnerState* const poster;
  IdempotencyKey key;
  const std::size_t request_bytes;

  // Under the site's lock.
  std::size_t reply_bytes = 0;
  TimePoint ended = never;
  std::optional<std::list<Job*>::iterator> place{};  // while it is in the table
};

/// The attempts that idempotency keys stand for. Under the site's lock. Jobs that it lets go of are
/// appended to `dead`, for the caller to release outside that lock. No call looks through the keys.
class KeyTable {
 public:
  explicit KeyTable(const SiteOptions& options) : limits_{options} {}
  void set_limits(const SiteOptions& options) noexcept { limits_ = options; }

  /// The attempt under the same key that has run or still may, or null.
  Job* find(const Job& retry, TimePoint now, std::vector<Job*>& dead);
  /// The limit that one more attempt would pass, once the keys past their lifetime have given way.
  std::optional<MetLimit> limit_for_new(const Job& job, TimePoint now, std::vector<Job*>& dead);
  /// The same for so many more bytes. A reply has no size until it is given, so it asks for none.
  std::optional<MetLimit> limit_for_bytes(std::size_t more, TimePoint now, std::vector<Job*>& dead);
  void insert(Job& job);

  /// Starts the key's lifetime or, if the attempt never ran, forgets it.
  void note_end(Job& job, TimePoint now, std::vector<Job*>& dead);
  void note_reply(Job& job, std::size_t bytes) noexcept;

  /// Only a few at a time, since all may grow old together. True if there are more.
  bool forget_old(TimePoint now, std::vector<Job*>& dead);
  void forget(Job& job, std::vector<Job*>& dead);
  void forget_all(std::vector<Job*>& dead);

  [[nodiscard]] std::size_t size() const noexcept { return index_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  struct Name {
    const Handler* handler;
    const OwnerState* poster;
    std::string_view text;
    bool operator==(const Name&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Name& name) const {
      return std::hash<std::string_view>{}(name.text) + std::hash<const void*>{}(name.handler) * 31 +
             std::hash<const void*>{}(name.poster);
    }
  };

  static Name name_of(const Job& job) noexcept { return {job.handler, job.key->poster, job.key->text}; }
  [[nodiscard]] bool is_old(const Job& job, TimePoint now) const noexcept {
    return after(job.key->ended, limits_.key_lifetime) <= now;
  }
  bool forget_oldest(TimePoint now, std::vector<Job*>& dead);

  SiteOptions limits_;
  std::size_t bytes_ = 0;
  std::unordered_map<Name, Job*, Hash> index_;
  std::list<Job*> unfinished_;
  std::list<Job*> finished_;  // oldest first
};

}  // namespace tickferry::detail
