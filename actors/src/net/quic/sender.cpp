#include "net/quic/sender.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "tickferry/detail/batch.hpp"

namespace tickferry::detail::quic {

Sender::Lane& Sender::lane(std::uint8_t number) {
  for (Lane& each : lanes_) {
    if (each.number == number) return each;
  }
  return lanes_.emplace_back(number);
}

void Sender::add(ByteView frame, const ActorTransport::Sending& how, TimePoint now) {
  Lane& to = lane(how.channel);
  if (!may_be_lost(how.reliability) || room_ == 0) return add_reliable(to, frame, how.receipt);
  to.unreliable.push({Buffer{frame}, how, now});
  to.unreliable_bytes += frame.size();
  drop_stale(to, now);
}

void Sender::add_reliable(Lane& to, ByteView frame, ReceiptNumber receipt) {
  header_.clear();
  if (to.stream.end() == 0) *header_.extend(1) = to.number;
  put_number(header_, frame.size());
  to.stream.append(header_.view(), frame);
  if (receipt != 0) to.receipts.push({to.stream.end(), receipt});
}

void Sender::add_message(Message kind, ByteView body) {
  Buffer message;
  *message.extend(1) = static_cast<std::uint8_t>(kind);
  message.append(body);
  add_reliable(lane(control_lane), message.view(), 0);
}

// A peer that does not read its receipts gets no more.
void Sender::add_receipts(std::span<const std::uint64_t> numbers) {
  constexpr std::size_t most_at_once = (largest_message - 1) / sizeof(std::uint64_t);
  while (!numbers.empty() && lane(control_lane).stream.unacknowledged() < 4 * largest_message) {
    const std::size_t count = std::min(numbers.size(), most_at_once);
    Buffer body;
    for (const std::uint64_t number : numbers.first(count)) put_number(body, number);
    add_message(Message::receipts, body.view());
    numbers = numbers.subspan(count);
  }
}

void Sender::begin(std::size_t room, TimePoint now) {
  room_ = room;
  began_ = now;
  if (room != 0) return;
  for (Lane& each : lanes_) {
    for (each.unreliable_bytes = 0; !each.unreliable.empty(); each.unreliable.pop())
      add_reliable(each, each.unreliable.front().bytes.view(), each.unreliable.front().how.receipt);
  }
}

// One that has begun to leave is finished, or a large one might never arrive.
void Sender::drop_stale(Lane& from, TimePoint now) {
  while (room_ && !from.unreliable.empty()) {
    const Unreliable& oldest = from.unreliable.front();
    if (oldest.pieces_sent != 0 || now - std::max(oldest.since, began_) <= oldest.how.lifetime) return;
    stale_packets += oldest.how.packets;
    if (oldest.how.receipt != 0) verdicts.push_back({oldest.how.receipt, false});
    from.unreliable_bytes -= from.unreliable.pop().bytes.size();
  }
}

void Sender::tidy(TimePoint now) {
  for (Lane& each : lanes_) {
    each.blocked = false;
    drop_stale(each, now);
  }
  while (!awaited_.empty() && awaited_.begin()->second.until <= now) judge(awaited_.begin()->first, false);
  if (!last_message_ || backlog() != last_message_->second.size()) return;
  add_message(last_message_->first, last_message_->second.view());
  last_message_.reset();
  last_message_end_ = lane(control_lane).stream.end();
}

TimePoint Sender::deadline() const noexcept {
  TimePoint next = awaited_.empty() ? never : awaited_.begin()->second.until;
  for (const Lane& each : lanes_) {
    if (!room_ || each.unreliable.empty() || each.unreliable.front().pieces_sent != 0) continue;
    const Unreliable& oldest = each.unreliable.front();
    next = std::min(next, after(std::max(oldest.since, began_) + Duration{1}, oldest.how.lifetime));
  }
  return next;
}

std::optional<Sender::Datagram> Sender::next_datagram() {
  constexpr std::size_t longest_header = 1 + (3 * sizeof(std::uint64_t));
  leaving_ = nullptr;
  for (Lane& each : lanes_) {
    if (!each.unreliable.empty() &&
        (leaving_ == nullptr ||
         std::pair{each.priority, leaving_->last_turn} > std::pair{leaving_->priority, each.last_turn}))
      leaving_ = &each;
  }
  if (leaving_ == nullptr || !room_) return std::nullopt;

  Unreliable& frame = leaving_->unreliable.front();
  ByteView body = frame.bytes.view();
  if (frame.pieces_sent == 0) {
    frame.number = last_number_ + 1;
    frame.piece_size = 1 + sizeof frame.number + body.size() > *room_ ? *room_ - longest_header : 0;
  }
  const unsigned bits = (frame.how.reliability == Reliability::unreliable_sequenced ? sequenced_bit : 0U) |
                        (frame.how.receipt != 0 ? tracked_bit : 0U) |
                        (frame.piece_size != 0 ? piece_bit : 0U);
  *header_.reset(1) = static_cast<std::uint8_t>(bits | leaving_->number);
  if (bits != 0) put_number(header_, frame.number);
  if (frame.piece_size != 0) {
    put_number(header_, frame.pieces_sent);
    put_number(header_, (body.size() + frame.piece_size - 1) / frame.piece_size);
    body = body.subspan(frame.pieces_sent * frame.piece_size);
    body = body.first(std::min(body.size(), frame.piece_size));
  }
  return Datagram{header_.view(), body, frame.how.receipt != 0 ? frame.number : 0};
}

void Sender::note_datagram_sent(TimePoint patience) {
  Unreliable& frame = leaving_->unreliable.front();
  leaving_->last_turn = ++turn_;
  if (frame.pieces_sent++ == 0) last_number_ = frame.number;
  if (frame.piece_size != 0 && frame.pieces_sent * frame.piece_size < frame.bytes.size()) return;
  if (frame.how.receipt != 0) awaited_.emplace(frame.number, Awaited{frame.how.receipt, patience});
  leaving_->unreliable_bytes -= leaving_->unreliable.pop().bytes.size();
}

Sender::Lane* Sender::next_stream() noexcept {
  const auto rank = [](const Lane& lane) {
    return std::tuple{lane.number == control_lane, lane.priority, ~lane.last_turn};
  };
  Lane* best = nullptr;
  for (Lane& each : lanes_) {
    if (each.stream.unsent() != 0 && !each.blocked && (best == nullptr || rank(each) > rank(*best)))
      best = &each;
  }
  return best;
}

void Sender::note_stream_sent(Lane& from, std::size_t count) noexcept {
  from.last_turn = ++turn_;
  from.stream.note_sent(count);
}

void Sender::note_acknowledged(Lane& from, std::size_t count) {
  from.stream.note_acknowledged(count);
  while (!from.receipts.empty() && from.receipts.front().first <= from.stream.acknowledged())
    verdicts.push_back({from.receipts.pop().second, true});
}

void Sender::judge(std::uint64_t number, bool arrived) {
  const auto found = awaited_.find(number);
  if (found == awaited_.end()) return;
  verdicts.push_back({found->second.receipt, arrived});
  awaited_.erase(found);
}

void Sender::give_up() {
  while (!awaited_.empty()) judge(awaited_.begin()->first, false);
  for (Lane& each : lanes_) {
    lost_frames = lost_frames || (each.number != control_lane && each.stream.unacknowledged() != 0);
    while (!each.receipts.empty()) verdicts.push_back({each.receipts.pop().second, false});
    while (!each.unreliable.empty()) {
      if (const ReceiptNumber receipt = each.unreliable.pop().how.receipt)
        verdicts.push_back({receipt, false});
    }
  }
  lanes_.clear();
  last_message_.reset();
}

std::size_t Sender::backlog() const noexcept {
  std::size_t bytes = last_message_ ? last_message_->second.size() : 0;
  for (const Lane& each : lanes_) {
    const std::uint64_t acknowledged = each.stream.acknowledged();
    bytes += each.number == control_lane ? std::max(last_message_end_, acknowledged) - acknowledged
                                         : each.stream.unacknowledged() + each.unreliable_bytes;
  }
  return bytes;
}

std::size_t Sender::unsent() const noexcept {
  std::size_t bytes = 0;
  for (const Lane& each : lanes_) bytes += each.unsent();
  return bytes;
}

std::size_t Sender::unwritten() const noexcept {
  std::size_t bytes = unsent();
  for (const Lane& each : lanes_) {
    if (!each.unreliable.empty())
      bytes -= each.unreliable.front().pieces_sent * each.unreliable.front().piece_size;
  }
  return bytes;
}

void Sender::add_to(WorkingSet& set) const noexcept {
  constexpr std::size_t links = 2 * sizeof(void*);  // of a list's node
  set.add(WorkingSet::writing, header_.data(), 1);
  for (const Lane& each : lanes_) {
    set.add(WorkingSet::both, reinterpret_cast<const char*>(&each) - links, links + sizeof each);
    set.add(WorkingSet::writing, each.unreliable.storage(), sizeof(Unreliable));
  }
}

bool Sender::is_done() const noexcept {
  return backlog() == 0 && std::all_of(lanes_.begin(), lanes_.end(),
                                       [](const Lane& each) { return each.stream.unacknowledged() == 0; });
}

}  // namespace tickferry::detail::quic
