#include <tuple>
#include <utility>

#include "net/enet/io_loop.hpp"
#include "net/host.hpp"
#include "tickferry/detail/process_exit.hpp"
#include "tickferry/enet.hpp"

namespace tickferry {

struct EnetHost::State : detail::OnOwnThread<detail::enet::IoLoop> {
  using OnOwnThread::OnOwnThread;
};

EnetHost EnetHost::listen(std::string_view address, std::uint16_t port, const EnetOptions& options) {
  return EnetHost{
      std::make_unique<State>(detail::Ipv4Address::parse(address, port), detail::enet::Settings{options},
                              std::make_shared<detail::AcceptQueue>(options.accept_queue, options.admit))};
}

EnetHost EnetHost::client(std::string_view local_address, const EnetOptions& options) {
  return EnetHost{std::make_unique<State>(detail::Ipv4Address::parse(local_address, 0),
                                          detail::enet::Settings{options}, nullptr)};
}

EnetHost::EnetHost(std::unique_ptr<State> state) noexcept : state_{std::move(state)} {}

EnetHost::EnetHost(EnetHost&& other) noexcept = default;
EnetHost& EnetHost::operator=(EnetHost&& other) noexcept = default;

EnetHost::~EnetHost() {
  if (detail::other_threads_are_gone()) std::ignore = state_.release();
}

std::uint16_t EnetHost::port() const noexcept { return state_->port(); }
std::unique_ptr<Transport> EnetHost::accept() { return state_->accept(); }

std::unique_ptr<Transport> EnetHost::connect(std::string_view address, std::uint16_t port) {
  return state_->connect(address, port);
}

}  // namespace tickferry
