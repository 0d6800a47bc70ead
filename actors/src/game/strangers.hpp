#pragma once
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tickferry/connection.hpp"

namespace tickferry::detail {

/// The server-side connections that the game has not yet accepted, and which of them gives way to a new one.
/// Any thread. Ids rise with time. The host of a peer without an address is empty.
class Strangers {
 public:
  /// An honest login is done by then.
  static constexpr std::chrono::seconds patience{5};

  void add(ConnectionId id, const std::string& host, TimePoint now);
  /// It may be gone already.
  void remove(ConnectionId id);
  [[nodiscard]] std::size_t count(const std::string& host) const;

  /// Removes that host's oldest, if it has had its time.
  std::optional<ConnectionId> displace_within(const std::string& host, TimePoint now);
  /// For a newcomer from `host`. Removes the oldest of the host that has the most, if that leaves it no fewer
  /// than the newcomer's. Or else the oldest of all, if it has had its time.
  std::optional<ConnectionId> displace_any(const std::string& host, TimePoint now);
  /// For a newcomer that is no stranger. Removes the oldest of the host that has the most.
  std::optional<ConnectionId> displace_for_player();

 private:
  using Hosts = std::map<std::string, std::set<ConnectionId>>;
  struct Entry {
    Hosts::iterator host;
    TimePoint since;
  };

  [[nodiscard]] std::size_t count_locked(const std::string& host) const;
  ConnectionId take(ConnectionId id);
  std::optional<ConnectionId> take_if_overdue(ConnectionId id, TimePoint now);

  mutable std::mutex mutex_;
  std::map<ConnectionId, Entry> all_;
  Hosts hosts_;
  std::set<std::pair<std::size_t, const Hosts::value_type*>> by_count_;
};

}  // namespace tickferry::detail
