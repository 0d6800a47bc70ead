#pragma once
#include <enet/enet.h>

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "../arrivals.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::detail::enet {

struct FreePacket {
  void operator()(ENetPacket* packet) const noexcept { enet_packet_destroy(packet); }
};
using PacketPtr = std::unique_ptr<ENetPacket, FreePacket>;

/// Frames, counted both ways that a limit needs.
struct Amount {
  std::size_t frames = 0;
  std::size_t bytes = 0;
};

/// What one connection's transport and the I/O thread share. The inlet is called under the lock, which keeps
/// early frames, later frames and the ending in order.
class Link {
 public:
  Link(const EnetOptions& options, const ENetAddress& address) : options_{options}, address_{address} {}

  [[nodiscard]] const ENetAddress& address() const noexcept { return address_; }

  // The transport's side.
  void start(const std::shared_ptr<Inlet>& inlet);
  bool send(ByteView frame, Reliability reliability);
  void close();
  void forget_inlet();

  // The I/O thread's side.
  enum class Outbox { more, empty, closed };
  /// Moves waiting frames to `packets` until they fill `room` bytes, and says what is left.
  Outbox take_outbox(std::vector<PacketPtr>& packets, std::size_t room);
  void acknowledge(Amount amount);
  /// False if the frame does not fit among the early ones.
  [[nodiscard]] bool deliver(PacketPtr frame);
  /// An empty `failure` is an orderly end. Only the first call counts.
  void end(std::string failure);

 private:
  [[nodiscard]] bool window_is_full() const noexcept;

  const EnetOptions options_;
  const ENetAddress address_;

  std::mutex mutex_;
  Arrivals arrivals_{options_.early_frames, options_.early_bytes};
  std::deque<PacketPtr> outbox_;
  Amount unacknowledged_;
  bool refused_ = false;  // a send() is owed a writable()
  bool closed_ = false;
};

}  // namespace tickferry::detail::enet
