#pragma once
/// @file
/// Packets, as handlers and hooks see them.
#include <cstdint>
#include <utility>

#include "tickferry/bytes.hpp"
#include "tickferry/clock.hpp"

namespace tickferry {

/// A packet's id in the bedrock and nethernet formats, 0 to 1023. In any other, its first byte.
using PacketType = std::uint16_t;

/// A received packet. It is a view: the bytes are valid until the handler returns or, after
/// Connection::receive(), until that connection's next receive() or its endpoint's next drain.
class Packet {
 public:
  Packet() = default;
  Packet(ByteView bytes, TimePoint arrival, PacketType type = 0, std::uint8_t channel = 0) noexcept
      : bytes_{bytes}, arrival_{arrival}, type_{type}, channel_{channel} {}

  [[nodiscard]] ByteView bytes() const noexcept { return bytes_; }
  [[nodiscard]] PacketType type() const noexcept { return type_; }
  /// The one that it was sent on. It is 0 if neither the transport nor the cipher carries channels.
  [[nodiscard]] std::uint8_t channel() const noexcept { return channel_; }
  /// When the transport handed its frame over.
  [[nodiscard]] TimePoint arrival() const noexcept { return arrival_; }

 private:
  ByteView bytes_;
  TimePoint arrival_;
  PacketType type_ = 0;
  std::uint8_t channel_ = 0;
};

/// A packet on its way through the hooks. Valid during the hook's call, on the game thread.
class PacketEvent {
 public:
  explicit PacketEvent(ByteView bytes) noexcept : original_{bytes} {}

  /// As the hooks before have left it.
  [[nodiscard]] ByteView bytes() const noexcept { return replaced_ ? ByteView{replacement_} : original_; }
  /// Later hooks, and then the handler or the peer, get these bytes instead.
  void replace(Bytes bytes) noexcept {
    replacement_ = std::move(bytes);
    replaced_ = true;
  }
  /// The packet goes no further, and later hooks do not see it.
  void cancel() noexcept { cancelled_ = true; }

  [[nodiscard]] bool replaced() const noexcept { return replaced_; }
  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }

  /// @private
  [[nodiscard]] bool owns_bytes() const noexcept { return replacement_.data() != nullptr; }

 private:
  ByteView original_;
  Bytes replacement_;  // no optional, of which GCC would warn wrongly in the host's code
  bool replaced_ = false;
  bool cancelled_ = false;
};

}  // namespace tickferry
