#pragma once
#include <functional>

#include "net/peer_channel.hpp"
#include "tickferry/raknet.hpp"

namespace tickferry::detail::raknet {

/// RakNet takes a message that starts with a lower byte for one of its own.
constexpr std::uint8_t first_game_byte = 0x86;

constexpr std::size_t most_frame_bytes = std::size_t{128} << 20U;  // RakNet counts bits in an int

struct Settings : RakNetOptions {
  const char* owner = "RakNetOptions::";  // what messages put before a setting
};

struct Message {
  Bytes frame;
  Reliability reliability;
};

/// It has one lane, since RakNet has one queue for all its ordering channels.
class Channel final : public PeerChannel<Message> {
 public:
  /// `wake` rouses the I/O thread.
  Channel(const Settings& options, std::string address, std::shared_ptr<EarlyBudget> early,
          std::function<void()> wake)
      : PeerChannel{{.options = options.owner,
                     .max_frame = options.max_frame,
                     .window = {SIZE_MAX, options.window_bytes},
                     .early = std::move(early)},
                    std::move(address)},
        wake_{std::move(wake)} {}

 private:
  void check(ByteView frame) const override {
    if (frame.empty() || frame.front() < first_game_byte)
      throw Fault{Cause::transport_error, "RakNet reserves this frame's first byte: use the bedrock format"};
  }
  [[nodiscard]] Message pack(ByteView frame, Reliability reliability) const override {
    return {Bytes(frame.begin(), frame.end()), reliability};
  }
  void wake() override { wake_(); }

  const std::function<void()> wake_;
};

}  // namespace tickferry::detail::raknet
