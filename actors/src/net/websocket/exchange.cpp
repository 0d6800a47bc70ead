#include "net/websocket/exchange.hpp"

#include <algorithm>
#include <utility>

namespace tickferry::detail::websocket {
namespace {

class WebSocketTransport final : public Transport {
 public:
  WebSocketTransport(std::shared_ptr<Exchange> exchange, std::string address, bool encrypted,
                     std::shared_ptr<const Claims> claims)
      : exchange_{std::move(exchange)},
        address_{std::move(address)},
        encrypted_{encrypted},
        claims_{std::move(claims)} {}
  ~WebSocketTransport() override { exchange_->part({{Cause::shutdown}, true}); }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true, .can_pause = true, .encrypted = encrypted_};
  }
  [[nodiscard]] std::string describe_address() const override { return address_; }
  [[nodiscard]] std::shared_ptr<const Claims> proven_claims() const override { return claims_; }
  void start(const std::shared_ptr<Inlet>& inlet) override { exchange_->start(inlet); }
  bool send(ByteView frame, Reliability /*all are reliable*/) override { return exchange_->send(frame); }
  void flush() override { exchange_->flush(); }
  void resume() override { exchange_->resume(); }
  void set_close_reason(const CloseReason& reason) override { reason_ = reason; }
  void close() override { exchange_->part({reason_, false}); }
  void abandon(Cause cause) override {
    exchange_->part({cause == reason_.cause ? reason_ : CloseReason{cause}, true});
  }

 private:
  std::shared_ptr<Exchange> exchange_;
  std::string address_;
  bool encrypted_;
  std::shared_ptr<const Claims> claims_;
  CloseReason reason_;
};

void report_end(Inlet& inlet, const CloseReason& reason) {
  inlet.ended(reason);
  inlet.set_backlog(0);  // after the ending, so that lost frames do not pass for delivered ones
}

}  // namespace

void Exchange::start(const std::shared_ptr<Inlet>& inlet) {
  std::unique_lock lock{mutex_};
  if (ending_) {
    const CloseReason reason = *ending_;
    lock.unlock();
    return report_end(*inlet, reason);
  }
  orders_.inlet = inlet;
  wake();
}

bool Exchange::send(ByteView frame) {
  const std::lock_guard lock{mutex_};
  if (ending_ || orders_.parting) return true;  // the connection has been told, and closes
  if (backlog() >= window_bytes) {
    refused_ = true;
    wake();
    return false;
  }
  orders_.messages.insert(orders_.messages.end(), frame.begin(), frame.end());
  orders_.sizes.push_back(frame.size());
  ++sent_;
  report_backlog();
  return true;
}

void Exchange::flush() {
  const std::lock_guard lock{mutex_};
  if (!orders_.sizes.empty()) wake();
}

void Exchange::resume() {
  const std::lock_guard lock{mutex_};
  orders_.resumed = true;
  wake();
}

void Exchange::part(Parting parting) {
  const std::lock_guard lock{mutex_};
  if (orders_.parting) return;
  orders_.parting = std::move(parting);
  report_backlog();
  wake();
}

void Exchange::attach(std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  wake_ = std::move(wake);
  this->wake();
}

Exchange::Orders Exchange::take_orders() {
  const std::lock_guard lock{mutex_};
  woken_ = false;
  unwritten_ = backlog();
  return std::exchange(orders_, {.inlet = orders_.inlet, .parting = orders_.parting});
}

void Exchange::set_unwritten(std::size_t bytes) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Inlet> inlet = orders_.inlet;
  if (std::exchange(unwritten_, bytes) == bytes || !inlet) return;
  report_backlog();
  if (backlog() > window_bytes / 2 || !std::exchange(refused_, false)) return;
  lock.unlock();
  inlet->writable();
}

void Exchange::confirm(std::uint64_t messages) {
  const std::lock_guard lock{mutex_};
  confirmed_ = messages;
  if (orders_.parting) report_backlog();
}

void Exchange::end(const CloseReason& reason) {
  std::unique_lock lock{mutex_};
  if (ending_) return;
  ending_ = reason;
  wake_ = nullptr;
  const Orders dropped = std::exchange(orders_, {});
  lock.unlock();
  if (dropped.inlet) report_end(*dropped.inlet, reason);
}

// Each message has a header of at least two bytes, so empty ones count too.
std::size_t Exchange::backlog() const noexcept {
  return unwritten_ + orders_.messages.size() + (2 * orders_.sizes.size());
}

// What the system has taken is lost if the socket closes first, so a shutdown must wait until the peer has
// shown that it has read it. The system does not say how much that is.
void Exchange::report_backlog() const {
  const std::optional<Parting>& parting = orders_.parting;
  const bool awaited =
      parting && !parting->hurried && parting->reason.cause != Cause::remote_close && confirmed_ < sent_;
  if (orders_.inlet) orders_.inlet->set_backlog(std::max<std::size_t>(backlog(), awaited ? 1 : 0));
}

void Exchange::wake() {
  if (wake_ && !std::exchange(woken_, true)) wake_();
}

std::unique_ptr<Transport> make_transport(std::shared_ptr<Exchange> exchange, std::string address,
                                          bool encrypted, std::shared_ptr<const Claims> claims) {
  return std::make_unique<WebSocketTransport>(std::move(exchange), std::move(address), encrypted,
                                              std::move(claims));
}

}  // namespace tickferry::detail::websocket
