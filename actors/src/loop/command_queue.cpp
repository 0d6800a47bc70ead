#include "loop/command_queue.hpp"

#include <utility>

namespace tickferry::detail {

void CommandQueue::add_shared(Driver& driver, const std::shared_ptr<SharedBatch>& batch,
                              SendOptions options) {
  if (open_ == nullptr) open_list();
  auto& shared = open_->shared_batches;
  if (shared.empty() || shared.back() != batch) shared.push_back(batch);
  open_->commands.push_back(Command{.driver = &driver,
                                    .size_or_index = static_cast<std::uint32_t>(shared.size() - 1),
                                    .options = options,
                                    .kind = Command::Kind::shared_batch});
}

void CommandQueue::add_control(Driver& driver, Control control) {
  if (open_ == nullptr) open_list();
  open_->commands.push_back(Command{.driver = &driver,
                                    .size_or_index = static_cast<std::uint32_t>(open_->controls.size()),
                                    .kind = Command::Kind::control});
  open_->controls.push_back(std::move(control));
}

void CommandQueue::submit() {
  if (mailbox == nullptr) return;
  if (open_ != nullptr) {
    open_->submitted = read_clock(clock_);
    open_->follows_others = std::exchange(follows_others_, false);
    mailbox->post(std::exchange(open_, nullptr));
  }
  if (!garbage_.empty()) mailbox->post(std::exchange(garbage_, {}));
}

void CommandQueue::open_list() {
  reclaim();
  if (spare_.empty()) {
    auto list = std::make_unique<CommandList>();
    list->queue = this;
    const CommandList* address = list.get();
    spare_.push_back((lists_[address] = std::move(list)).get());
  }
  open_ = spare_.back();
  spare_.pop_back();
  held_log_ = nullptr;
}

void CommandQueue::hold_log(Slab& log) {
  if (held_log_ == &log) return;
  open_->slabs.push_back(&log);
  ++log.users;
  held_log_ = &log;
}

void CommandQueue::reclaim() {
  constexpr std::size_t max_spare = 8;
  if (!any_finished_.load(std::memory_order_relaxed)) return;
  {
    const std::lock_guard lock{mutex_};
    any_finished_.store(false, std::memory_order_relaxed);
    reclaiming_.swap(finished_);
  }
  for (CommandList* list : reclaiming_) {
    for (Slab* slab : list->slabs) arena_.release(slab);
    list->slabs.clear();
    if (spare_.size() < max_spare) {
      spare_.push_back(list);
    } else {  // after a burst
      lists_.erase(list);
    }
  }
  reclaiming_.clear();
}

void CommandQueue::give_back(CommandList& list) {
  list.commands.clear();
  list.shared_batches.clear();
  list.controls.clear();
  const std::lock_guard lock{mutex_};
  finished_.push_back(&list);
  any_finished_.store(true, std::memory_order_relaxed);
}

}  // namespace tickferry::detail
