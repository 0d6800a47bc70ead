#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "loop/batch_arena.hpp"
#include "loop/command.hpp"

namespace tickferry::detail {

/// What a loop's actor tells itself, but for `stop`, which ends its connections and lets go of them.
enum class Step : std::uint8_t { input, gather, handshake, stop };
struct NextSlice {
  std::size_t site;
};
/// For each connection there, present and future, whose game thread does not lead the shutdown.
struct StandingOrder {
  Control::Kind end;
};
/// Only to be freed.
using Garbage = std::vector<Buffer>;
using LoopMessage = std::variant<Step, CommandList*, NextSlice, StandingOrder, Garbage>;

/// The mailbox of a loop's actor. Any thread.
class LoopMailbox {
 public:
  virtual ~LoopMailbox() = default;
  virtual void post(LoopMessage message) = 0;
};

/// The one ordered stream of commands from an endpoint to a loop. Game thread, except where it says.
class CommandQueue {
 public:
  CommandQueue(std::size_t site_number, BatchArena& arena, const Clock* clock)
      : site{site_number}, arena_{arena}, clock_{clock} {}

  const std::size_t site;  // any thread
  /// Set from the runtime's construction until its loops are gone; any thread may post.
  LoopMailbox* mailbox = nullptr;

  /// Takes over the batch's use of `slab`, which is null for a flush with no bytes.
  void add_batch(const Command& batch, Slab* slab) {
    constexpr std::size_t ahead = 32;
    if (open_ == nullptr) open_list();
    auto& commands = open_->commands;
    if (commands.size() + ahead < commands.capacity())
      prefetch_to_write(commands.data() + commands.size() + ahead);
    commands.push_back(batch);
    if (!open_->slabs.empty() && open_->slabs.back() == slab) {
      arena_.release(slab);
    } else {
      open_->slabs.push_back(slab);
    }
  }
  /// After a mixed batch: keeps the log's slab until the loop has finished with it.
  void hold_log(Slab& log);
  void add_shared(Driver& driver, const std::shared_ptr<SharedBatch>& batch, SendOptions options);
  void add_control(Driver& driver, Control control);
  void discard(Buffer buffer) { garbage_.push_back(std::move(buffer)); }
  /// A connection has moved here, so the next commands must not pass those of its last endpoint.
  void follow_others() noexcept { follows_others_ = true; }

  /// Sends what was added as one message.
  void submit();
  /// Lets go of the slabs of finished lists.
  void reclaim();

  /// The loop's thread: it has finished with `list`.
  void give_back(CommandList& list);

 private:
  void open_list();

  BatchArena& arena_;
  const Clock* clock_;
  CommandList* open_ = nullptr;
  Slab* held_log_ = nullptr;  // the open list is a user of it
  bool follows_others_ = false;
  Garbage garbage_;
  std::vector<CommandList*> spare_;
  std::vector<CommandList*> reclaiming_;
  std::unordered_map<const CommandList*, std::unique_ptr<CommandList>> lists_;

  alignas(cache_line_size) std::atomic<bool> any_finished_{false};
  std::mutex mutex_;
  std::vector<CommandList*> finished_;
};

}  // namespace tickferry::detail
