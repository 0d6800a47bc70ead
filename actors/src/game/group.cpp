#include "tickferry/group.hpp"

#include "game/group_state.hpp"
#include "game/session.hpp"

namespace tickferry {

using detail::Session;

bool Group::add(const Connection& connection) const {
  Session* session = state_ && state_->usable("add") ? Session::of(connection, "add") : nullptr;
  return session != nullptr && state_->add(session->send_queue());
}

bool Group::remove(const Connection& connection) const {
  Session* session = state_ && state_->usable("remove") ? Session::of(connection, "remove") : nullptr;
  return session != nullptr && state_->remove(session->send_queue());
}

std::size_t Group::size() const { return state_ && state_->usable("size") ? state_->size() : 0; }

std::size_t Group::send(ByteView packet, SendOptions options) const {
  return state_ && state_->usable("send") ? state_->send(packet, options) : 0;
}

}  // namespace tickferry
