#include "enet_users.hpp"

#include "endpoints.hpp"
#include "game/last_sends.hpp"
#include "tickferry/detail/process_exit.hpp"

namespace tickferry::c {

void EnetUsers::add(const Connection& connection, std::shared_ptr<const Attachment> attachment) {
  const std::lock_guard lock{mutex_};
  if (users_.size() == users_.capacity()) {
    std::erase_if(users_, [](const User& user) {
      return !user.attachment->held && !detail::has_unsent(user.connection);
    });
  }
  users_.push_back({connection, std::move(attachment)});
}

// Once its endpoint is released, another thread may destroy a connection's runtime, so it is only watched.
EnetUsers::Sorted EnetUsers::sorted() {
  Sorted found;
  const std::lock_guard lock{mutex_};
  for (const auto& [connection, attachment] : users_) {
    const bool held = attachment->held;
    const bool own = held && detail::can_be_served_here(connection);
    (own ? found.own : found.others).push_back(connection);
    if (held && !own && connection.is_open()) found.others_are_open = true;
  }
  return found;
}

bool EnetUsers::flush() {
  if (detail::other_threads_are_gone()) return true;
  const Sorted found = sorted();
  if (!found.others_are_open) detail::finish_sending(found.own, {}, last_sends_patience);
  return !found.others_are_open;
}

void EnetUsers::finish() {
  if (detail::other_threads_are_gone()) return;
  const Sorted found = sorted();
  detail::finish_sending(found.own, found.others, last_sends_patience);
}

}  // namespace tickferry::c
