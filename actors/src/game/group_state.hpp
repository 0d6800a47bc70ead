#pragma once
#include <memory>
#include <vector>

#include "handoff/mixed_batch.hpp"
#include "tickferry/group.hpp"

namespace tickferry::detail {

class EndpointState;
class SendQueue;

/// A group's members. Those whose open batch follows the group cost a send nothing: the packet goes into the
/// endpoint's log, where their loops read it. Game thread. Its handles and its members keep it alive.
class GroupState : public std::enable_shared_from_this<GroupState> {
 public:
  static Group make(EndpointState& endpoint);
  explicit GroupState(EndpointState& endpoint);

  /// False once the runtime is gone. Throws std::logic_error, naming `call`, off the game thread.
  [[nodiscard]] bool usable(const char* call) const;

  // The calls of Group.
  bool add(SendQueue& member);
  bool remove(SendQueue& member) noexcept;
  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }
  std::size_t send(ByteView packet, SendOptions options);

  // For its members.
  [[nodiscard]] QueueDepth logged() const noexcept { return logged_; }
  [[nodiscard]] LogRun run_from(std::uint32_t first) const noexcept {
    return {first, stretch_, stretch_end_};
  }
  /// The batch that followed it is sealed.
  void note_unfollowed(SendQueue& member) noexcept { apart_.push_back(&member); }

 private:
  std::size_t send_through_log(ByteView packet, SendOptions options);
  std::size_t send_to_each(const std::vector<SendQueue*>& members, ByteView packet, SendOptions options);
  void disband() noexcept;

  EndpointState& endpoint_;
  const std::shared_ptr<const SendGate> gate_;
  std::vector<SendQueue*> members_;  // in the order they joined
  std::vector<SendQueue*> apart_;    // those that do not follow it; it has room for all
  QueueDepth logged_;                // packets and their bytes, ever
  // Its latest stretch of the log, while any member follows it.
  std::uint32_t stretch_ = 0;
  std::uint32_t stretch_end_ = 0;
  SendOptions stretch_options_;
};

}  // namespace tickferry::detail
