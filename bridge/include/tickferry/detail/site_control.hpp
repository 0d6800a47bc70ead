#pragma once
// Not API: how a runtime attaches itself to a drain site.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tickferry/drain_site.hpp"

namespace tickferry::detail {

/// Work that shares a site's drains with its jobs. Game thread.
class DrainSource {
 public:
  struct Rest {
    std::size_t left;
    TimePoint revisit;     // every drain calls the source until this is `never`
    bool blocked = false;  // by a call that this drain is inside
  };

  virtual ~DrainSource() = default;
  /// The calling thread has become the game thread. Under the site's lock.
  virtual void on_bind() noexcept {}
  /// Returns how much is waiting.
  virtual std::size_t begin_drain(TimePoint now, Duration budget) = 0;
  [[nodiscard]] virtual bool has_work() const = 0;
  /// Delivers about `count` items, or fewer if one proves slow, and returns how many.
  virtual std::size_t deliver(std::size_t count) = 0;
  /// A job of this drain has run.
  virtual void note_job(const std::string& /*handler*/, TimePoint /*began*/, Duration /*took*/) noexcept {}
  /// Before end_drain().
  virtual void note_drain(TimePoint /*began*/, Duration /*took*/, std::size_t /*drained*/) noexcept {}
  virtual Rest end_drain(TimePoint now) = 0;
};

/// Is told of each stretch that a task runs for. Game thread.
class TaskWatcher {
 public:
  virtual ~TaskWatcher() = default;
  virtual std::uint64_t before_resume() noexcept = 0;
  /// `mark` is what before_resume() gave, or 0 if the watching began since.
  virtual void after_suspend(std::uint64_t mark) noexcept = 0;
};

/// Any thread.
class SiteDriver {
 public:
  virtual ~SiteDriver() = default;
  /// Asks for a call of expire(). Called under the site's lock.
  virtual void expire_at(TimePoint when) = 0;
  /// False on a thread that must leave continuations and the wake callback to expire().
  [[nodiscard]] virtual bool may_run_host_code() const = 0;
  virtual void report(std::string_view problem) = 0;
};

struct Capacity {
  std::atomic<std::size_t> jobs;
  std::atomic<std::size_t> bytes;
};

class SiteControl {
 public:
  /// Any thread; it holds from the next drain. Throws std::logic_error if the site has a source.
  static void attach(DrainSite& site, DrainSource& source, std::shared_ptr<SiteDriver> driver);
  /// Any thread, but not from a call that the source has made. It waits for another thread's drain.
  static void detach(DrainSite& site);
  /// Game thread. It holds until detach(), before which the tasks must have ended.
  static void watch_tasks(DrainSite& site, TaskWatcher& watcher);
  /// Undoes a close that has returned. Whichever thread drains next is the game thread.
  static void reopen(DrainSite& site);
  /// Those that it was made with.
  static const SiteOptions& options_of(const DrainSite& site) noexcept { return site.options_; }
  static const Clock* clock_of(const DrainSite& site) noexcept { return site.clock_; }
  /// Any thread: the source has work.
  static void notify(DrainSite& site);
  /// Any thread. What waits already stays, even beyond the new limits.
  static void set_options(DrainSite& site, const SiteOptions& options);
  /// It follows set_options(), and may outlive the site.
  static std::shared_ptr<const Capacity> capacity_of(const DrainSite& site);
  /// Closes a site that nobody is draining or will drain again, and calls the continuations that wait for
  /// that.
  static void end_drains(DrainSite& site);
  /// Whether the caller is the game thread, which it becomes if there is none.
  static bool bind_if_unbound(DrainSite& site);

  // For those who submit without the templates.
  static Origin origin_of(const DrainSite& site) { return site.origin(); }
  static Origin origin_of(const Owner& owner) noexcept { return owner.origin(); }
  /// `owner` may be null. Throws std::invalid_argument if it is another site's.
  static Origin origin_of(const DrainSite& site, const Owner* owner);
  /// Before any use. The site's own gate then stays open, and whoever drains it looks at `gate` first.
  static void move_gate(DrainSite& site, Gate& gate);
};

/// A call that is for the game thread came from another.
class WrongThread : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// The text of the exception being handled.
std::string current_exception_text();

/// A heap object that dies with this handle or at its owner's revocation, whichever comes first.
class OwnedClosure {
 public:
  /// Takes over `object`. `owner` may be null. Throws std::logic_error if it is revoked.
  OwnedClosure(const Owner* owner, void* object, void (*destroy)(void*));
  OwnedClosure(const OwnedClosure&) = delete;
  OwnedClosure& operator=(const OwnedClosure&) = delete;
  ~OwnedClosure();

  /// Calls `visitor(object, argument)` and holds a revocation back meanwhile. False if it was revoked.
  bool visit(void (*visitor)(void* object, void* argument), void* argument) const;
  /// The same, for an object of a known type.
  template <class Object, class Use>
  bool lend(Use use) const {
    return visit(
        [](void* object, void* user) { (*static_cast<Use*>(user))(*static_cast<const Object*>(object)); },
        &use);
  }
  [[nodiscard]] bool revoked() const noexcept;

 private:
  Origin origin_{};
  void* object_;
  void (*destroy_)(void*);
};

}  // namespace tickferry::detail
