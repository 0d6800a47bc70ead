#pragma once
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "tickferry/connection.hpp"

namespace tickferry::detail {

struct ConnectionState;

/// A runtime's connections and their latest endings, for observers. Any thread; the lock is held only to
/// copy.
class Registry {
 public:
  struct Ending {
    ConnectionId id;
    std::string name;
    CloseReason reason;
    TimePoint time;
  };
  struct History {
    std::uint64_t opened = 0;
    std::map<Cause, std::uint64_t> closed;
    std::deque<Ending> recent;  // newest first
  };

  ConnectionId next_id() noexcept { return ++last_id_; }

  void add(ConnectionId id, std::shared_ptr<ConnectionState> connection) {
    const std::lock_guard lock{mutex_};
    connections_.emplace(id, std::move(connection));
    ++history_.opened;
  }

  /// Counts one more connection from `host`, and returns how many there are.
  std::size_t count_host(const std::string& host) {
    const std::lock_guard lock{mutex_};
    return ++hosts_[host];
  }
  void uncount_host(const std::string& host) {
    const std::lock_guard lock{mutex_};
    if (--hosts_[host] == 0) hosts_.erase(host);
  }

  /// `delivering`: its transport still has the last frames to deliver.
  void remove(Ending ending, bool delivering) {
    constexpr std::size_t remembered = 32;
    const std::lock_guard lock{mutex_};
    const auto entry = connections_.extract(ending.id);
    forget_departures(ending.time);
    if (delivering) departures_.push_back({entry.mapped(), ending.time});
    ++history_.closed[ending.reason.cause];
    history_.recent.push_front(std::move(ending));
    if (history_.recent.size() > remembered) history_.recent.pop_back();
  }

  [[nodiscard]] std::vector<std::shared_ptr<ConnectionState>> connections() {
    std::vector<std::shared_ptr<ConnectionState>> connections;
    const std::lock_guard lock{mutex_};
    connections.reserve(connections_.size());
    for (const auto& [id, connection] : connections_) connections.push_back(connection);
    return connections;
  }

  /// Null once it has been removed.
  [[nodiscard]] std::shared_ptr<ConnectionState> find(ConnectionId id) {
    const std::lock_guard lock{mutex_};
    const auto found = connections_.find(id);
    return found != connections_.end() ? found->second : nullptr;
  }

  /// Of one of the latest endings, or else empty.
  [[nodiscard]] std::string name_at_ending(ConnectionId id) {
    const std::lock_guard lock{mutex_};
    for (const Ending& ending : history_.recent) {
      if (ending.id == id) return ending.name;
    }
    return {};
  }

  /// Those that were removed lately while their transports were still delivering.
  [[nodiscard]] std::vector<std::shared_ptr<ConnectionState>> departed(TimePoint now) {
    std::vector<std::shared_ptr<ConnectionState>> connections;
    const std::lock_guard lock{mutex_};
    forget_departures(now);
    for (const Departure& departure : departures_) {
      if (auto connection = departure.connection.lock()) connections.push_back(std::move(connection));
    }
    return connections;
  }

  [[nodiscard]] History history() {
    const std::lock_guard lock{mutex_};
    return history_;
  }

 private:
  struct Departure {
    std::weak_ptr<ConnectionState> connection;  // the transport's inlet keeps it alive
    TimePoint time;
  };

  // After a minute too, since a host's transport may have stopped reporting when it was closed.
  void forget_departures(TimePoint now) noexcept {
    while (!departures_.empty() && (departures_.front().connection.expired() ||
                                    now - departures_.front().time >= std::chrono::minutes{1})) {
      departures_.pop_front();
    }
  }

  std::atomic<ConnectionId> last_id_{0};
  std::mutex mutex_;
  std::unordered_map<ConnectionId, std::shared_ptr<ConnectionState>> connections_;
  std::map<std::string, std::size_t> hosts_;
  std::deque<Departure> departures_;
  History history_;
};

}  // namespace tickferry::detail
