#include "net/enet/unsent_commands.hpp"

#include <algorithm>

#include "net/enet/lists.hpp"

namespace tickferry::detail::enet {
namespace {

ENetList& reliable_commands_of(ENetPeer& peer) noexcept {
#if ENET_VERSION >= ENET_VERSION_CREATE(1, 3, 18)
  return peer.outgoingSendReliableCommands;
#else
  return peer.outgoingCommands;
#endif
}

}  // namespace

UnsentCommands::UnsentCommands() noexcept {
  for (ENetList& channel : channels_) enet_list_clear(&channel);
}

UnsentCommands::~UnsentCommands() {
  for (ENetList& channel : channels_) {
    for_each_in<ENetOutgoingCommand>(channel, [](ENetOutgoingCommand& command) {
      if (--command.packet->referenceCount == 0) enet_packet_destroy(command.packet);
      enet_free(&command);
    });
  }
}

// Resends and unreliable commands stay with ENet, and so ahead of all that is handed out.
void UnsentCommands::take(ENetPeer& peer, bool to_front) noexcept {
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

void UnsentCommands::hand_out(ENetPeer& peer) noexcept {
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

}  // namespace tickferry::detail::enet
