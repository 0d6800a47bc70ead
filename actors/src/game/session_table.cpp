#include "game/session_table.hpp"

#include "game/connection_state.hpp"

namespace tickferry::detail {

SessionTable::SessionTable(std::atomic<bool>& has_polled)
    : session_pool{std::make_shared<SlotPool<Session>>()},
      receiver_pool{std::make_shared<SlotPool<Receiver>>()},
      has_polled_{has_polled} {}

void SessionTable::add(Session& session) {
  by_id_.emplace_hint(by_id_.end(), session.connection.id, &session);
  if (!session.connection.traits.polled) return;
  session.entry.polled_index = polled_.size();
  polled_.push_back(&session);
  has_polled_.store(true, std::memory_order_relaxed);
}

void SessionTable::remove(Session& session) {
  set_deadline(session, never);
  by_id_.erase(session.connection.id);
  if (!session.connection.traits.polled) return;
  polled_.back()->entry.polled_index = session.entry.polled_index;
  polled_[session.entry.polled_index] = polled_.back();
  polled_.pop_back();
  has_polled_.store(!polled_.empty(), std::memory_order_relaxed);
}

std::vector<Session*> SessionTable::all() const {
  std::vector<Session*> sessions;
  sessions.reserve(by_id_.size());
  for (const auto& [id, session] : by_id_) sessions.push_back(session);
  return sessions;
}

bool SessionTable::set_deadline(Session& session, TimePoint when) {
  std::optional<Deadlines::iterator>& deadline = session.entry.deadline;
  if (deadline) deadlines_.erase(*deadline);
  deadline = when != never ? std::optional{deadlines_.emplace(when, &session)} : std::nullopt;
  return deadline == deadlines_.begin();
}

void SessionTable::pass_deadlines(TimePoint now, std::size_t most) {
  for (; most != 0 && next_deadline() <= now; --most) {
    Session& session = *deadlines_.begin()->second;
    set_deadline(session, never);
    session.on_deadline();
  }
}

}  // namespace tickferry::detail
