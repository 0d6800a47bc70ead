#pragma once
#include <enet/enet.h>

#include <array>
#include <cstddef>

#include "tickferry/peer.hpp"

namespace tickferry::detail::enet {

/// One peer's reliable commands that ENet has numbered and not yet sent. ENet keeps those of all channels in
/// one list, sends them in order, and walks the whole list for each datagram. So the fragments of a large
/// frame would hold up the peer's other channels, and slow every peer. They wait here instead, and ENet gets
/// a window's worth at a time, from each channel in turn. The I/O thread.
class UnsentCommands {
 public:
  UnsentCommands() noexcept;
  UnsentCommands(const UnsentCommands&) = delete;
  UnsentCommands& operator=(const UnsentCommands&) = delete;
  ~UnsentCommands();

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Takes back what ENet was given and has not sent.
  void take_back(ENetPeer& peer) noexcept { take(peer, true); }
  /// Takes the commands of the frames that were sent since take_back().
  void take_new(ENetPeer& peer) noexcept { take(peer, false); }
  /// After either.
  void hand_out(ENetPeer& peer) noexcept;

 private:
  void take(ENetPeer& peer, bool to_front) noexcept;

  std::array<ENetList, max_channels> channels_{};
  std::size_t size_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace tickferry::detail::enet
