// A host's own transport, the pair in memory, and ENet.
#include "endpoints.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::c {
namespace {

static_assert(static_cast<int>(FeedResult::closed) == TICKFERRY_FEED_CLOSED &&
              static_cast<int>(Reliability::unreliable) == TICKFERRY_UNRELIABLE);

struct HeldEnet {
  HeldEnet(Context given, EnetHost made) : context{std::move(given)}, host{std::move(made)} {}
  Context context;  // freed after the I/O thread has been joined
  EnetHost host;
  const std::shared_ptr<EnetUsers> users = std::make_shared<EnetUsers>();
};

constinit HandleTable<tickferry_inlet, std::shared_ptr<Inlet>> inlets;
constinit HandleTable<tickferry_enet, HeldEnet> enet_hosts;

class CallbackTransport final : public Transport {
 public:
  CallbackTransport(const tickferry_transport_callbacks& callbacks, Context context)
      : callbacks_{callbacks}, context_{std::move(context)}, address_{text_or_empty(callbacks.address)} {}

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = callbacks_.worker_may_send != 0,
            .worker_may_destroy = callbacks_.worker_may_free != 0,
            .polled = callbacks_.receive != nullptr,
            .can_pause = callbacks_.resume != nullptr};
  }
  [[nodiscard]] std::string describe_address() const override { return address_; }
  void start(const std::shared_ptr<Inlet>& inlet) override {
    if (callbacks_.start != nullptr) call(callbacks_.start, inlets.make(inlet));
  }
  bool send(ByteView frame, Reliability reliability) override { return send_on(0, frame, reliability); }
  bool send_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    const auto number = static_cast<std::int32_t>(reliability);
    return callbacks_.send_on != nullptr
               ? call(callbacks_.send_on, channel, frame.data(), frame.size(), number)
               : call(callbacks_.send, frame.data(), frame.size(), number);
  }
  std::optional<ByteView> receive() override {
    const std::uint8_t* frame = nullptr;
    std::size_t size = 0;
    return call(callbacks_.receive, &frame, &size) ? std::optional{bytes_at(frame, size)} : std::nullopt;
  }
  void flush() override { call(callbacks_.flush); }
  void barrier() override { call(callbacks_.barrier); }
  void resume() override { call(callbacks_.resume); }
  void close() override { call(callbacks_.close); }

 private:
  template <class Callback, class... Arguments>
  bool call(Callback callback, Arguments... arguments) const {
    return callback != nullptr && checked(callback(context_.get(), arguments...)) != 0;
  }

  const tickferry_transport_callbacks callbacks_;
  const Context context_;
  const std::string address_;
};

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_transport_create(const tickferry_transport_callbacks* callbacks,
                                            tickferry_transport** transport) {
  if (transport != nullptr) *transport = nullptr;
  return guarded([&] {
    const tickferry_transport_callbacks given = known_fields(required(callbacks, "callbacks"));
    Context context{given.context, given.free_context};
    refuse_unknown_fields(callbacks, sizeof given);
    if (given.send_on == nullptr) required(given.send, "the send callback");
    tickferry_transport*& made = cleared(transport, "transport");
    made = transports.make(HeldTransport{std::make_unique<CallbackTransport>(given, std::move(context))});
  });
}

tickferry_result tickferry_transport_create_pair(tickferry_transport** first, tickferry_transport** second) {
  return guarded([&] {
    tickferry_transport*& one = cleared(first, "first");
    tickferry_transport*& other = cleared(second, "second");
    auto pair = make_memory_pair();
    one = transports.make(HeldTransport{std::move(pair.first)});
    try {
      other = transports.make(HeldTransport{std::move(pair.second)});
    } catch (...) {
      transports.destroy(std::exchange(one, nullptr));
      throw;
    }
  });
}

tickferry_result tickferry_transport_destroy(tickferry_transport* transport) {
  return guarded([&] { transports.destroy(transport); });
}

tickferry_result tickferry_inlet_feed(tickferry_inlet* inlet, const void* frame, size_t size) {
  return guarded([&] { return inlets.at(inlet)->feed(bytes_at(frame, size)); });
}

tickferry_result tickferry_inlet_close(tickferry_inlet* inlet, const char* error) {
  return guarded([&] {
    Inlet& found = *inlets.at(inlet);
    error != nullptr ? found.failed(error) : found.closed();
  });
}

tickferry_result tickferry_inlet_writable(tickferry_inlet* inlet) {
  return guarded([&] { inlets.at(inlet)->writable(); });
}

tickferry_result tickferry_inlet_set_backlog(tickferry_inlet* inlet, size_t bytes) {
  return guarded([&] { inlets.at(inlet)->set_backlog(bytes); });
}

tickferry_result tickferry_inlet_set_quality(tickferry_inlet* inlet, int64_t rtt, double loss) {
  return guarded(
      [&] { inlets.at(inlet)->set_quality(std::chrono::duration<double>{Duration{rtt}}.count(), loss); });
}

tickferry_result tickferry_inlet_release(tickferry_inlet* inlet) {
  return guarded([&] { inlets.destroy(inlet); });
}

tickferry_result tickferry_enet_create(const char* address, uint16_t port,
                                       const tickferry_enet_options* options, tickferry_enet** host) {
  if (host != nullptr) *host = nullptr;
  return guarded([&] {
    const tickferry_enet_options given = known_fields(options);
    Context context{given.context, given.free_context};
    refuse_unknown_fields(options, sizeof given);
    tickferry_enet*& made = cleared(host, "host");
    const std::string_view local = required(address, "address");
    if (given.client_only != 0 && port != 0)
      throw std::invalid_argument{"with client_only, the port must be 0"};
    EnetOptions chosen;
    set_if_given(chosen.max_connections, given.max_connections);
    set_if_given(chosen.max_frame, given.max_frame);
    if (given.timeout != 0)
      chosen.timeout = std::chrono::duration_cast<std::chrono::milliseconds>(Duration{given.timeout});
    set_if_given(chosen.channels, given.channels);
    if (given.admit != nullptr) {
      chosen.admit = [admit = given.admit, borrowed = context.get()](std::string_view peer) {
        return checked(admit(borrowed, std::string{peer}.c_str())) != 0;
      };
    }
    made =
        enet_hosts.make(std::move(context), given.client_only != 0 ? EnetHost::client(local, chosen)
                                                                   : EnetHost::listen(local, port, chosen));
  });
}

tickferry_result tickferry_enet_flush(tickferry_enet* host) {
  return guarded([&] { return enet_hosts.at(host).users->flush(); });
}

tickferry_result tickferry_enet_destroy(tickferry_enet* host) {
  return guarded([&] {
    enet_hosts.at(host).users->finish();
    enet_hosts.destroy(host);
  });
}

tickferry_result tickferry_enet_port(tickferry_enet* host) {
  return guarded([&] { return enet_hosts.at(host).host.port(); });
}

tickferry_result tickferry_enet_accept(tickferry_enet* host, tickferry_transport** transport) {
  return guarded([&] {
    tickferry_transport*& made = cleared(transport, "transport");
    HeldEnet& held = enet_hosts.at(host);
    if (auto accepted = held.host.accept())
      made = transports.make(HeldTransport{std::move(accepted), held.users});
    return made != nullptr;
  });
}

tickferry_result tickferry_enet_connect(tickferry_enet* host, const char* address, uint16_t port,
                                        tickferry_transport** transport) {
  return guarded(transport, "transport", [&] {
    HeldEnet& held = enet_hosts.at(host);
    return transports.make(HeldTransport{held.host.connect(required(address, "address"), port), held.users});
  });
}
