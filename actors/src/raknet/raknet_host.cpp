#include <stdexcept>
#include <utility>

#include "server.hpp"
#include "tickferry/raknet.hpp"

namespace tickferry {
namespace {

using namespace detail::raknet;

class RakNetTransport final : public Transport {
 public:
  explicit RakNetTransport(std::shared_ptr<Link> link) : link_{std::move(link)} {}
  ~RakNetTransport() override {
    link_->close();
    link_->forget_inlet();
  }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  void start(const std::shared_ptr<Inlet>& inlet) override { link_->start(inlet); }
  bool send(ByteView frame, Reliability reliability) override { return link_->send(frame, reliability); }
  void close() override { link_->close(); }

 private:
  std::shared_ptr<Link> link_;
};

void check(const RakNetOptions& options) {
  const auto within = [](const char* name, auto value, std::int64_t least, std::int64_t most) {
    if (static_cast<std::int64_t>(value) >= least && static_cast<std::int64_t>(value) <= most) return;
    throw std::invalid_argument{std::string{"RakNetOptions::"} + name + " must be " + std::to_string(least) +
                                " to " + std::to_string(most)};
  };
  constexpr std::int64_t most_bytes = std::int64_t{128} << 20U;  // RakNet counts bits in an int
  constexpr std::int64_t hour_in_ms = 3'600'000;
  within("max_connections", options.max_connections, 1, UINT16_MAX);
  within("max_frame", options.max_frame, 1, most_bytes);
  within("window_bytes", options.window_bytes, 1, most_bytes);
  within("timeout", options.timeout.count(), 1, hour_in_ms);
  within("drain_timeout", options.drain_timeout.count(), 0, hour_in_ms);
}

// RakNet's peers share tables whose reference counts have no lock.
std::mutex peers_mutex;

struct DestroyServer {
  void operator()(Server* server) const noexcept {
    server->stop();
    const std::lock_guard lock{peers_mutex};
    delete server;
  }
};

}  // namespace

struct RakNetHost::State {
  std::unique_ptr<Server, DestroyServer> server;
  std::uint16_t port = 0;
};

RakNetHost RakNetHost::listen(std::string_view address, std::uint16_t port, const RakNetOptions& options) {
  check(options);
  auto state = std::make_unique<State>();
  const std::lock_guard lock{peers_mutex};
  auto server = std::make_unique<Server>(options);
  server->start(std::string{address}, port);
  state->port = server->GetMyBoundAddress().GetPort();
  state->server.reset(server.release());
  return RakNetHost{std::move(state)};
}

RakNetHost::RakNetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

RakNetHost::RakNetHost(RakNetHost&& other) noexcept = default;
RakNetHost& RakNetHost::operator=(RakNetHost&& other) noexcept = default;
RakNetHost::~RakNetHost() = default;

std::uint16_t RakNetHost::port() const noexcept { return state_->port; }

std::unique_ptr<Transport> RakNetHost::accept() {
  std::shared_ptr<Link> link = state_->server->accept();
  return link ? std::make_unique<RakNetTransport>(std::move(link)) : nullptr;
}

void RakNetHost::set_ping_reply(std::string_view text) {
  constexpr std::size_t most = 397;  // RakNet takes less than 400 bytes, of which two are the length
  if (text.size() > most) {
    throw std::invalid_argument{"a ping reply holds at most " + std::to_string(most) + " bytes, not " +
                                std::to_string(text.size())};
  }
  std::string reply{static_cast<char>(text.size() >> 8U), static_cast<char>(text.size() & 0xffU)};
  reply += text;
  state_->server->SetOfflinePingResponse(reply.data(), static_cast<unsigned>(reply.size()));
}

}  // namespace tickferry
