#include <utility>

#include "net/host.hpp"
#include "net/raknet/server.hpp"
#include "tickferry/raknet.hpp"

namespace tickferry {

struct RakNetHost::State : detail::OnOwnThread<detail::raknet::Server> {
  using OnOwnThread::OnOwnThread;
};

RakNetHost RakNetHost::listen(std::string_view address, std::uint16_t port, const RakNetOptions& options) {
  return RakNetHost{
      std::make_unique<State>(detail::Ipv4Address::parse(address, port), detail::raknet::Settings{options},
                              std::make_shared<detail::AcceptQueue>(options.accept_queue, options.admit))};
}

RakNetHost::RakNetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

RakNetHost::RakNetHost(RakNetHost&& other) noexcept = default;
RakNetHost& RakNetHost::operator=(RakNetHost&& other) noexcept = default;
RakNetHost::~RakNetHost() = default;

std::uint16_t RakNetHost::port() const noexcept { return state_->port(); }
std::unique_ptr<Transport> RakNetHost::accept() { return state_->accept(); }
void RakNetHost::set_ping_reply(std::string_view text) { state_->set_ping_reply(text); }

}  // namespace tickferry
