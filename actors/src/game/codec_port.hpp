#pragma once
#include <memory>
#include <utility>

#include "loop/command_queue.hpp"
#include "loop/driver.hpp"

namespace tickferry::detail {

/// The game thread's one way to a connection's driver. While that is on this thread, a command is a call, and
/// once it is on a loop, it goes into the queue to there. Game thread, inside a turn of its sequencer.
class CodecPort {
 public:
  explicit CodecPort(Driver& driver) noexcept : driver_{driver} {}

  /// Null once it is on a loop.
  [[nodiscard]] Driver* here() const noexcept { return commands_ == nullptr ? &driver_ : nullptr; }
  void lead_to(CommandQueue& commands) noexcept { commands_ = &commands; }

  /// Takes over the batch's use of `slab`. `log` is the group log's, if the batch is mixed.
  void send(Command batch, BatchArena& arena, Slab* slab, Slab* log) {
    batch.driver = &driver_;
    if (commands_ == nullptr) {
      driver_.send(batch);
      return arena.release(slab);
    }
    commands_->add_batch(batch, slab);
    if (log != nullptr) commands_->hold_log(*log);
  }
  void send(const std::shared_ptr<SharedBatch>& batch, SendOptions options) {
    commands_ != nullptr ? commands_->add_shared(driver_, batch, options) : driver_.send(*batch, options);
  }
  void send(Control control) {
    commands_ != nullptr ? commands_->add_control(driver_, std::move(control)) : driver_.apply(control);
  }

 private:
  CommandQueue* commands_ = nullptr;
  Driver& driver_;
};

}  // namespace tickferry::detail
