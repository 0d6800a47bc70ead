#include <stdexcept>
#include <thread>
#include <utility>

#include "../platform.hpp"
#include "io_loop.hpp"
#include "tickferry/enet.hpp"

namespace tickferry {
namespace {

using namespace detail::enet;

class EnetTransport final : public Transport {
 public:
  EnetTransport(std::shared_ptr<Link> link, std::shared_ptr<Exchange> exchange)
      : link_{std::move(link)}, exchange_{std::move(exchange)} {}
  ~EnetTransport() override {
    close();
    link_->forget_inlet();
  }

  [[nodiscard]] TransportTraits traits() const override {
    return {.worker_may_send = true, .worker_may_destroy = true};
  }
  void start(const std::shared_ptr<Inlet>& inlet) override { link_->start(inlet); }

  bool send(ByteView frame, Reliability reliability) override {
    if (!link_->send(frame, reliability)) return false;
    exchange_->serve(link_);
    return true;
  }

  void close() override {
    if (std::exchange(closed_, true)) return;
    link_->close();
    exchange_->serve(link_);
  }

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<Exchange> exchange_;
  bool closed_ = false;
};

ENetAddress reachable(ENetAddress address) {
  return address.host == ENET_HOST_ANY ? parse_address("127.0.0.1", address.port) : address;
}

}  // namespace

struct EnetHost::State {
  State(SocketPtr host, const EnetOptions& given)
      : options{given},
        port{host->address.port},
        exchange{std::make_shared<Exchange>(host->socket, reachable(host->address), given.accept_queue)},
        loop{std::move(host), *exchange, given} {}
  ~State() {
    exchange->stop();
    thread.join();
  }

  EnetOptions options;
  std::uint16_t port;
  std::shared_ptr<Exchange> exchange;
  IoLoop loop;
  std::thread thread{[this] {
    detail::platform::name_this_thread("tf-enet");
    loop.run();
  }};
};

EnetHost EnetHost::listen(std::string_view address, std::uint16_t port, const EnetOptions& options) {
  return EnetHost{std::make_unique<State>(open_socket(parse_address(address, port), options), options)};
}

EnetHost EnetHost::client(std::string_view local_address, const EnetOptions& options) {
  SocketPtr host = open_socket(parse_address(local_address, 0), options);
  host->duplicatePeers = 0;  // peers allowed from each address, so nobody can connect to it
  return EnetHost{std::make_unique<State>(std::move(host), options)};
}

EnetHost::EnetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

EnetHost::EnetHost(EnetHost&& other) noexcept = default;
EnetHost& EnetHost::operator=(EnetHost&& other) noexcept = default;
EnetHost::~EnetHost() = default;

std::uint16_t EnetHost::port() const noexcept { return state_->port; }

std::unique_ptr<Transport> EnetHost::accept() {
  std::shared_ptr<Link> link = state_->exchange->accept();
  return link ? std::make_unique<EnetTransport>(std::move(link), state_->exchange) : nullptr;
}

std::unique_ptr<Transport> EnetHost::connect(std::string_view address, std::uint16_t port) {
  if (port == 0) throw std::invalid_argument{"cannot connect to port 0"};
  const auto link = std::make_shared<Link>(state_->options, parse_address(address, port));
  auto transport = std::make_unique<EnetTransport>(link, state_->exchange);
  state_->exchange->connect(link);
  return transport;
}

}  // namespace tickferry
