#pragma once
#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "net/quic/link.hpp"

namespace tickferry::detail::quic {

/// Which link a connection is on. A client that is redirected gets another. Any thread.
class Seat {
 public:
  explicit Seat(std::shared_ptr<Link> link = {}) : link_{std::move(link)} {}

  [[nodiscard]] std::shared_ptr<Link> link() const;
  /// What was sent so far still goes to the old link's peer. After a close, the new link is closed too.
  void change_link(const std::shared_ptr<Link>& next);

  void start(const std::shared_ptr<ActorInlet>& inlet);
  void take(ByteView frame, const ActorTransport::Sending& how) const;
  void set_priority(std::uint8_t channel, int priority);
  [[nodiscard]] bool is_ready_to_close();
  void close(const CloseReason& reason, bool in_a_hurry);

 private:
  mutable std::mutex mutex_;  // taken before a link's, but for that of its turn
  std::shared_ptr<Link> link_;
  std::weak_ptr<ActorInlet> inlet_;  // a link keeps it, for as long as it has something to report
  std::vector<std::pair<std::uint8_t, int>> priorities_;
  bool leaving_ = false;  // a close has begun, so it follows no redirect
  bool closed_ = false;
};

std::unique_ptr<Transport> make_transport(std::shared_ptr<Seat> seat, std::string address,
                                          std::shared_ptr<const Claims> claims = {});

}  // namespace tickferry::detail::quic
