#pragma once
/// @file
/// Packets, as handlers and hooks see them.
#include <optional>
#include <utility>

#include "tickferry/bytes.hpp"
#include "tickferry/clock.hpp"

namespace tickferry {

/// A received packet. It is a view: the bytes are valid until the handler returns or, after
/// Connection::receive(), until that connection's next receive() or its endpoint's next drain.
class Packet {
 public:
  Packet() = default;
  Packet(ByteView bytes, TimePoint arrival) noexcept : bytes_{bytes}, arrival_{arrival} {}

  [[nodiscard]] ByteView bytes() const noexcept { return bytes_; }
  /// When the transport handed its frame over.
  [[nodiscard]] TimePoint arrival() const noexcept { return arrival_; }

 private:
  ByteView bytes_;
  TimePoint arrival_;
};

/// A packet on its way through the hooks. Valid during the hook's call, on the game thread.
class PacketEvent {
 public:
  explicit PacketEvent(ByteView bytes) noexcept : original_{bytes} {}

  /// As the hooks before have left it.
  [[nodiscard]] ByteView bytes() const noexcept { return replacement_ ? ByteView{*replacement_} : original_; }
  /// Later hooks, and then the handler or the peer, get these bytes instead.
  void replace(Bytes bytes) noexcept { replacement_ = std::move(bytes); }
  /// The packet goes no further, and later hooks do not see it.
  void cancel() noexcept { cancelled_ = true; }

  [[nodiscard]] bool replaced() const noexcept { return replacement_.has_value(); }
  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }

 private:
  ByteView original_;
  std::optional<Bytes> replacement_;
  bool cancelled_ = false;
};

}  // namespace tickferry
