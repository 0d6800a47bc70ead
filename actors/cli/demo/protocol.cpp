#include "demo/protocol.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace tickferry::cli {
namespace {

[[noreturn]] void refuse(ByteView packet, const std::string& why) {
  throw std::runtime_error{fmt::format("a packet of {} bytes {}", packet.size(), why)};
}

}  // namespace

void send_step(const Connection& connection, Step step, std::initializer_list<ByteView> body) {
  Bytes packet{static_cast<std::uint8_t>(step)};
  for (const ByteView part : body) packet.insert(packet.end(), part.begin(), part.end());
  const SendResult result = connection.send(packet);
  if (result == SendResult::too_large) refuse(packet, "exceeds limits.max_batch");
  if (result == SendResult::full) refuse(packet, "does not fit the send limits during the login");
}

ByteView body_of(ByteView packet, Step expected, std::size_t least_size) {
  if (packet.size() <= least_size || packet.front() != static_cast<std::uint8_t>(expected)) {
    refuse(packet, fmt::format("is not step {} of the login", static_cast<int>(expected)));
  }
  return packet.subspan(1);
}

void Sender::send_due(const Connection& connection, std::uint64_t ticks) {
  if (congested_) return;
  for (const std::uint64_t due = stream_.due(ticks); stream_.position() < due;) {
    const SendResult result = connection.send(stream_.packet());
    if (result == SendResult::queued) {
      stream_.advance();
      continue;
    }
    if (result == SendResult::too_large) refuse(stream_.packet(), "exceeds limits.max_batch");
    congested_ = result == SendResult::congested;
    if (congested_) stream_.advance();
    return;  // a refused packet is offered again next tick, and a close is reported by its handler
  }
}

void Sender::fetch_due(std::uint64_t ticks) const noexcept {
  constexpr std::size_t cache_line = 64;
  if (congested_) return;
  const std::uint64_t due = stream_.due(ticks);
  for (Stream ahead = stream_; ahead.position() < due; ahead.advance()) {
    const volatile std::uint8_t* bytes = ahead.packet().data();
    for (std::size_t offset = 0; offset < ahead.packet().size(); offset += cache_line) {
      [[maybe_unused]] const std::uint8_t byte = bytes[offset];
    }
  }
}

std::string describe(const CloseReason& reason) {
  return "the connection closed with " + std::string{to_string(reason.cause)} +
         (reason.detail.empty() ? "" : ": " + reason.detail);
}

}  // namespace tickferry::cli
