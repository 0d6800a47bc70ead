#pragma once
#include <memory>
#include <vector>

#include "handoff/counters.hpp"
#include "handoff/mixed_batch.hpp"

namespace tickferry::detail {

class GroupState;
class SendQueue;

/// A connection's groups, and the runs of their packets that belong to its open batch. Game thread.
class Memberships {
 public:
  [[nodiscard]] bool has(const GroupState& group) const noexcept { return find(group) != groups_.rend(); }
  void join(std::shared_ptr<GroupState> group) { groups_.push_back(std::move(group)); }
  /// Its run ends here, and stays in the batch.
  void leave(const GroupState& group) noexcept;
  void leave_all(SendQueue& member) noexcept;

  /// Starts a run with the stretch that the group is about to begin.
  void follow(GroupState& group, std::uint32_t position);
  [[nodiscard]] std::size_t runs() const noexcept { return runs_.size(); }
  /// Writes each as a LogRun at `out`, which it advances. Returns the packets and bytes of all.
  QueueDepth end_runs(SendQueue& member, std::uint8_t*& out) noexcept;

 private:
  struct Run {
    GroupState* group;  // null once it has ended
    LogRun stretches;
    QueueDepth amount;  // until then, what the group had logged before it

    void end() noexcept;
  };

  using Groups = std::vector<std::shared_ptr<GroupState>>;

  [[nodiscard]] Groups::const_reverse_iterator find(const GroupState& group) const noexcept;

  std::vector<Run> runs_;
  Groups groups_;
};

}  // namespace tickferry::detail
