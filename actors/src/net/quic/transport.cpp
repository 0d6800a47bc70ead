#include "net/quic/transport.hpp"

#include <utility>

namespace tickferry::detail::quic {
namespace {

class QuicTransport final : public ActorTransport {
 public:
  QuicTransport(std::shared_ptr<Seat> seat, std::string address, std::shared_ptr<const Claims> claims)
      : seat_{std::move(seat)}, address_{std::move(address)}, claims_{std::move(claims)} {}
  QuicTransport(const QuicTransport&) = delete;
  QuicTransport& operator=(const QuicTransport&) = delete;
  ~QuicTransport() override {
    try {
      seat_->close(reason_, true);
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, so its peer times out
    }
  }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true,
            .worker_may_destroy = true,
            .can_pause = true,
            .encrypted = true,
            .skips_handshake = true};
  }
  [[nodiscard]] std::string describe_address() const override { return address_; }
  [[nodiscard]] std::shared_ptr<const Claims> proven_claims() const override { return claims_; }
  void start(const std::shared_ptr<Inlet>& inlet) override {
    started_ = true;
    seat_->start(std::static_pointer_cast<ActorInlet>(inlet));
  }

  void take(ByteView frame, const Sending& how) override { seat_->take(frame, how); }
  void work() override { seat_->link()->work(false); }
  void flush() override { seat_->link()->wake(); }
  void resume() override { seat_->link()->wake(); }
  void set_priority(std::uint8_t channel, int priority) override { seat_->set_priority(channel, priority); }
  void redirect(const std::string& url, const std::string& token) override {
    seat_->link()->redirect(url, token);
  }

  [[nodiscard]] bool is_ready_to_close() override { return seat_->is_ready_to_close(); }
  void set_close_reason(const CloseReason& reason) override { reason_ = reason; }
  void close() override { seat_->close(reason_, false); }
  void abandon(Cause cause) override {
    if (reason_.cause != cause) reason_ = {cause};
    if (!started_) seat_->link()->refuse({cause}, {refused_code, std::string{to_string(cause)}});
    seat_->close(reason_, true);
  }

 private:
  const std::shared_ptr<Seat> seat_;
  const std::string address_;
  const std::shared_ptr<const Claims> claims_;
  CloseReason reason_{Cause::shutdown};
  bool started_ = false;
};

}  // namespace

std::shared_ptr<Link> Seat::link() const {
  const std::lock_guard lock{mutex_};
  return link_;
}

void Seat::change_link(const std::shared_ptr<Link>& next) {
  const std::shared_ptr<ActorInlet> inlet = inlet_.lock();
  const std::lock_guard lock{mutex_};
  if (leaving_) return next->close({}, true);
  if (const auto old = std::exchange(link_, next)) {
    old->retire_for(*next);
    old->close({Cause::local_close, "redirected"}, false);
  }
  for (const auto& [channel, priority] : priorities_) next->set_priority(channel, priority);
  if (inlet) next->start(inlet);
}

void Seat::start(const std::shared_ptr<ActorInlet>& inlet) {
  const std::lock_guard lock{mutex_};
  inlet_ = inlet;
  link_->start(inlet);
}

void Seat::take(ByteView frame, const ActorTransport::Sending& how) const {
  const std::lock_guard lock{mutex_};
  link_->take(frame, how);
}

void Seat::set_priority(std::uint8_t channel, int priority) {
  const std::lock_guard lock{mutex_};
  std::erase_if(priorities_, [&](const auto& each) { return each.first == channel; });
  priorities_.emplace_back(channel, priority);
  link_->set_priority(channel, priority);
}

bool Seat::is_ready_to_close() {
  const std::lock_guard lock{mutex_};
  leaving_ = true;
  return link_->is_ready_to_close();
}

void Seat::close(const CloseReason& reason, bool in_a_hurry) {
  const std::lock_guard lock{mutex_};
  leaving_ = true;
  if (!std::exchange(closed_, true)) link_->close(reason, in_a_hurry);
}

std::unique_ptr<Transport> make_transport(std::shared_ptr<Seat> seat, std::string address,
                                          std::shared_ptr<const Claims> claims) {
  return std::make_unique<QuicTransport>(std::move(seat), std::move(address), std::move(claims));
}

}  // namespace tickferry::detail::quic
