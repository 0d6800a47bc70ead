// The scheme enet://.
#include <vector>

#include "net/driver.hpp"
#include "net/enet/io_loop.hpp"
#include "net/host.hpp"

namespace tickferry::detail::enet {
namespace {

/// A thread for each listener, and one for all outgoing connections.
class EnetDriver final : public TransportDriver {
 public:
  Bound listen(const ListenRequest& request) override {
    const Settings settings = settings_for("the listener's ", request.options, request.limits);
    const Ipv4Address address = first_ipv4(request.url.address, request.hosts);
    return {
        loops_.emplace_back(std::make_unique<OnOwnThread<IoLoop>>(address, settings, request.queue))->port()};
  }

  std::unique_ptr<Transport> connect(const ConnectRequest& request) override {
    const Settings settings = settings_for("the client's ", request.options, request.limits);
    if (client_ == nullptr)
      client_ =
          loops_.emplace_back(std::make_unique<OnOwnThread<IoLoop>>(Ipv4Address{}, settings, nullptr)).get();
    const Address& server = request.url.address;
    const auto channel = client_->make_channel(settings, server.text());
    auto transport = std::make_unique<ChannelTransport<PacketPtr>>(channel);
    request.resolver.resolve(server.host, request.options.timeout.value_or(usual_timeout),
                             [loop = client_, channel, server](const Resolved& resolved) {
                               if (!resolved.failure.empty()) return channel->end(resolved.failure);
                               try {
                                 loop->connect(channel, first_ipv4(server, resolved.hosts));
                               } catch (const std::exception& error) {
                                 channel->end(error.what());
                               }
                             });
    return transport;
  }

  void stop() override {
    for (const auto& loop : loops_) loop->stop();
  }

 private:
  static Settings settings_for(const char* owner, const auto& options, const Limits& limits) {
    Settings settings{{}, owner, options.format == Format::raw};
    settings.channels = limits.channels;
    settings.max_frame = frame_limit_for(limits.max_batch, settings.max_frame, most_frame_bytes);
    settings.timeout = std::chrono::ceil<std::chrono::milliseconds>(options.timeout.value_or(usual_timeout));
    return settings;
  }

  std::vector<std::unique_ptr<OnOwnThread<IoLoop>>> loops_;
  IoLoop* client_ = nullptr;
};

std::unique_ptr<TransportDriver> make_driver(const TransportDriver::Logger& /*log*/) {
  return std::make_unique<EnetDriver>();
}

}  // namespace
}  // namespace tickferry::detail::enet

TICKFERRY_COMPONENT(enet, tickferry::detail::enet::make_driver);
