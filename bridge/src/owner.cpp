#include "tickferry/owner.hpp"

#include <algorithm>
#include <stdexcept>

#include "owner_state.hpp"
#include "site_core.hpp"
#include "tickferry/detail/flag_lock.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry {

Owner::Owner(DrainSite& site) : origin_{&site.core(), new detail::OwnerState{site.core()}} {
  origin_.site->retain();
}

Owner::~Owner() {
  if (detail::other_threads_are_gone()) return;
  origin_.owner->revoke();
  origin_.owner->release();
  origin_.site->release();
}

bool Owner::revoke() { return !detail::other_threads_are_gone() && origin_.owner->revoke(); }

namespace detail {
namespace {

void move_handlers(const OwnerState* owner, std::vector<std::unique_ptr<Handler>>& from,
                   std::vector<std::unique_ptr<Handler>>& to) {
  for (auto& handler : from) {
    if (handler->owner == owner) to.push_back(std::move(handler));
  }
  std::erase(from, nullptr);
}

/// A thread's wait for all threads to leave an owner's code. Waits are listed across sites, so that one that
/// could never end is known before it begins.
struct OwnerWait {
  OwnerState& owner;
  std::thread::id thread;
  OwnerWait* next = nullptr;
  bool on_path = false;
};

constinit FlagLock waits_lock;
constinit OwnerWait* first_wait = nullptr;

/// A thread inside the owner that cannot leave while `caller` waits, which may be the caller.
/// A waiting thread enters and leaves nothing, so the last to join a ring sees all of it.
std::optional<std::thread::id> find_blocker(OwnerWait& wait, std::thread::id caller) {
  if (wait.owner.has_inside(caller)) return caller;
  std::optional<std::thread::id> found;
  wait.on_path = true;
  for (OwnerWait* other = first_wait; other != nullptr && !found; other = other->next) {
    if (other->on_path || !wait.owner.has_inside(other->thread)) continue;
    if (find_blocker(*other, caller)) found = other->thread;
  }
  wait.on_path = false;
  return found;
}

}  // namespace

void OwnerScope::enter() {
  if (retains_) owner_->retain();
  on_game_thread_ = owner_->site_.on_game_thread();
  if (on_game_thread_) {
    owner_->game_scopes_.fetch_add(1);
  } else {
    const std::lock_guard lock{owner_->mutex_};
    owner_->other_scopes_.push_back(std::this_thread::get_id());
  }
}

void OwnerScope::leave() {
  OwnerState& owner = *owner_;
  if (on_game_thread_) {
    owner.game_scopes_.fetch_sub(1);
    owner.after_game_call();
  } else {
    {
      const std::lock_guard lock{owner.mutex_};
      auto& scopes = owner.other_scopes_;
      scopes.erase(std::find(scopes.begin(), scopes.end(), std::this_thread::get_id()));
      owner.unused_.notify_all();
    }
    owner.finish_revoking();
  }
  if (retains_) owner.release();
}

void OwnerState::after_game_call() {
  if (!revoked()) return;
  {
    const std::lock_guard lock{mutex_};
    unused_.notify_all();
  }
  finish_revoking();
}

void OwnerState::finish_revoking() {
  const std::thread::id thread = unfinished_on_.load();
  if (thread == std::thread::id{} || thread != std::this_thread::get_id() || has_inside(thread)) return;
  unfinished_on_ = std::thread::id{};
  revoke();
}

bool OwnerState::has_game_thread_inside() const noexcept {
  return game_scopes_.load() != 0 ||
         std::any_of(watched_.begin(), watched_.end(), [](const auto* one) { return one->in_call(); });
}

bool OwnerState::has_inside(std::thread::id thread) {
  const std::lock_guard lock{mutex_};
  return (site_.game_thread.load() == thread && has_game_thread_inside()) ||
         std::count(other_scopes_.begin(), other_scopes_.end(), thread) != 0;
}

bool OwnerState::wait_until_unused() {
  OwnerWait wait{*this, std::this_thread::get_id()};
  {
    const std::lock_guard listing{waits_lock};
    if (const auto blocker = find_blocker(wait, wait.thread)) {
      unfinished_on_ = *blocker;
      return false;
    }
    wait.next = std::exchange(first_wait, &wait);
  }
  {
    std::unique_lock lock{mutex_};
    unused_.wait(lock, [&] { return !has_game_thread_inside() && other_scopes_.empty(); });
  }
  const std::lock_guard listing{waits_lock};
  OwnerWait** link = &first_wait;
  while (*link != &wait) link = &(*link)->next;
  *link = wait.next;
  return true;
}

bool OwnerState::revoke() {
  refuse_new_work();
  cancel_jobs();
  if (!wait_until_unused()) return false;
  destroy_remains();
  return wait_until_unused();  // for a thread that won the race to destroy one of them
}

void OwnerState::track(Job& job, OwnerState* poster, OwnerState* handler_owner) noexcept {
  job.poster = poster;
  job.handler_owner = handler_owner;
  job.owned = true;
  if (poster != nullptr) poster->retain(), poster->posted_.insert(job);
  if (handler_owner != nullptr) handler_owner->retain(), handler_owner->handled_.insert(job);
}

void OwnerState::untrack(Job& job) noexcept {
  if (job.poster != nullptr) job.poster->posted_.erase(job), job.poster->release();
  if (job.handler_owner != nullptr) job.handler_owner->handled_.erase(job), job.handler_owner->release();
}

std::vector<Job*> OwnerState::retain_jobs() {
  std::vector<Job*> jobs;
  const auto retain_unless_dying = [&](Job& job) {
    std::uint32_t references = job.references.load();
    while (references != 0 && !job.references.compare_exchange_weak(references, references + 1)) {
    }
    if (references != 0) jobs.push_back(&job);
  };
  const std::lock_guard lock{site_.mutex};
  posted_.for_each(retain_unless_dying);
  handled_.for_each(retain_unless_dying);
  return jobs;
}

void OwnerState::refuse_new_work() {
  ProcessFence fence = nullptr;
  {
    const std::scoped_lock lock{site_.mutex, mutex_};
    revoked_ = true;
    move_handlers(this, site_.handlers, site_.revoked_handlers);
    for (GameClosure* closure : watched_) closure->direct_ = false;
    // The game thread sees its own calls, and the next one to be bound takes the site's lock first.
    if (!watched_.empty() && !site_.on_game_thread()) fence = watched_.front()->fence_;
  }
  if (fence != nullptr) fence();
}

void OwnerState::cancel_jobs() {
  std::vector<Job*> jobs = retain_jobs();
  for (Job* job : jobs) {
    // A task is destroyed with the remains, since the owner's code that still runs may be using it.
    if (!job->resumes_task) withdraw(*job, Outcome::cancelled);
  }
  release_all(jobs);
}

void OwnerState::destroy_remains() {
  const OwnerScope scope{this};
  std::vector<Job*> jobs = retain_jobs();
  for (Job* job : jobs) {
    const JobScope both_owners{*job};  // the value's destructor may be the other one's code
    if (!withdraw(*job, Outcome::cancelled)) abandon(*job, Outcome::dropped);
    destroy_kept(*job);
  }

  std::vector<std::unique_ptr<Handler>> handlers;
  std::vector<Closure> closures;
  {
    const std::scoped_lock lock{site_.observer_mutex, site_.mutex, mutex_};
    for (std::size_t index = 0, count = jobs.size(); index < count; ++index)
      site_.keys.forget(*jobs[index], jobs);
    move_handlers(this, site_.revoked_handlers, handlers);
    closures.swap(closures_);
  }
  release_all(jobs);
  for (const auto& [object, destroy] : closures) destroy(object);
}

bool OwnerState::adopt(void* object, void (*destroy)(void*)) {
  const std::lock_guard lock{mutex_};
  if (revoked()) return false;
  closures_.emplace_back(object, destroy);
  return true;
}

void OwnerState::discard(void* object) {
  const OwnerScope scope{this};
  std::unique_lock lock{mutex_};
  const auto found = std::find_if(closures_.begin(), closures_.end(),
                                  [&](const Closure& closure) { return closure.first == object; });
  if (found == closures_.end()) return;
  const auto destroy = found->second;
  closures_.erase(found);
  lock.unlock();
  destroy(object);
}

bool OwnerState::watch(GameClosure& closure) {
  const std::lock_guard lock{mutex_};
  if (revoked()) return false;
  watched_.push_back(&closure);
  closure.direct_ = true;
  return true;
}

void OwnerState::unwatch(GameClosure& closure) noexcept {
  const std::lock_guard lock{mutex_};
  std::erase(watched_, &closure);
}

OwnedClosure::OwnedClosure(const Owner* owner, void* object, void (*destroy)(void*))
    : object_{object}, destroy_{destroy} {
  if (owner == nullptr) return;
  origin_ = owner->origin();
  if (!origin_.owner->adopt(object, destroy)) {
    destroy(object);
    throw std::logic_error{"a revoked owner cannot be given a hook, a handler or an operation"};
  }
  origin_.owner->retain();
  origin_.site->retain();
}

OwnedClosure::~OwnedClosure() {
  if (origin_.owner == nullptr) {
    destroy_(object_);
    return;
  }
  origin_.owner->discard(object_);
  origin_.owner->release();
  origin_.site->release();
}

bool OwnedClosure::revoked() const noexcept { return origin_.owner != nullptr && origin_.owner->revoked(); }

bool OwnedClosure::visit(void (*visitor)(void*, void*), void* argument) const {
  const OwnerScope scope{origin_.owner, true};
  if (scope.revoked()) return false;
  visitor(object_, argument);
  return true;
}

GameClosure::GameClosure(const DrainSite& site, const Owner* owner, ProcessFence fence, void* object,
                         void (*destroy)(void*))
    : object_{object}, fence_{fence}, direct_{owner == nullptr}, closure_{owner, object, destroy} {
  if (owner == nullptr || fence == nullptr) return;
  const Origin origin = SiteControl::origin_of(*owner);
  if (origin.site == SiteControl::origin_of(site).site && origin.owner->watch(*this)) watcher_ = origin.owner;
}

GameClosure::~GameClosure() {
  if (watcher_ != nullptr) watcher_->unwatch(*this);
}

void GameClosure::tell_owner() const {
  OwnerState* const owner = watcher_;
  if (owner == nullptr) return;
  owner->retain();  // one of its destructors may destroy this
  owner->after_game_call();
  owner->release();
}

}  // namespace detail
}  // namespace tickferry
