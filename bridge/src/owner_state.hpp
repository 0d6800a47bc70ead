#pragma once
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "job.hpp"
#include "tickferry/detail/game_closure.hpp"

namespace tickferry::detail {

/// Knows which threads are inside an owner's code, so that revoking can wait for them. Any thread.
class OwnerState {
 public:
  explicit OwnerState(SiteCore& site) : site_{site} {}

  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  [[nodiscard]] bool revoked() const noexcept { return revoked_.load(); }
  bool revoke();
  /// Whether that thread is inside the owner's code.
  [[nodiscard]] bool has_inside(std::thread::id thread);

  /// Under the site's lock: lists a job with its owners, which it then keeps alive.
  static void track(Job& job, OwnerState* poster, OwnerState* handler_owner) noexcept;
  static void untrack(Job& job) noexcept;

  /// False, and nothing is kept, if the owner is revoked.
  bool adopt(void* object, void (*destroy)(void*));
  /// Destroys an adopted object, unless revoking has.
  void discard(void* object);

  /// Lets the game thread call it directly. False if the owner is revoked.
  bool watch(GameClosure& closure);
  void unwatch(GameClosure& closure) noexcept;
  /// The game thread has left the owner's code, which it was in with no lock.
  void after_game_call();

 private:
  friend class OwnerScope;
  using Closure = std::pair<void*, void (*)(void*)>;

  /// False if the wait could never end. Not under a site's or an owner's lock.
  [[nodiscard]] bool wait_until_unused();
  /// Under its own lock.
  [[nodiscard]] bool has_game_thread_inside() const noexcept;
  /// Afterwards, every direct call that will ever start can be seen.
  void refuse_new_work();
  /// If a revocation could not wait for this thread, and it has now left.
  void finish_revoking();
  std::vector<Job*> retain_jobs();
  void cancel_jobs();
  void destroy_remains();

  SiteCore& site_;
  std::atomic<std::size_t> references_{1};
  std::atomic<bool> revoked_{false};
  std::atomic<std::thread::id> unfinished_on_{};  // could not be waited for, so it finishes on its way out
  std::atomic<std::size_t> game_scopes_{0};       // apart from the rest, so that a job takes no lock

  // Under the site's lock.
  JobList<&Job::posted> posted_;
  JobList<&Job::handled> handled_;

  std::mutex mutex_;
  std::condition_variable unused_;
  std::vector<std::thread::id> other_scopes_;
  std::vector<Closure> closures_;
  std::vector<GameClosure*> watched_;
};

/// Marks the calling thread as inside an owner's code: its closures, destructors or move constructors.
/// Enter first and check revoked() afterwards. Not under the site's lock.
class OwnerScope {
 public:
  /// With `outlives`, the caller keeps the owner's state alive, which saves two locked instructions.
  explicit OwnerScope(OwnerState* owner, bool outlives = false) : owner_{owner}, retains_{!outlives} {
    if (owner_ != nullptr) enter();
  }
  OwnerScope(const OwnerScope&) = delete;
  OwnerScope& operator=(const OwnerScope&) = delete;
  ~OwnerScope() {
    if (owner_ != nullptr) leave();
  }

  [[nodiscard]] bool revoked() const noexcept { return owner_ != nullptr && owner_->revoked(); }

 private:
  void enter();
  void leave();

  OwnerState* owner_;
  bool retains_;
  bool on_game_thread_ = false;
};

/// The scopes of both of a job's owners.
class JobScope {
 public:
  explicit JobScope(const Job& job)
      : poster_{job.owned ? job.poster : nullptr}, handler_{job.owned ? job.handler_owner : nullptr} {}

  [[nodiscard]] bool revoked() const noexcept { return poster_.revoked() || handler_.revoked(); }

 private:
  OwnerScope poster_;
  OwnerScope handler_;
};

}  // namespace tickferry::detail
