#pragma once
#include <memory>
#include <unordered_map>
#include <vector>

#include "loop/mixed_batch.hpp"
#include "tickferry/group.hpp"

namespace tickferry::detail {

class EndpointState;
class SendQueue;

/// A connection's groups, and the runs of their packets that belong to its open batch. Game thread.
struct Memberships {
  struct Run {
    GroupState* group;  // null once it has ended
    std::uint32_t slot;
    std::uint8_t channel;
    LogRun stretches;
    QueueDepth amount;  // until then, what the group had logged before it

    [[nodiscard]] std::size_t bytes() const noexcept;
  };
  struct Membership {
    std::shared_ptr<GroupState> group;
    std::uint32_t slot;  // among its members
  };

  void leave_all(SendQueue& member) noexcept;
  /// Writes each as a LogRun at `out`, which it advances. Returns the packets and bytes of all.
  QueueDepth end_runs(std::uint8_t*& out) noexcept;

  std::vector<Run> runs;
  std::unordered_map<const GroupState*, Membership> groups;
};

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
  [[nodiscard]] const std::vector<SendQueue*>& members() const noexcept { return members_; }
  [[nodiscard]] QueueDepth logged() const noexcept { return logged_; }
  /// `skipped` may be null, or no member.
  std::size_t send(ByteView packet, SendOptions options, SendQueue* skipped);

  /// The run stays in its member's batch, which takes in no more.
  void end_run(Memberships::Run& run) noexcept;

 private:
  /// A member's place in `apart_` or, while it follows, in its own runs.
  struct Place {
    std::uint32_t index : 31;
    bool follows : 1;
  };

  void set_apart(std::uint32_t slot) noexcept;
  void stop_following(std::uint32_t slot) noexcept;
  bool try_to_follow(std::uint32_t slot, std::uint8_t channel) noexcept;
  std::size_t send_through_log(ByteView packet, SendOptions options, const SendQueue* skipped);
  std::size_t fan_out(const std::vector<SendQueue*>& recipients, ByteView packet, SendOptions options,
                      const SendQueue* skipped);

  EndpointState& endpoint_;
  const std::shared_ptr<const SendGate> gate_;
  std::vector<SendQueue*> members_;
  std::vector<Place> places_;         // of each member
  std::vector<std::uint32_t> apart_;  // the slots of those that do not follow; it has room for all
  QueueDepth logged_;                 // packets and their bytes, ever
  // Its latest stretch of the log, while any member follows it.
  std::uint32_t stretch_ = 0;
  std::uint32_t stretch_end_ = 0;
  SendOptions stretch_options_;
};

}  // namespace tickferry::detail
