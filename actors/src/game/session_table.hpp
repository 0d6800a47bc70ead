#pragma once
#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tickferry/connection.hpp"

namespace tickferry::detail {

class Session;
struct Receiver;
template <class T>
class SlotPool;

/// An endpoint's sessions: all of them, those with a deadline, and those whose transport is polled. Game
/// thread.
class SessionTable {
  using Deadlines = std::multimap<TimePoint, Session*>;

 public:
  /// Its record in a session.
  struct Entry {
    std::optional<Deadlines::iterator> deadline;
    std::size_t polled_index = 0;
  };

  /// It keeps `has_polled` up to date.
  explicit SessionTable(std::atomic<bool>& has_polled);

  void add(Session& session);
  void remove(Session& session);
  /// A copy, oldest first.
  [[nodiscard]] std::vector<Session*> all() const;
  [[nodiscard]] const std::vector<Session*>& polled() const noexcept { return polled_; }

  /// True if it is now the first.
  bool set_deadline(Session& session, TimePoint when);
  [[nodiscard]] TimePoint next_deadline() const noexcept {
    return deadlines_.empty() ? never : deadlines_.begin()->first;
  }
  /// Only so many at a time, since thousands can fall due together.
  void pass_deadlines(TimePoint now, std::size_t most);

  const std::shared_ptr<SlotPool<Session>> session_pool;
  // Apart from their sessions, where each would cost a drain a page walk.
  const std::shared_ptr<SlotPool<Receiver>> receiver_pool;

 private:
  Deadlines deadlines_;
  std::map<ConnectionId, Session*> by_id_;
  std::vector<Session*> polled_;
  std::atomic<bool>& has_polled_;
};

}  // namespace tickferry::detail
