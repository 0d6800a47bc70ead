#include "framework/workers.hpp"

// CAF's worker loop makes a dynamic_cast for every job, only to label log lines that we never write.
#include <caf/logger.hpp>
#undef CAF_PUSH_AID_FROM_PTR
#define CAF_PUSH_AID_FROM_PTR(unused) static_cast<void>(0)

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/policy/unprofiled.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <caf/thread_hook.hpp>

#include "runtime/runtime_state.hpp"
#include "runtime/timer.hpp"

namespace tickferry::detail {
namespace {

/// Messages that an actor handles before the next one on its worker has a turn.
constexpr std::int64_t messages_per_turn = 4;

/// Each worker blocks on a queue of its own, and none steals. Our actors schedule themselves on their home
/// queue (see PinnedActor), so only other actors come through here to be placed.
class PinningPolicy : public caf::policy::unprofiled {
 public:
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* /*self*/) {}
    Workers* workers = nullptr;
  };
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator* /*parent*/) {}
    bool started = false;
  };

  template <class Coordinator>
  void central_enqueue(Coordinator* self, caf::resumable* job) {
    const bool is_actor = job->subtype() == caf::resumable::scheduled_actor;
    self->data()
        .workers->default_queue(is_actor ? static_cast<caf::scheduled_actor*>(job)->id() : 0)
        .exec_later(job);
  }
  template <class Worker>
  void internal_enqueue(Worker* self, caf::resumable* job) {
    central_enqueue(self->parent(), job);
  }
  /// CAF's shutdown addresses each worker through this, so it must not reroute.
  template <class Worker>
  void external_enqueue(Worker* self, caf::resumable* job) {
    queue_of(self).exec_later(job);
  }
  template <class Worker>
  void resume_job_later(Worker* self, caf::resumable* job) {
    queue_of(self).exec_later(job);
  }

  template <class Worker>
  caf::resumable* dequeue(Worker* self) {
    if (!std::exchange(self->data().started, true))
      self->parent()->data().workers->worker_started(self->id());
    // With a logger on the thread, which each spawn puts back, every resume takes a lock that all workers
    // share.
    caf::logger::set_current_actor_system(nullptr);
    return queue_of(self).next();
  }

  template <class Worker, class Visitor>
  void foreach_resumable(Worker* self, Visitor visit) {
    while (caf::resumable* job = queue_of(self).leftover()) visit(job);
  }
  /// Cleaning up after one worker can wake actors of a worker that was cleaned before it.
  template <class Coordinator, class Visitor>
  void foreach_central_resumable(Coordinator* self, Visitor visit) {
    for (std::size_t id = 0; id < self->num_workers(); ++id) foreach_resumable(self->worker_by_id(id), visit);
  }

 private:
  template <class Worker>
  static RunQueue& queue_of(Worker* self) {
    return self->parent()->data().workers->queue(self->id());
  }
};

class ThreadWatch final : public caf::thread_hook {
 public:
  explicit ThreadWatch(Workers& workers) : workers_{workers} {}
  void init(caf::actor_system& /*system*/) override {}
  void thread_started() override {}
  void thread_terminates() override { workers_.thread_leaving(); }

 private:
  Workers& workers_;
};

}  // namespace

Workers::Workers(const RuntimeState& runtime) {
  for (const auto& loop : runtime.loops) {
    names_.push_back(loop->name);
    // The loop itself compresses better when idle. A thread of low priority could be put off while it holds
    // a lock of the allocator or the kernel that the game needs.
    queues_.push_back(std::make_unique<RunQueue>(
        [&workspace = loop->thread.workspace] { return workspace.use_idle_time(); }));
    if (loop->pool == "default") default_pool_size_ = names_.size();
  }
  // With `async` off there are no loops, and a host's own actors still need a worker.
  if (names_.empty()) names_.emplace_back("default-0");
  names_.emplace_back("tf-control");
  while (queues_.size() < names_.size()) queues_.push_back(std::make_unique<RunQueue>());
}

Workers::~Workers() {
  const std::lock_guard lock{mutex_};
  for (const auto& wait_until_gone : leaving_) wait_until_gone();
}

void Workers::install(caf::actor_system_config& config) {
  config.set("scheduler.max-threads", static_cast<std::int64_t>(queues_.size()));
  config.set("scheduler.max-throughput", messages_per_turn);
  config.add_thread_hook<ThreadWatch>(*this);
  config.module_factories.emplace_back([this](caf::actor_system& system) -> caf::actor_system::module* {
    auto* scheduler = new caf::scheduler::coordinator<PinningPolicy>{system};
    scheduler->data().workers = this;
    return scheduler;
  });
}

void Workers::worker_started(std::size_t worker) {
  queue(worker).bind();
  if (&queue(worker) == &control()) NoHostCode::allowed_here() = false;
  // The kernel keeps 15 bytes, and a loop's index matters more than the end of its pool's name.
  std::string name = names_[worker];
  if (const std::size_t excess = name.size() - std::min<std::size_t>(name.size(), 15); excess != 0) {
    name.erase(name.rfind('-') - excess, excess);
  }
  platform::name_this_thread(name);
}

void Workers::thread_leaving() {
  for (const auto& each : queues_) each->unbind();
  // A host's detached actors come and go; only the last to leave can still be alive at the end.
  constexpr std::size_t remembered = 2048;
  const std::lock_guard lock{mutex_};
  if (leaving_.size() == remembered) leaving_.erase(leaving_.begin());
  leaving_.push_back(platform::watch_this_thread());
}

}  // namespace tickferry::detail
