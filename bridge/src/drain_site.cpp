#include "tickferry/drain_site.hpp"

#include <stdexcept>

#include "site_core.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry {

detail::SiteCore& DrainSite::core() const {
  detail::SiteCore* core = core_.load(std::memory_order_acquire);
  if (core != nullptr) return *core;
  auto made = std::make_unique<detail::SiteCore>(options_, clock_, gate_, thread_serial_);
  return core_.compare_exchange_strong(core, made.get()) ? *made.release() : *core;
}

DrainSite::~DrainSite() {
  detail::SiteCore* core = core_.load();
  if (core == nullptr || detail::other_threads_are_gone()) return;
  detail::SiteControl::end_drains(*this);
  {
    std::vector<detail::Job*> dead;
    std::unique_lock lock{core->mutex};
    for (auto* jobs : {&core->deferred, &core->batch, &core->inbox}) {
      dead.insert(dead.end(), jobs->begin(), jobs->end());
      jobs->clear();
    }
    core->expiries = {};
    core->keys.forget_all(dead);
    core->gate = nullptr;
    core->thread_serial = nullptr;
    const auto driver = std::move(core->driver);
    const auto wake = std::move(core->wake);
    const auto error_handler = std::move(core->error_handler);
    // A ticket must not keep closures alive. Those with an owner are left for its revocation.
    std::vector<std::function<void(detail::Job&)>> closures;
    for (const auto& handler : core->handlers) {
      if (handler->owner == nullptr) closures.push_back(std::exchange(handler->call, nullptr));
    }
    lock.unlock();
    detail::release_all(dead);
  }
  core->release();
}

DrainResult DrainSite::drain_waiting(Duration budget) { return core().drain(budget); }

void DrainSite::bind() {
  detail::SiteCore& site = core();
  const std::lock_guard lock{site.mutex};
  if (site.draining.load() && !site.on_game_thread()) {
    throw std::logic_error{"bind() was called while another thread is draining the site"};
  }
  site.bind();
  if (site.source != nullptr) site.source->on_bind();
}

bool DrainSite::on_game_thread() const noexcept {
  const detail::SiteCore* core = core_.load(std::memory_order_acquire);
  return core != nullptr && core->on_game_thread();
}

bool DrainSite::is_draining() const noexcept {
  const detail::SiteCore* core = core_.load(std::memory_order_acquire);
  return core != nullptr && core->draining.load(std::memory_order_relaxed);
}

void DrainSite::on_wake(std::function<void()> wake) {
  detail::SiteCore& site = core();
  auto callback = wake ? std::make_shared<const std::function<void()>>(std::move(wake)) : nullptr;
  std::unique_lock lock{site.mutex};
  site.wake.swap(callback);
  if (std::exchange(site.signalled, false)) site.signal_and_unlock(lock);
}

void DrainSite::on_error(std::function<void(std::string_view)> handler) {
  detail::SiteCore& site = core();
  auto shared = handler ? std::make_shared<const decltype(handler)>(std::move(handler)) : nullptr;
  const std::lock_guard lock{site.mutex};
  site.error_handler.swap(shared);
}

TimePoint DrainSite::expire() {
  detail::SiteCore& site = core();
  const TimePoint now = site.now();
  std::vector<detail::Job*> dead;
  for (bool more = true; more; detail::release_all(dead)) {
    const std::lock_guard lock{site.mutex};
    more = site.keys.forget_old(now, dead);
  }
  return site.expire(now);
}

std::size_t DrainSite::close() { return detail::other_threads_are_gone() ? 0 : core().close(); }
SiteStats DrainSite::stats() const { return core().stats(); }

namespace detail {

std::uint64_t this_thread_serial() noexcept {
  // Not zero: mold 1.10 can mislink a program whose only thread-local data is.
  constexpr std::uint64_t unnumbered = 1;
  static constinit std::atomic<std::uint64_t> last{unnumbered};
  static constinit thread_local std::uint64_t serial = unnumbered;  // no destructor keeps a plugin loaded
  if (serial == unnumbered) serial = ++last;
  return serial;
}

void SiteControl::attach(DrainSite& site, DrainSource& source, std::shared_ptr<SiteDriver> driver) {
  SiteCore& core = site.core();
  const std::lock_guard lock{core.mutex};
  if (core.source != nullptr) throw std::logic_error{"this site is served already, or belongs to a runtime"};
  core.source = &source;
  core.driver = std::move(driver);
  if (core.driver && core.next_expiry != never) core.driver->expire_at(core.next_expiry);
}

void SiteControl::detach(DrainSite& site) {
  constexpr std::chrono::microseconds poll_interval{200};
  SiteCore& core = site.core();
  std::shared_ptr<SiteDriver> driver;  // destroyed outside the lock
  std::unique_lock lock{core.mutex};
  const DrainSource* const source = std::exchange(core.source, nullptr);
  driver.swap(core.driver);
  core.task_watcher = nullptr;
  if (core.on_game_thread()) core.drain_source = nullptr;
  while (source != nullptr && core.drain_source == source) {
    lock.unlock();
    std::this_thread::sleep_for(poll_interval);
    lock.lock();
  }
}

void SiteControl::watch_tasks(DrainSite& site, TaskWatcher& watcher) { site.core().task_watcher = &watcher; }

void SiteControl::reopen(DrainSite& site) {
  SiteCore& core = site.core();
  std::unique_lock lock{core.mutex};
  if (core.draining.load(std::memory_order_relaxed))
    throw std::logic_error{"a site cannot be reopened during its drain"};
  if (!core.closed.exchange(false)) return;
  core.game_serial = 0;
  core.game_thread = std::thread::id{};
  core.gate->attention.store(true, std::memory_order_relaxed);  // so that the next drain binds
}

void SiteControl::set_options(DrainSite& site, const SiteOptions& options) {
  SiteCore& core = site.core();
  const std::lock_guard lock{core.mutex};
  core.capacity.jobs = options.capacity;
  core.capacity.bytes = options.capacity_bytes;
  core.max_deferred = options.max_deferred;
  core.keys.set_limits(options);
  site.budget_ = options.budget;
}

std::shared_ptr<const Capacity> SiteControl::capacity_of(const DrainSite& site) {
  SiteCore& core = site.core();
  core.retain();
  return {&core.capacity, [&core](const void* /*capacity*/) { core.release(); }};
}

void SiteControl::end_drains(DrainSite& site) {
  SiteCore& core = site.core();
  {
    const std::lock_guard lock{core.mutex};
    core.drains_ended = true;
  }
  core.run_continuations();  // first, since they are older than those that the close calls
  core.close();
  core.tasks.end_all();
}

Origin SiteControl::origin_of(const DrainSite& site, const Owner* owner) {
  if (owner == nullptr) return site.origin();
  if (owner->origin().site != &site.core()) throw std::invalid_argument{"the owner belongs to another site"};
  return owner->origin();
}

void SiteControl::move_gate(DrainSite& site, Gate& gate) { site.core().gate = &gate; }

void SiteControl::notify(DrainSite& site) {
  SiteCore& core = site.core();
  std::unique_lock lock{core.mutex};
  core.source_notified = true;
  core.signal_and_unlock(lock);
}

bool SiteControl::bind_if_unbound(DrainSite& site) {
  SiteCore& core = site.core();
  if (core.on_game_thread()) return true;
  if (core.game_serial.load() != 0) return false;
  const std::lock_guard lock{core.mutex};
  if (core.game_serial.load() == 0) core.bind();
  return core.on_game_thread();
}

}  // namespace detail
}  // namespace tickferry
