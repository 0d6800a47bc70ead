#include "demo/protocol.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <stdexcept>
#include <string>

#include "tickferry/detail/format.hpp"

namespace tickferry::cli {
namespace {

[[noreturn]] void refuse(ByteView packet, const std::string& why) {
  throw std::runtime_error{fmt::format("a packet of {} bytes {}", packet.size(), why)};
}

}  // namespace

std::string Plan::url(std::uint16_t port) const {
  return fmt::format("{}://{}:{}", transport, loopback, port);
}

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

void name_packet_types(Config& config, const Script* replayed) {
  const Format format = config.codec.format;
  std::bitset<detail::packet_type_count> foreign;
  if (replayed != nullptr) {
    for (const ByteView packet : replayed->packets())
      foreign.set(detail::type_of(detail::wire_format(format).typing, packet));
  }
  // Each first byte is below 128, so every format reads it as the whole type.
  const auto add = [&](auto first_byte, const char* name) {
    const auto type = static_cast<std::uint16_t>(first_byte);
    auto& names = config.packet_types;
    const auto has_name = [&](const auto& entry) { return entry.second == name; };
    if (!foreign[type] && std::none_of(names.begin(), names.end(), has_name)) names.try_emplace(type, name);
  };
  add(Step::hello, "login_hello");
  add(Step::settings, "login_settings");
  add(Step::login, "login_key");
  add(Step::welcome, "login_welcome");
  add(Step::ready, "login_ready");
  add(Step::start, "login_start");
  add(Kind::move, "move_entity");
  add(Kind::chat, "chat");
  add(Kind::terrain, "terrain");
  add(Kind::input, "player_input");
  add(Kind::action, "player_action");
}

}  // namespace tickferry::cli
