#include "net/raknet/guard.hpp"

#include <algorithm>
#include <string>

#include "tickferry/fault.hpp"

namespace tickferry::detail::raknet {
namespace {

constexpr std::uint32_t counter_range = 1U << 24U;
constexpr std::uint32_t half_range = counter_range / 2;

constexpr std::uint32_t most_skipped_datagrams = 50'000;  // RakNet ignores a datagram that skips more
constexpr std::uint32_t message_window = 16'384;          // RakNet's own senders keep to 512
constexpr std::size_t most_splits = 4096;
constexpr std::size_t most_receipts = 8192;     // in one datagram; RakNet takes a step for each
constexpr std::size_t least_piece_bytes = 256;  // well under what the smallest MTU gives

// A step is a datagram or a message, or so many receipts or gaps. RakNet keeps a record of each for a second.
constexpr std::size_t steps_per_second = 65'536;
constexpr std::size_t ordinary_steps = 4096;
constexpr std::size_t numbers_per_step = 16;

// What RakNet spends beside the payload.
constexpr std::size_t message_bytes = 320;
constexpr std::size_t table_entry_bytes = 48;

constexpr std::uint32_t distance(std::uint32_t from, std::uint32_t to) { return (to - from) % counter_range; }

void require_of_peer(bool holds, const char* otherwise) {
  if (!holds) throw Fault{Cause::transport_error, otherwise};
}

}  // namespace

void Guard::require_within(bool holds, const char* what) const {
  if (holds) return;
  throw Fault{Cause::too_large, std::string{what} + " than " + owner_ +
                                    "max_frame = " + std::to_string(max_frame_) + " allows"};
}

bool Guard::passes(const Datagram& datagram, Time now) {
  if (const auto* receipts = std::get_if<Receipts>(&datagram))
    return receipts->datagrams <= most_receipts && spend(1 + receipts->datagrams / numbers_per_step, now);
  const auto* messages = std::get_if<Messages>(&datagram);
  if (messages == nullptr) return false;
  const std::uint32_t skipped = distance(next_datagram_, messages->number);
  const bool late = skipped > half_range;
  if (!late && skipped > most_skipped_datagrams) return false;
  const std::size_t gaps = late ? 0 : std::min(skipped, 1000U);  // RakNet asks again for no more than that
  if (!spend(1 + messages->headers.size() + gaps / numbers_per_step, now) || !take(*messages)) return false;
  if (!late) next_datagram_ = (messages->number + 1) % counter_range;
  return true;
}

std::size_t Guard::held() const noexcept {
  const std::size_t records = most_steps_ - std::min(most_steps_, ordinary_steps);
  return waiting_bytes_ + announced_pieces_ * sizeof(void*) + arrived_.size() * 4 + table_bytes_ +
         records * table_entry_bytes;
}

// A frame of the largest size, in the smallest pieces, and a window of others behind it.
std::size_t Guard::most_waiting() const noexcept { return 2 * max_frame_ + (std::size_t{4} << 20U); }

bool Guard::spend(std::size_t steps, Time now) {
  if (now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds{1};
    steps_ = 0;
  }
  if (steps_ + steps > steps_per_second) return false;
  steps_ += steps;
  most_steps_ = std::max(most_steps_, steps_);
  return true;
}

bool Guard::take(const Messages& messages) {
  const auto in_window = [this](const MessageHeader& header) {
    return !header.number || distance(first_missing_, *header.number) < message_window ||
           distance(*header.number, first_missing_) < half_range / 2;
  };
  if (!std::all_of(messages.headers.begin(), messages.headers.end(), in_window)) return false;
  for (const MessageHeader& header : messages.headers) {
    if (header.number && !is_new(*header.number)) continue;
    if (header.piece) {
      join(header, *header.piece);
    } else {
      put_in_line(header.place, header.size);
    }
  }
  require_within(waiting_bytes_ <= most_waiting(), "the peer left more waiting for its missing parts");
  return true;
}

bool Guard::is_new(std::uint32_t number) {
  const std::uint32_t ahead = distance(first_missing_, number);
  if (ahead >= half_range) return false;
  if (ahead >= arrived_.size()) arrived_.resize(ahead + 1);
  if (arrived_[ahead]) return false;
  arrived_[ahead] = true;
  for (; !arrived_.empty() && arrived_.front(); arrived_.pop_front())
    first_missing_ = (first_missing_ + 1) % counter_range;
  return true;
}

void Guard::join(const MessageHeader& header, const MessageHeader::Piece& piece) {
  constexpr const char* too_large = "the peer began a larger frame";
  // Only the last piece may be shorter than the others.
  const std::size_t piece_bytes =
      std::max(least_piece_bytes, piece.index + 1 < piece.count ? header.size : 0);
  require_within(piece.count - 1 <= max_frame_ / piece_bytes, too_large);

  Split& split = splits_[piece.id];
  if (split.arrived.empty()) {
    announced_pieces_ += piece.count;
    require_within(announced_pieces_ <= most_waiting() / least_piece_bytes && splits_.size() <= most_splits,
                   "the peer began more frames at once");
    split.place = header.place;
    split.arrived.resize(piece.count);
  }
  require_of_peer(
      split.arrived.size() == piece.count && split.place == header.place && !split.arrived[piece.index],
      "the peer sent pieces of a frame that do not fit together");
  split.arrived[piece.index] = true;
  ++split.pieces;
  split.size += header.size;
  waiting_bytes_ += header.size + message_bytes;
  require_within(split.size <= max_frame_, too_large);
  if (split.pieces != piece.count) return;

  announced_pieces_ -= split.pieces;
  waiting_bytes_ -= split.size + split.pieces * message_bytes;
  put_in_line(split.place, split.size);
  splits_.erase(piece.id);
}

void Guard::put_in_line(const MessageHeader::Place& place, std::size_t size) {
  if (place.order == MessageHeader::Order::none) return;
  const bool ordered = place.order == MessageHeader::Order::ordered;
  Line& line = lines_[place.channel];
  if (place.index == line.next) {
    for (bool advances = ordered; advances;) {
      line.next = (line.next + 1) % counter_range;
      const auto due = line.turns.extract(line.next);
      if (!due) break;
      line.messages -= due.mapped().messages;
      waiting_bytes_ -= due.mapped().size + due.mapped().messages * message_bytes;
      advances = due.mapped().taken;
    }
    return;
  }
  if (distance(place.index, line.next) < half_range / 2) return;  // RakNet drops it as stale

  // Any of these would put RakNet's heap out of order, and it would then keep all that follows.
  if (line.turns.empty()) line.waiting_from = line.next;
  Turn& turn = line.turns[place.index];
  require_of_peer(distance(line.waiting_from, place.index) < half_range / 2 &&
                      place.sequence < (1U << 20U) - 1 && !(ordered && turn.taken),
                  "the peer sent a frame that has no place in the order");
  turn = {turn.messages + 1, turn.size + size, turn.taken || ordered};
  waiting_bytes_ += size + message_bytes;
  if (++line.messages > line.most_messages) {
    ++line.most_messages;
    table_bytes_ += table_entry_bytes;
  }
}

}  // namespace tickferry::detail::raknet
