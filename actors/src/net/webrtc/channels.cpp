#include "net/webrtc/channels.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::webrtc {
namespace {

using sctp::Delivery;

// What a message holds. An empty one has protocols of its own, and is no packet.
constexpr std::uint32_t control_protocol = 50;
constexpr std::uint32_t text_protocol = 51;
constexpr std::uint32_t binary_protocol = 53;

// The head of a native message.
constexpr std::uint8_t more_pieces = 0x80;
constexpr std::uint8_t has_counter = 0x40;
constexpr std::uint8_t reserved_bit = 0x20;

constexpr std::size_t longest_farewell = 128;

}  // namespace

Channels::Role Channels::role_of(std::uint16_t stream) const noexcept {
  const auto role = static_cast<Role>(std::find(streams_.begin(), streams_.end(), stream) - streams_.begin());
  return role != none && is_open_[role] ? role : none;
}

void Channels::read() {
  for (sctp::Message& message : std::exchange(association_.messages, {})) {
    if (message.protocol == control_protocol) open(message);
    if (message.protocol == text_protocol || message.protocol == binary_protocol)
      take(role_of(message.stream), std::move(message.payload));
  }
  // A browser's channel stays half closed until the other direction follows.
  const std::vector<std::uint16_t> closed = std::exchange(association_.closed_by_peer, {});
  for (const std::uint16_t stream : closed) {
    if (const Role role = role_of(stream); role != none) is_open_[role] = false;
  }
  association_.reset(closed);
}

void Channels::open(const sctp::Message& request) {
  constexpr std::uint8_t open_type = 3;
  constexpr std::uint8_t ack_type = 2;
  constexpr std::size_t label_at = 12;
  const ByteView bytes = request.payload;
  if (bytes.empty() || bytes[0] != open_type) return;
  if (bytes.size() < label_at || bytes.size() - label_at < big_endian_at<std::uint16_t>(bytes, 8))
    throw Fault{Cause::transport_error, "the request to open a data channel is cut off"};
  if (std::count(streams_.begin(), streams_.end(), request.stream) != 0) return;

  const std::string_view label = text_of(bytes.subspan(label_at, big_endian_at<std::uint16_t>(bytes, 8)));
  const bool bedrock = dialect_ == Dialect::nethernet;
  const Role role = label == (bedrock ? "ReliableDataChannel" : "reliable")       ? reliable
                    : label == (bedrock ? "UnreliableDataChannel" : "unreliable") ? unreliable
                    : label == "farewell" && !bedrock                             ? farewells
                                                                                  : none;
  if (role == none || streams_[role]) return association_.reset({&request.stream, 1});
  if (role == reliable && bytes[1] != 0)
    throw Fault{Cause::transport_error,
                "the peer's reliable data channel is unordered, or may lose messages"};
  streams_[role] = request.stream;
  is_open_[role] = true;
  if (role == reliable) opened_by_ = association_.guard.highest_tsn();
  association_.send({request.stream, control_protocol, {ack_type}}, Delivery::reliable);
}

void Channels::check_size(std::size_t size) const {
  if (size > max_frame.value) throw Fault{Cause::too_large, "a frame exceeds " + max_frame.text()};
}

void Channels::take(Role role, Bytes message) {
  if (role == none || message.empty()) return;
  if (message.size() > sctp::largest_message) throw Fault{Cause::too_large, "a message exceeds 256 KiB"};
  if (role == farewells) {
    if (message.size() < 4) throw Fault{Cause::truncated_batch, "a farewell ends before its code"};
    farewell = {Cause::remote_close, printable(text_of(message).substr(4), longest_farewell),
                big_endian_at<std::uint32_t>(message, 0)};
    return;
  }
  if (dialect_ == Dialect::native) return take_native(role, std::move(message));
  if (dialect_ == Dialect::nethernet) {
    // The codec joins the pieces. Between another frame's, an unreliable frame counts as lost.
    if (role == unreliable && (inside_frame_ || message[0] != 0)) return;
    inside_frame_ = message[0] != 0;
  }
  check_size(message.size());
  frames.push_back(
      {0, role == reliable ? Reliability::reliable_ordered : Reliability::unreliable, std::move(message)});
}

void Channels::take_native(Role role, Bytes message) {
  const std::uint8_t head = message[0];
  const std::size_t start = (head & has_counter) != 0 ? 5 : 1;
  if ((head & reserved_bit) != 0 || message.size() <= start ||
      (role == unreliable && (head & more_pieces) != 0)) {
    throw Fault{
        Cause::bad_header,
        R"(a message is not of the native format; for a peer that sends packets as they are, set format = "raw")"};
  }
  const std::uint32_t counter = start == 1 ? 0 : big_endian_at<std::uint32_t>(message, 1);
  message.erase(message.begin(), message.begin() + static_cast<std::ptrdiff_t>(start));
  check_size(message.size() + (role == reliable ? joined_.size() : 0));
  if (role == reliable && (!joined_.empty() || (head & more_pieces) != 0)) {
    joined_.insert(joined_.end(), message.begin(), message.end());
    if ((head & more_pieces) != 0) return;
    message = std::exchange(joined_, {});
  }

  Frame frame{static_cast<std::uint8_t>(head % max_channels),
              role == reliable ? Reliability::reliable_ordered : Reliability::unreliable, std::move(message)};
  if ((head & has_counter) != 0) {
    const std::uint32_t bit = 1U << frame.channel;
    if ((has_newest_ & bit) != 0 && lead_of(counter, newest_[frame.channel]) <= 0) return;
    has_newest_ |= bit;
    newest_[frame.channel] = counter;
    frame.reliability = Reliability::unreliable_sequenced;
  }
  frames.push_back(std::move(frame));
}

Channels::Role Channels::role_for(Reliability reliability) const noexcept {
  return may_be_lost(reliability) && is_open_[unreliable] && dialect_ != Dialect::nethernet ? unreliable
                                                                                            : reliable;
}

// What is refused waits in the runtime, where it has priorities, limits and a lifetime.
bool Channels::has_room(Reliability reliability) const {
  constexpr std::size_t KiB = 1024;
  const sctp::Association::InFlight& held = association_.in_flight;
  if (held.messages >= 2048 || held.reliable_bytes + held.unreliable_bytes >= 2048 * KiB) return false;
  const std::size_t most =
      may_be_lost(reliability) ? 4 * KiB : std::clamp(association_.congestion_window(), 16 * KiB, 256 * KiB);
  return association_.unsent(streams_[role_for(reliability)].value_or(0)) < most;
}

void Channels::send(std::uint8_t channel, ByteView frame, Reliability reliability) {
  if (dialect_ == Dialect::native) return send_native(channel, frame, reliability);
  if (frame.size() > max_message_) {
    throw Fault{Cause::too_large, "a packet of " + std::to_string(frame.size()) + " bytes exceeds " +
                                      NamedLimit{max_message_, "the data channel's max-message-size"}.text()};
  }
  const Role role = role_for(reliability);
  send_message(role, {frame.begin(), frame.end()},
               role == reliable                         ? Delivery::reliable
               : reliability == Reliability::unreliable ? Delivery::unordered_once
                                                        : Delivery::ordered_once);
}

void Channels::send_native(std::uint8_t channel, ByteView frame, Reliability reliability) {
  constexpr std::size_t usual_message = 8192;  // the other channel waits while one is being sent
  Bytes head{channel};
  if (reliability == Reliability::unreliable_sequenced) {
    head[0] |= has_counter;
    append_big_endian(head, ++counter_);
  }
  const Role role = head.size() + frame.size() <= max_message_ ? role_for(reliability) : reliable;
  const std::size_t most =
      role == reliable ? std::min(usual_message, max_message_) - head.size() : frame.size();
  while (!frame.empty()) {
    const ByteView piece = frame.first(std::min(most, frame.size()));
    frame = frame.subspan(piece.size());
    Bytes message(head.size() + piece.size());
    std::copy(piece.begin(), piece.end(), std::copy(head.begin(), head.end(), message.begin()));
    if (!frame.empty()) message[0] |= more_pieces;
    send_message(role, std::move(message), role == reliable ? Delivery::reliable : Delivery::unordered_once);
  }
}

void Channels::send_message(Role role, Bytes message, Delivery delivery) {
  if (const auto stream = streams_[role]; stream && is_open_[role] && !message.empty())
    association_.send({*stream, binary_protocol, std::move(message)}, delivery);
}

void Channels::close(const std::optional<CloseReason>& why) {
  if (why) {
    Bytes message;
    append_big_endian(message, why->code);
    for (const char letter : printable(why->detail, longest_farewell))
      message.push_back(static_cast<std::uint8_t>(letter));
    send_message(farewells, std::move(message), Delivery::reliable);
  }
  std::vector<std::uint16_t> streams;
  for (const Role role : {reliable, unreliable}) {
    if (const auto stream = streams_[role]) streams.push_back(*stream);
  }
  association_.reset(streams);
}

}  // namespace tickferry::detail::webrtc
