#include "game/send/group.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry {

using detail::Session;

bool Group::add(const Connection& connection) const {
  Session* session = state_ && state_->usable("add") ? Session::of(connection, "add") : nullptr;
  return session != nullptr && state_->add(session->send_queue);
}

bool Group::remove(const Connection& connection) const {
  Session* session = state_ && state_->usable("remove") ? Session::of(connection, "remove") : nullptr;
  return session != nullptr && state_->remove(session->send_queue);
}

std::size_t Group::size() const { return state_ && state_->usable("size") ? state_->members().size() : 0; }

std::size_t Group::send(ByteView packet, SendOptions options) const {
  return state_ && state_->usable("send") ? state_->send(packet, options, nullptr) : 0;
}

std::size_t Group::send_except(const Connection& skipped, ByteView packet, SendOptions options) const {
  if (!state_ || !state_->usable("send_except")) return 0;
  return state_->send(packet, options, static_cast<detail::SendQueue*>(skipped.batch()));
}

std::vector<Connection> Group::members() const {
  std::vector<Connection> members;
  if (!state_ || !state_->usable("members")) return members;
  members.reserve(state_->members().size());
  for (const detail::SendQueue* member : state_->members()) members.push_back(member->session().handle());
  return members;
}

namespace detail {

std::size_t Memberships::Run::bytes() const noexcept {
  return (group != nullptr ? group->logged() - amount : amount).bytes;
}

void Memberships::leave_all(SendQueue& member) noexcept {
  while (!groups.empty()) groups.begin()->second.group->remove(member);
}

QueueDepth Memberships::end_runs(std::uint8_t*& out) noexcept {
  QueueDepth amount;
  for (Run& run : runs) {
    if (run.group != nullptr) run.group->end_run(run);
    amount += run.amount;
    store_at(out, run.stretches);
    out += sizeof(LogRun);
  }
  runs.clear();
  return amount;
}

GroupState::GroupState(EndpointState& endpoint) : endpoint_{endpoint}, gate_{endpoint.gate} {}

// Another thread that drops the last handle may not touch the members, so the group then goes with them.
Group GroupState::make(EndpointState& endpoint) {
  const auto state = std::make_shared<GroupState>(endpoint);
  return Group{{state.get(), [state](GroupState* dropped) {
                  if (dropped->gate_->gone || !dropped->gate_->on_game_thread()) return;
                  while (!dropped->members_.empty()) dropped->remove(*dropped->members_.back());
                }}};
}

bool GroupState::usable(const char* call) const {
  if (gate_->gone) return false;
  endpoint_.require_game_thread(call);
  return true;
}

bool GroupState::add(SendQueue& member) {
  Session& session = member.session();
  if (!session.is_at(endpoint_)) {
    throw std::invalid_argument{"a group of site " + endpoint_.name + " cannot take a connection of site " +
                                session.endpoint().name};
  }
  if (members_.size() == members_.capacity()) members_.reserve(2 * members_.size() + 4);
  places_.reserve(members_.capacity());
  apart_.reserve(members_.capacity());
  const auto slot = static_cast<std::uint32_t>(members_.size());
  if (session.reached(Phase::close_requested) ||
      !session.memberships.groups.insert({this, {shared_from_this(), slot}}).second) {
    return false;
  }
  members_.push_back(&member);
  places_.emplace_back();
  set_apart(slot);
  return true;
}

// The last member takes its slot, and the last of those apart its place there.
bool GroupState::remove(SendQueue& member) noexcept {
  const auto left = member.session().memberships.groups.extract(this);  // its end may destroy this
  if (left.empty()) return false;
  const std::uint32_t slot = left.mapped().slot;
  stop_following(slot);
  apart_[places_[slot].index] = apart_.back();
  places_[apart_.back()] = places_[slot];
  apart_.pop_back();
  if (members_.back() != &member) {
    Memberships& moved = (members_[slot] = members_.back())->session().memberships;
    const Place place = places_[slot] = places_.back();
    (place.follows ? moved.runs[place.index].slot : apart_[place.index]) = slot;
    moved.groups.find(this)->second.slot = slot;
  }
  members_.pop_back();
  places_.pop_back();
  return true;
}

void GroupState::set_apart(std::uint32_t slot) noexcept {
  places_[slot] = {static_cast<std::uint32_t>(apart_.size()) & INT32_MAX, false};
  apart_.push_back(slot);
}

void GroupState::stop_following(std::uint32_t slot) noexcept {
  if (places_[slot].follows) end_run(members_[slot]->session().memberships.runs[places_[slot].index]);
}

void GroupState::end_run(Memberships::Run& run) noexcept {
  run = {nullptr, run.slot, run.channel, {run.stretches.first, stretch_, stretch_end_}, logged_ - run.amount};
  set_apart(run.slot);
}

// Its run starts with the stretch that the group is about to begin.
bool GroupState::try_to_follow(std::uint32_t slot, std::uint8_t channel) noexcept {
  SendQueue& member = *members_[slot];
  std::vector<Memberships::Run>& runs = member.session().memberships.runs;
  try {
    if (!member.read_log()) return false;
    runs.push_back({this, slot, channel, {gate_->log_position, 0, 0}, logged_});
  } catch (const std::bad_alloc&) {
    return false;  // others follow already, so the packet must still be logged
  }
  places_[slot] = {static_cast<std::uint32_t>(runs.size() - 1) & INT32_MAX, true};
  return true;
}

std::size_t GroupState::send(ByteView packet, SendOptions options, SendQueue* skipped) {
  Outbound& out = endpoint_.out;  // a hook or a transport may drop the group's last handle
  out.check(packet, options);
  if (members_.empty()) return 0;
  if (endpoint_.sequencer.busy()) {
    return static_cast<std::size_t>(std::count_if(members_.begin(), members_.end(), [&](SendQueue* member) {
      return member != skipped && is_queued(member->send(packet, options));
    }));
  }

  const Sequencer::Turn turn{endpoint_.sequencer};
  GroupLog& log = out.group_log;
  std::size_t recipients = members_.size();
  if (skipped != nullptr && skipped->session().is_at(endpoint_)) {  // or else it is another thread's
    const auto& groups = skipped->session().memberships.groups;
    if (const auto found = groups.find(this); found != groups.end()) {
      stop_following(found->second.slot);
      --recipients;
    }
  }
  // A large packet in the log counts as public, and may be cached.
  const bool is_private = recipients == 1 && packet.size() >= large_packet;
  if (out.hooks.may_want(packet) || !log.takes(packet) || is_private)
    return fan_out(members_, packet, options, skipped);
  if (log.bytes() == nullptr) log.renew();
  if (log.has_room(packet)) return send_through_log(packet, options, skipped);
  // The packet goes first, because sealing the log's readers may run their transports.
  const std::size_t queued = fan_out(members_, packet, options, skipped);
  out.renew_group_log();
  return queued;
}

// A shared packet makes up to two batches, so only those are shared that meet `send_bytes` before
// `send_batches`.
std::size_t GroupState::fan_out(const std::vector<SendQueue*>& recipients, ByteView packet,
                                SendOptions options, const SendQueue* skipped) {
  const Limits& limits = endpoint_.limits();
  return endpoint_.out.fan_out(
      recipients, packet, options,
      std::max(limits.broadcast_threshold, 2 * limits.send_bytes / limits.send_batches), skipped);
}

std::size_t GroupState::send_through_log(ByteView packet, SendOptions options, const SendQueue* skipped) {
  GroupLog& log = endpoint_.out.group_log;
  // A run has one channel, so that each member knows its backlog on each.
  if (options.channel != stretch_options_.channel && apart_.size() != members_.size()) {
    for (std::uint32_t slot = 0; slot < members_.size(); ++slot) stop_following(slot);
  }
  const std::size_t followed_by = members_.size() - apart_.size();
  std::erase_if(apart_, [&](std::uint32_t slot) {
    return members_[slot] != skipped && try_to_follow(slot, options.channel);
  });
  const std::size_t followers = members_.size() - apart_.size();
  if (followers != 0) {
    if (followers != followed_by || log.position() != stretch_end_ ||
        !share_batch(options, stretch_options_, true)) {
      if (followed_by != 0) log.link(stretch_, stretch_end_);
      stretch_ = log.begin_stretch(stretch_options_ = options);
    }
    log.append(packet);
    stretch_end_ = log.position();
    logged_ += {1, framed_size(packet)};
  }
  std::vector<SendQueue*> others;
  for (std::uint32_t index = 0; index < apart_.size(); ++index) {
    places_[apart_[index]].index = index & INT32_MAX;
    if (SendQueue* member = members_[apart_[index]]; member != skipped) others.push_back(member);
  }
  return others.empty() ? followers : followers + fan_out(others, packet, options, nullptr);
}

}  // namespace detail
}  // namespace tickferry
