#pragma once
#include <enet/enet.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "net/enet/peer_upkeep.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail::enet {

/// One peer's reliable commands that ENet has numbered and not yet sent. ENet keeps those of all channels in
/// one list, sends them in order, and walks the whole list for each datagram. So the fragments of a large
/// frame would hold up the peer's other channels, and slow every peer. They wait here instead, and ENet gets
/// a window's worth at a time, from each channel in turn. The I/O thread.
class UnsentCommands {
 public:
  UnsentCommands() noexcept {
    for (ENetList& channel : channels_) enet_list_clear(&channel);
  }
  UnsentCommands(const UnsentCommands&) = delete;
  UnsentCommands& operator=(const UnsentCommands&) = delete;
  ~UnsentCommands() {
    for (ENetList& channel : channels_) {
      for_each_in<ENetOutgoingCommand>(channel, [](ENetOutgoingCommand& command) {
        if (--command.packet->referenceCount == 0) enet_packet_destroy(command.packet);
        enet_free(&command);
      });
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Takes back what ENet was given and has not sent.
  void take_back(ENetPeer& peer) noexcept { take(peer, true); }
  /// Takes the commands of the frames that were sent since take_back().
  void take_new(ENetPeer& peer) noexcept { take(peer, false); }
  /// After either.
  void hand_out(ENetPeer& peer) noexcept {
    if (peer.state != ENET_PEER_STATE_CONNECTED) return;  // ENet has given up its own queues
    const std::size_t window = std::max(peer.mtu, peer.windowSize);
    for (std::size_t bytes = 0, turn = ++rounds_; size_ != 0 && bytes < window; ++turn) {
      ENetList& channel = channels_[turn % peer.channelCount];
      if (enet_list_empty(&channel)) continue;
      auto& command = *static_cast<ENetOutgoingCommand*>(enet_list_remove(enet_list_begin(&channel)));
      enet_list_insert(enet_list_end(&reliable_commands_of(peer)), &command);
      bytes += command.fragmentLength;
      --size_;
    }
  }

 private:
  static ENetList& reliable_commands_of(ENetPeer& peer) noexcept {
#if ENET_VERSION >= ENET_VERSION_CREATE(1, 3, 18)
    return peer.outgoingSendReliableCommands;
#else
    return peer.outgoingCommands;
#endif
  }

  /// Resends and unreliable commands stay with ENet, and so ahead of all that is handed out.
  void take(ENetPeer& peer, bool to_front) noexcept {
    std::array<ENetListIterator, max_channels> places{};
    for (std::size_t index = 0; index < peer.channelCount; ++index)
      places[index] = to_front ? enet_list_begin(&channels_[index]) : enet_list_end(&channels_[index]);
    for_each_in<ENetOutgoingCommand>(reliable_commands_of(peer), [&](ENetOutgoingCommand& command) {
      const ENetProtocolCommandHeader header = command.command.header;
      if (command.packet == nullptr || command.sendAttempts != 0 ||
          (header.command & ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE) == 0)
        return;
      enet_list_insert(places[header.channelID], enet_list_remove(&command.outgoingCommandList));
      ++size_;
    });
  }

  std::array<ENetList, max_channels> channels_{};
  std::size_t size_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace tickferry::detail::enet
