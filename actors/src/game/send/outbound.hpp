#pragma once
#include <memory>
#include <span>
#include <vector>

#include "game/hook_list.hpp"
#include "game/send/group_log.hpp"
#include "loop/command_queue.hpp"

namespace tickferry::detail {

class EndpointState;
class SendQueue;

/// An endpoint's way out: what its send queues share, and the queues of commands to the loops. Game thread.
class Outbound {
 public:
  Outbound(EndpointState& endpoint, std::size_t site_number);

  /// Throws std::invalid_argument.
  void check(ByteView packet, SendOptions options) const;
  void check(std::uint8_t channel) const;
  /// The one way in which a packet reaches several connections, but for those whose batch follows a group.
  /// From `share_from` bytes it is copied and compressed once, as a batch of its own. Returns for how many it
  /// was queued. A hook may change `recipients` meanwhile.
  std::size_t fan_out(std::span<SendQueue* const> recipients, ByteView packet, SendOptions options,
                      std::size_t share_from, const SendQueue* skipped = nullptr);
  std::size_t broadcast(std::span<const Connection> recipients, ByteView packet, SendOptions options);
  HookId add_hook(const std::optional<TypeSet>& types, Hook hook, const Owner* owner);

  // Inside a turn of the sequencer.
  /// Seals and submits every open batch. Returns how many there were.
  std::size_t flush();
  void follow_limits();
  /// Seals the batches that read the log, and starts its next block.
  void renew_group_log();

  /// Its queue has begun a batch.
  void mark_dirty(SendQueue& queue);
  void forget(SendQueue& queue) noexcept;
  /// Sends each loop its commands so far.
  void submit();
  /// Has a loop free it, if there is one. After a freeze, one free can give the system hundreds of MiB back,
  /// which takes tens of milliseconds.
  void discard(Buffer buffer) {
    if (buffer.capacity() != 0 && !command_queues.empty()) command_queues.front()->discard(std::move(buffer));
  }

  /// The runtime's send total is updated once for each message, not for each batch.
  void count_submitted(QueueDepth depth) noexcept { unpublished_ += depth; }
  void publish_submitted() noexcept;
  [[nodiscard]] bool near_total_limit(const Limits& now) const noexcept {
    return (total_seen_ + unpublished_).reaches({now.total_send_batches, now.total_send_bytes});
  }

  QueueDepth cut;  // where a batch is sealed
  BatchArena arena;
  GroupLog group_log;
  HookList hooks;
  std::vector<std::unique_ptr<CommandQueue>>
      command_queues;         // one for each loop; any thread may post to them
  std::size_t congested = 0;  // connections

 private:
  void seal_all();

  EndpointState& endpoint_;
  QueueDepth unpublished_;
  QueueDepth total_seen_;
  std::vector<SendQueue*> dirty_;
  std::vector<SendQueue*> last_dirty_;  // some may be gone
  std::vector<SendQueue*> recipients_;  // of the send in hand
};

}  // namespace tickferry::detail
