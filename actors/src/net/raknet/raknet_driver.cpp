// The scheme raknet://.
#include <vector>

#include "net/driver.hpp"
#include "net/host.hpp"
#include "net/raknet/server.hpp"

namespace tickferry::detail::raknet {
namespace {

/// A thread for each listener.
class RakNetDriver final : public TransportDriver {
 public:
  Bound listen(const ListenRequest& request) override {
    Settings settings{{}, "the listener's "};
    settings.accept_queue = AcceptQueue::usual_limit;
    settings.max_frame = frame_limit_for(request.limits.max_batch, settings.max_frame, most_frame_bytes);
    settings.timeout =
        std::chrono::ceil<std::chrono::milliseconds>(request.options.timeout.value_or(usual_timeout));
    const Ipv4Address address = first_ipv4(request.url.address, request.hosts);
    Server& server =
        *servers_.emplace_back(std::make_unique<OnOwnThread<Server>>(address, settings, request.queue));
    return {server.port(), [&server](std::string_view text) { server.set_ping_reply(text); }};
  }

  std::unique_ptr<Transport> connect(const ConnectRequest& /*request*/) override {
    throw std::invalid_argument{"raknet:// can only listen, since tickferry has no RakNet client"};
  }

  void stop() override {
    for (const auto& server : servers_) server->stop();
  }

 private:
  std::vector<std::unique_ptr<OnOwnThread<Server>>> servers_;
};

std::unique_ptr<TransportDriver> make_driver(const TransportDriver::Logger& /*log*/) {
  return std::make_unique<RakNetDriver>();
}

}  // namespace
}  // namespace tickferry::detail::raknet

TICKFERRY_COMPONENT(raknet, tickferry::detail::raknet::make_driver);
