#pragma once
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "../arrivals.hpp"
#include "tickferry/raknet.hpp"

namespace tickferry::detail::raknet {

/// RakNet takes a message that starts with a lower byte for one of its own.
constexpr std::uint8_t first_game_byte = 0x86;

struct Outgoing {
  Bytes frame;
  Reliability reliability;
};

/// What one connection's transport and RakNet's update thread share. The inlet is called under the lock,
/// which keeps early frames, later frames and the ending in order.
class Link {
 public:
  /// `wake` rouses the update thread. It is never called after end().
  Link(const RakNetOptions& options, std::function<void()> wake)
      : options_{options}, wake_{std::move(wake)} {}

  // The transport's side.
  void start(const std::shared_ptr<Inlet>& inlet);
  bool send(ByteView frame, Reliability reliability);
  void close();
  void forget_inlet();

  // The update thread's side.
  /// Moves the waiting frames to `frames`. True if the transport has closed, so that none will follow.
  bool take_outbox(std::vector<Outgoing>& frames);
  /// How many of the bytes taken so far RakNet still holds.
  void set_unacknowledged(std::size_t bytes);
  /// False if the frame does not fit among the early ones.
  [[nodiscard]] bool deliver(ByteView frame);
  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure);

 private:
  [[nodiscard]] std::size_t backlog() const noexcept { return outbox_bytes_ + unacknowledged_; }

  const RakNetOptions options_;
  const std::function<void()> wake_;

  std::mutex mutex_;
  Arrivals arrivals_{options_.early_frames, options_.early_bytes};
  std::vector<Outgoing> outbox_;
  std::size_t outbox_bytes_ = 0;
  std::size_t unacknowledged_ = 0;
  bool refused_ = false;  // a send() is owed a writable()
  bool closed_ = false;
};

}  // namespace tickferry::detail::raknet
