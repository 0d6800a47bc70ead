#include <utility>

#include "net/webrtc/link.hpp"

namespace tickferry::detail::webrtc {
namespace {

class WebRtcTransport final : public Transport {
 public:
  WebRtcTransport(std::shared_ptr<Link> link, std::string address)
      : link_{std::move(link)}, address_{std::move(address)} {}
  WebRtcTransport(const WebRtcTransport&) = delete;
  WebRtcTransport& operator=(const WebRtcTransport&) = delete;
  ~WebRtcTransport() override {
    try {
      if (!closed_) link_->close(reason_, true);
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, so its peer times out
    }
  }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true,
            .worker_may_destroy = true,
            .can_pause = true,
            .encrypted = true,
            .skips_handshake = true,
            .datagram_batch = 1090,  // with our head, and room for an acknowledgement
            .max_message = link_->max_message};
  }
  [[nodiscard]] std::string describe_address() const override { return address_; }
  [[nodiscard]] std::shared_ptr<const Claims> proven_claims() const override {
    return link_->credentials.claims;
  }
  [[nodiscard]] std::shared_ptr<const OfferIdentity> offer_identity() const override {
    return link_->credentials.identity;
  }
  void start(const std::shared_ptr<Inlet>& inlet) override {
    link_->start(std::static_pointer_cast<ActorInlet>(inlet));
  }

  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }
  // Before the first barrier, no frame may pass another.
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    return link_->send(channel, frame, activated_ ? reliability : Reliability::reliable_ordered);
  }
  void barrier() override { activated_ = true; }
  void flush() override { link_->flush(); }
  void resume() override { link_->wake(); }

  void set_close_reason(const CloseReason& reason) override { reason_ = reason; }
  void close() override {
    closed_ = true;
    link_->close(reason_, false);
  }
  void abandon(Cause cause) override {
    if (reason_.cause != cause) reason_ = {cause};
    link_->close(reason_, true);
  }

 private:
  const std::shared_ptr<Link> link_;
  const std::string address_;
  CloseReason reason_{Cause::shutdown};
  bool activated_ = false;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_transport(std::shared_ptr<Link> link, std::string address) {
  return std::make_unique<WebRtcTransport>(std::move(link), std::move(address));
}

}  // namespace tickferry::detail::webrtc
