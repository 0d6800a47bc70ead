#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "batch_arena.hpp"
#include "codec_thread.hpp"
#include "command.hpp"

namespace tickferry::detail {

/// A loop actor's mailbox. Any thread.
class LoopMailbox {
 public:
  virtual ~LoopMailbox() = default;
  virtual void post(Parcel& parcel) = 0;
  /// For each of its connections, present and future, after the parcels posted so far.
  virtual void post_to_all(const Control& control) = 0;
};

/// The one ordered stream of commands from an endpoint to a loop. Game thread, except where it says.
class Lane {
 public:
  Lane(Loop& loop, BatchArena& arena) : loop_{loop}, arena_{arena} {}

  [[nodiscard]] Loop& loop() const noexcept { return loop_; }
  /// Set before the runtime's constructor returns; any thread may then post.
  LoopMailbox* mailbox = nullptr;

  /// Takes over the region, which is empty for a flush with no bytes.
  void add_batch(Link& link, const Region& region, std::size_t size, SendOptions options, bool notify) {
    constexpr std::size_t ahead = 32;
    if (open_ == nullptr) open_parcel();
    auto& commands = open_->commands;
    if (commands.size() + ahead < commands.capacity())
      prefetch_to_write(commands.data() + commands.size() + ahead);
    Command& command = commands.emplace_back();
    command.link = &link;
    command.bytes = region.begin;
    command.size_or_index = static_cast<std::uint32_t>(size);
    command.options = options;
    command.notify = notify;
    if (!open_->slabs.empty() && open_->slabs.back() == region.slab) {
      arena_.release(region.slab);
    } else {
      open_->slabs.push_back(region.slab);
    }
  }
  void add_shared(Link& link, const std::shared_ptr<SharedBatch>& batch, SendOptions options);
  void add_control(Link& link, Control control);

  /// Sends what was added as one message.
  void ship();
  /// Lets go of the slabs of finished parcels.
  void reclaim();

  /// The loop's thread: it has finished with `parcel`.
  void give_back(Parcel& parcel);

 private:
  void open_parcel();

  Loop& loop_;
  BatchArena& arena_;
  Parcel* open_ = nullptr;
  std::vector<Parcel*> spare_;
  std::vector<Parcel*> shells_;
  std::vector<Parcel*> reclaiming_;
  std::vector<std::unique_ptr<Parcel>> parcels_;

  alignas(cache_line_size) std::atomic<bool> any_finished_{false};
  std::mutex mutex_;
  std::vector<Parcel*> finished_;
};

}  // namespace tickferry::detail
