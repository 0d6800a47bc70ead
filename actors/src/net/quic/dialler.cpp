#include "net/quic/dialler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace tickferry::detail::quic {

/// A client's link.
class Dialler::Call final : public Link {
 public:
  Call(std::shared_ptr<Dialler> dialler, Terms terms, Address server, std::string_view token)
      : Link{dialler->hub_, Side::client, terms.settings, dialler->calls_++},
        dialler_{std::move(dialler)},
        terms_{std::move(terms)},
        server_{std::move(server)} {
    send_token(token);
  }

  /// Any thread, once.
  void take_addresses(const Resolved& resolved) {
    if (!resolved.failure.empty()) return refuse({Cause::transport_error, resolved.failure}, {});
    hosts_ = resolved.hosts;
    resolved_.store(true, std::memory_order_release);
    wake();
  }

 private:
  /// An address that does not answer must leave time for the others.
  static constexpr Duration time_for_each = std::chrono::seconds{1};

  std::optional<Start> next_start(TimePoint now) override {
    if (now < next_attempt_ || !resolved_.load(std::memory_order_acquire)) return std::nullopt;
    if (attempts_ == 0) began_ = now;
    next_attempt_ =
        hosts_.size() > 1 ? now + (time_for_each * static_cast<int>(1 + (attempts_ / hosts_.size()))) : never;
    auto remote = platform::SocketAddress::parse(hosts_[attempts_++ % hosts_.size()], server_.port);
    Expectation expected = terms_.expected;
    expected.host = server_.host;
    // What stands for every address of this machine cannot be called everywhere, and no certificate names it.
    if (remote.is_any()) {
      remote = platform::SocketAddress::parse("127.0.0.1", server_.port);
      expected.host = "localhost";
    }
    ipv6_ = remote.is_ipv6();
    std::shared_ptr<UdpSocket> socket;
    try {
      // An address that is left must fall silent, so it is not one that others share.
      const bool moves = settings_.simulation.new_address_every > Duration::zero();
      socket = moves ? dialler_->new_socket(ipv6_) : dialler_->socket_for(ipv6_);
    } catch (const std::system_error& error) {
      if (hosts_.size() > 1) return std::nullopt;
      throw std::runtime_error{
          fmt::format("cannot connect to {}: {}", server_.text(), error.code().message())};
    }
    return Start{{dialler_->credentials_.new_session(expected),
                  {platform::SocketAddress::any(ipv6_), remote},
                  settings_.timeout},
                 std::move(socket)};
  }

  TimePoint follow(const News& news, TimePoint now) override {
    if (news.redirect) dialler_->follow_redirect(terms_, *news.redirect);
    if (news.ended || attempts_ == 0) return never;
    // A server ignores a new address until it has finished the handshake.
    if (news.established) return news.confirmed ? change_address(now) : never;
    const Duration patience = news.heard ? settings_.timeout : terms_.time_to_answer;
    if (now < began_ + patience) return std::min(began_ + patience, news.heard ? never : next_attempt_);
    throw std::runtime_error{fmt::format("cannot connect to {}: {} within {} ms", server_.text(),
                                         news.heard ? "no handshake" : "no answer",
                                         patience / std::chrono::milliseconds{1})};
  }

  /// As a NAT does it, so QUIC is not told.
  TimePoint change_address(TimePoint now) {
    const Duration every = settings_.simulation.new_address_every;
    if (every <= Duration::zero()) return never;
    if (now < began_ + every) return began_ + every;
    use_socket(dialler_->new_socket(ipv6_));
    began_ = now;
    return now + every;
  }

  const std::shared_ptr<Dialler> dialler_;
  const Terms terms_;
  const Address server_;
  std::vector<std::string> hosts_;
  std::atomic<bool> resolved_{false};
  // Of its turns.
  std::size_t attempts_ = 0;
  TimePoint next_attempt_{};
  TimePoint began_{};  // the first attempt, and later the use of this address
  bool ipv6_ = false;
};

Dialler::Dialler(const Limits& limits) : hub_{std::make_shared<Hub>(limits.total_receive_bytes)} {
  hub_->start({});
}

std::shared_ptr<Dialler::Call> Dialler::new_call(Terms terms, const Address& server, std::string_view token) {
  const std::shared_ptr<Seat> seat = terms.seat.lock();
  if (!seat) return nullptr;
  auto call = std::make_shared<Call>(shared_from_this(), std::move(terms), server, token);
  hub_->add(call);
  seat->change_link(call);
  return call;
}

std::unique_ptr<Transport> Dialler::connect(const ConnectRequest& request) {
  const ConnectOptions& options = request.options;
  const Format format = options.format.value_or(Format::native);
  const Duration time_to_answer = options.timeout.value_or(usual_timeout);
  const auto seat = std::make_shared<Seat>();
  const auto call =
      new_call({{.format = format, .key = options.server_key, .ca_file = options.ca_file},
                {format, request.limits, options.timeout, options.simulate.value_or(LinkSimulation{})},
                time_to_answer,
                seat},
               request.url.address, options.token);
  request.resolver.resolve(request.url.address.host, time_to_answer,
                           [call](const Resolved& resolved) { call->take_addresses(resolved); });
  return make_transport(seat, request.url.address.text());
}

// The new server must have the same key, or a certificate from the same authorities.
void Dialler::follow_redirect(const Terms& terms, const Receiver::Redirect& redirect) {
  const Url url = Url::parse(redirect.url);
  if (url.scheme->name != "quic")
    throw std::runtime_error{"the server has redirected to a URL that is not quic://"};
  const std::lock_guard lock{mutex_};
  if (const auto call = resolver_ ? new_call(terms, url.address, redirect.token) : nullptr) {
    resolver_->resolve(url.address.host, terms.time_to_answer,
                       [call](const Resolved& resolved) { call->take_addresses(resolved); });
  }
}

std::shared_ptr<UdpSocket> Dialler::socket_for(bool ipv6) {
  std::shared_ptr<UdpSocket>& socket = sockets_[ipv6 ? 1 : 0];
  if (!socket) socket = new_socket(ipv6);
  return socket;
}

std::shared_ptr<UdpSocket> Dialler::new_socket(bool ipv6) {
  auto socket = std::make_shared<UdpSocket>(platform::SocketAddress::any(ipv6), false);
  hub_->watch(socket);
  return socket;
}

void Dialler::wind_down() {
  std::unique_lock lock{mutex_};
  std::unique_ptr<Resolver> resolver = std::move(resolver_);
  lock.unlock();
  resolver.reset();
  hub_->wind_down();
}

void Dialler::stop() {
  hub_->stop();
  sockets_ = {};
  credentials_ = {};
}

}  // namespace tickferry::detail::quic
