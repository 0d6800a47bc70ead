#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "handoff/batch_arena.hpp"
#include "handoff/command.hpp"

namespace tickferry::detail {

/// A loop actor's mailbox. Any thread.
class LoopMailbox {
 public:
  virtual ~LoopMailbox() = default;
  virtual void post(CommandList& list) = 0;
  /// Only to free them.
  virtual void post(std::vector<Buffer> garbage) = 0;
  /// For each of its connections, present and future, after the lists posted so far.
  virtual void post_to_all(const Control& control) = 0;
};

/// The one ordered stream of commands from an endpoint to a loop. Game thread, except where it says.
class CommandQueue {
 public:
  explicit CommandQueue(BatchArena& arena) : arena_{arena} {}

  /// Set from the runtime's construction until its loops are gone; any thread may post.
  LoopMailbox* mailbox = nullptr;

  /// Takes over the region, which is empty for a flush with no bytes. A mixed batch names the slab of its
  /// `log`.
  void add_batch(ConnectionState& connection, const Region& region, std::size_t size, SendOptions options,
                 bool notify, Slab* log) {
    constexpr std::size_t ahead = 32;
    if (open_ == nullptr) open_list();
    auto& commands = open_->commands;
    if (commands.size() + ahead < commands.capacity())
      prefetch_to_write(commands.data() + commands.size() + ahead);
    Command& command = commands.emplace_back();
    command.connection = &connection;
    command.bytes = region.begin;
    command.size_or_index = static_cast<std::uint32_t>(size);
    command.options = options;
    command.notify = notify;
    if (log != nullptr) {
      command.kind = Command::Kind::mixed_batch;
      if (log != held_log_) hold_log(*log);
    }
    if (!open_->slabs.empty() && open_->slabs.back() == region.slab) {
      arena_.release(region.slab);
    } else {
      open_->slabs.push_back(region.slab);
    }
  }
  void add_shared(ConnectionState& connection, const std::shared_ptr<SharedBatch>& batch,
                  SendOptions options);
  void add_control(ConnectionState& connection, Control control);
  void discard(Buffer buffer) { garbage_.push_back(std::move(buffer)); }

  /// Sends what was added as one message.
  void submit();
  /// Lets go of the slabs of finished lists.
  void reclaim();

  /// The loop's thread: it has finished with `list`.
  void give_back(CommandList& list);

 private:
  void open_list();
  void hold_log(Slab& log);

  BatchArena& arena_;
  CommandList* open_ = nullptr;
  Slab* held_log_ = nullptr;  // the open list is a user of it
  std::vector<Buffer> garbage_;
  std::vector<CommandList*> spare_;
  std::vector<CommandList*> shells_;
  std::vector<CommandList*> reclaiming_;
  std::vector<std::unique_ptr<CommandList>> lists_;

  alignas(cache_line_size) std::atomic<bool> any_finished_{false};
  std::mutex mutex_;
  std::vector<CommandList*> finished_;
};

}  // namespace tickferry::detail
