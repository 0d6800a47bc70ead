// The parts of Connection and Session that are for tasks.
#include <algorithm>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry {

Ticket<void> Connection::flushed() const {
  detail::Session* const session = detail::Session::of(*this, "flushed");
  if (session == nullptr || session->reached(detail::Phase::close_requested)) {
    DrainSite gone;  // the handle may have no runtime
    gone.close();
    return gone.post([] {});
  }
  detail::JobRef ticket = detail::begin_event(*detail::SiteControl::origin_of(session->endpoint().site).site);
  session->send_queue.flush(
      [event = std::make_shared<detail::JobRef>(detail::JobRef::share(*ticket))](bool sent) {
        detail::end_event(**event, sent ? Outcome::done : Outcome::closed);
      });
  return {std::move(ticket), &detail::move_value<detail::NoValue>};
}

bool Connection::spawn_frame(detail::TaskFramePointer frame, std::string_view name,
                             const Owner* owner) const {
  detail::Session* const session = detail::Session::of(*this, "spawn");
  if (session == nullptr) return false;
  const detail::Origin origin = detail::SiteControl::origin_of(session->endpoint().site, owner);
  return detail::spawn(origin, std::move(frame), name, &session->tasks());
}

namespace detail {
namespace {

bool is_task_group(const std::pair<const std::type_info*, std::shared_ptr<void>>& value) {
  return *value.first == typeid(TaskGroup);
}

}  // namespace

TaskGroup& Session::tasks() {
  if (!has_tasks) {
    values.emplace_back(&typeid(TaskGroup), std::make_shared<TaskGroup>([this](const std::string& text) {
      receive_queue.drop();
      close({Cause::handler_error, text});
    }));
    has_tasks = true;
  }
  return *static_cast<TaskGroup*>(std::find_if(values.begin(), values.end(), is_task_group)->second.get());
}

void Session::end_tasks() noexcept {
  const auto place = std::find_if(values.begin(), values.end(), is_task_group);
  const std::shared_ptr<void> group = std::move(place->second);  // the host's destructors find the list whole
  values.erase(place);
  has_tasks = false;
}

}  // namespace detail
}  // namespace tickferry
