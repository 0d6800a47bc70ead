#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>

#include "net/enet/io_loop.hpp"
#include "platform/platform.hpp"
#include "tickferry/detail/process_exit.hpp"
#include "tickferry/enet.hpp"

namespace tickferry {
namespace {

using namespace detail::enet;
using EnetTransport = detail::ChannelTransport<PacketPtr>;

ENetAddress reachable(ENetAddress address) {
  return address.host == ENET_HOST_ANY ? parse_address("127.0.0.1", address.port) : address;
}

}  // namespace

struct EnetHost::State {
  State(SocketPtr host, const EnetOptions& given)
      : options{given},
        port{host->address.port},
        exchange{std::make_shared<Exchange>(host->socket, reachable(host->address), given)},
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
  return EnetHost{
      std::make_unique<State>(open_socket(parse_address(address, port), options, Callers::heard), options)};
}

EnetHost EnetHost::client(std::string_view local_address, const EnetOptions& options) {
  SocketPtr host = open_socket(parse_address(local_address, 0), options, Callers::ignored);
  return EnetHost{std::make_unique<State>(std::move(host), options)};
}

EnetHost::EnetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

EnetHost::EnetHost(EnetHost&& other) noexcept = default;
EnetHost& EnetHost::operator=(EnetHost&& other) noexcept = default;

EnetHost::~EnetHost() {
  if (detail::other_threads_are_gone()) std::ignore = state_.release();
}

std::uint16_t EnetHost::port() const noexcept { return state_->port; }

std::unique_ptr<Transport> EnetHost::accept() {
  std::shared_ptr<Channel> channel = state_->exchange->accept();
  if (!channel) return nullptr;
  const TransportTraits traits{.nearly_full = channel->came_to_a_crowd};
  return std::make_unique<EnetTransport>(std::move(channel), traits);
}

std::unique_ptr<Transport> EnetHost::connect(std::string_view address, std::uint16_t port) {
  if (port == 0) throw std::invalid_argument{"cannot connect to port 0"};
  const auto channel =
      std::make_shared<Channel>(state_->options, parse_address(address, port), *state_->exchange);
  auto transport = std::make_unique<EnetTransport>(channel);
  state_->exchange->connect(channel);
  return transport;
}

}  // namespace tickferry
