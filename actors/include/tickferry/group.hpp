#pragma once
/// @file
/// Sets of connections that are sent the same packets.
#include <cstddef>
#include <memory>
#include <vector>

#include "tickferry/connection.hpp"

namespace tickferry {

namespace detail {
class GroupState;
}

/// A handle to a set of one endpoint's connections, from Endpoint::make_group(). Copies share the set, and
/// it lasts until the last is dropped. A connection leaves its groups when it closes.
///
/// For the endpoint's game thread; another gets std::logic_error. It may outlive the runtime, and is then
/// empty for good, like a default-constructed one.
class Group {
 public:
  Group() = default;

  /// Adds a member, from the next send on. False if it is a member already, or closed.
  /// Throws std::invalid_argument for a connection of another endpoint.
  bool add(const Connection& connection) const;
  /// Removes a member, which still gets what was sent before. False if it is no member.
  bool remove(const Connection& connection) const;
  [[nodiscard]] std::size_t size() const;
  /// A copy, in no particular order.
  [[nodiscard]] std::vector<Connection> members() const;

  /// As Connection::send() to each member, for the price of one copy. Returns for how many it was queued.
  ///
  /// The packet goes into a log that the loops read, and each member is visited once between two flushes, and
  /// again if the channel changes. Each is served on its own instead if a send hook wants the packet or makes
  /// this call, or the packet does not fit the log's block: 256 KiB, or a quarter of `high_watermark` if
  /// less. So is a member that is congested or nearly so, and, at a `total_send_*` limit, one that is not
  /// following the log yet. Without a native cipher, a member's own packets in that batch count as all
  /// compressible or all not.
  std::size_t send(ByteView packet, SendOptions options = {}) const;
  /// The same, to all but `skipped`, which need not be a member.
  std::size_t send_except(const Connection& skipped, ByteView packet, SendOptions options = {}) const;

  /// @private
  explicit Group(std::shared_ptr<detail::GroupState> state) noexcept : state_{std::move(state)} {}

 private:
  std::shared_ptr<detail::GroupState> state_;
};

}  // namespace tickferry
