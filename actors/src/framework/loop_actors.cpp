// The actors on a loop: one for each connection, and the loop's own. What they do is in loop/scheduler.hpp.
#include "framework/engine.hpp"
#include "framework/private_actor.hpp"
#include "game/endpoint_state.hpp"
#include "loop/scheduler.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::ConnectionTask::Message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::LoopMessage)

namespace tickferry::detail {
namespace {

/// A base before the task, so that the loop's actor, and with it the runtime, outlasts the connection.
struct LoopHandle {
  caf::strong_actor_ptr loop_handle;
};

class ConnectionActor final : public PrivateActor<ConnectionTask::Message>,
                              LoopHandle,
                              public ConnectionTask {
 public:
  ConnectionActor(caf::actor_config& config, PrivateActor<LoopMessage>* loop, Scheduler* scheduler, Log* log,
                  std::shared_ptr<Driver> driver)
      : PrivateActor{config, loop->home(), *log},
        LoopHandle{loop->ctrl()},
        ConnectionTask{*scheduler, std::move(driver)} {}

 private:
  void receive(Message& message) override { handle(message); }
  void post(Message message) override { post_to_self(message); }
  Footprint footprint() override {
    Footprint own;
    own.add(ctrl(), sizeof(caf::actor_control_block) + sizeof(void*));
    own.add(&mailbox(), sizeof mailbox());
    own.add(static_cast<ConnectionTask*>(this), sizeof(ConnectionTask));
    return own;
  }
};

class LoopActor final : public PrivateActor<LoopMessage>, public Scheduler::Actors {
 public:
  LoopActor(caf::actor_config& config, Engine* engine, std::size_t loop)
      : PrivateActor{config, engine->workers.queue(loop), *engine->runtime.log},
        in_use_{engine->in_use},
        log_{*engine->runtime.log},
        scheduler_{*this, engine->runtime.loops[loop]->thread} {
    for (const auto& [name, endpoint] : engine->runtime.endpoints) {
      endpoint->out.command_queues[loop]->mailbox = this;
      scheduler_.add_site(*endpoint->report_queue);
      bridges_.push_back(engine->bridge_actor(name));
    }
  }

  void post(LoopMessage message) override { post_to_self(std::move(message)); }

 private:
  void receive(LoopMessage& message) override { scheduler_.handle(message); }
  std::shared_ptr<ConnectionTask> spawn(std::shared_ptr<Driver> driver) override {
    auto handle = system().spawn<ConnectionActor, pinned>(this, &scheduler_, &log_, std::move(driver));
    ConnectionTask* const task = &actor_behind<ConnectionActor>(handle);
    return {task, [handle = std::move(handle)](ConnectionTask* /*ends_with_its_handle*/) {}};
  }
  void deliver(std::size_t site, ReportList reports) override {
    deliver_reports(bridges_[site], std::move(reports));
  }

  std::shared_ptr<void> in_use_;  // first, so that it is destroyed last
  Log& log_;
  std::vector<caf::actor> bridges_;
  Scheduler scheduler_;
};

}  // namespace

caf::actor spawn_loop_actor(Engine& engine, std::size_t loop) {
  return caf::actor_cast<caf::actor>(engine.system().spawn<LoopActor, pinned>(&engine, loop));
}

void stop_loop_actor(const caf::actor& loop_actor) { actor_behind<LoopActor>(loop_actor).post(Step::stop); }

}  // namespace tickferry::detail
