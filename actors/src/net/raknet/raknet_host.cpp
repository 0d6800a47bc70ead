#include <stdexcept>
#include <thread>
#include <utility>

#include "net/raknet/server.hpp"
#include "platform/platform.hpp"
#include "tickferry/raknet.hpp"

namespace tickferry {
namespace {

using namespace detail::raknet;
using detail::check_option;

void check(const RakNetOptions& options) {
  constexpr std::int64_t most_bytes = std::int64_t{128} << 20U;  // RakNet counts bits in an int
  constexpr std::int64_t hour_in_ms = 3'600'000;
  check_option("RakNetOptions::max_connections", options.max_connections, 1, UINT16_MAX);
  check_option("RakNetOptions::max_frame", options.max_frame, 1, most_bytes);
  check_option("RakNetOptions::window_bytes", options.window_bytes, 1, most_bytes);
  check_option("RakNetOptions::timeout", options.timeout.count(), 1, hour_in_ms);
  check_option("RakNetOptions::drain_timeout", options.drain_timeout.count(), 0, hour_in_ms);
}

}  // namespace

struct RakNetHost::State {
  State(std::string_view address, std::uint16_t port, const RakNetOptions& options)
      : server{std::string{address}, port, options} {}
  ~State() {
    server.stop();
    thread.join();
  }

  Server server;
  std::thread thread{[this] {
    detail::platform::name_this_thread("tf-raknet");
    server.run();
  }};
};

RakNetHost RakNetHost::listen(std::string_view address, std::uint16_t port, const RakNetOptions& options) {
  check(options);
  return RakNetHost{std::make_unique<State>(address, port, options)};
}

RakNetHost::RakNetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

RakNetHost::RakNetHost(RakNetHost&& other) noexcept = default;
RakNetHost& RakNetHost::operator=(RakNetHost&& other) noexcept = default;
RakNetHost::~RakNetHost() = default;

std::uint16_t RakNetHost::port() const noexcept { return state_->server.port(); }

std::unique_ptr<Transport> RakNetHost::accept() {
  std::shared_ptr<Channel> channel = state_->server.accept();
  if (!channel) return nullptr;
  return std::make_unique<detail::ChannelTransport<Message>>(std::move(channel),
                                                             TransportTraits{.for_bedrock = true});
}

void RakNetHost::set_ping_reply(std::string_view text) {
  constexpr std::size_t most = 397;  // RakNet takes less than 400 bytes, of which two are the length
  if (text.size() > most) {
    throw std::invalid_argument{
        fmt::format("a ping reply holds at most {} bytes, not {}", most, text.size())};
  }
  std::string reply{static_cast<char>(text.size() >> 8U), static_cast<char>(text.size() & 0xffU)};
  reply += text;
  state_->server.set_ping_reply(std::move(reply));
}

}  // namespace tickferry
