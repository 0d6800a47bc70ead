#include "net/websocket/door.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>

namespace tickferry::detail::websocket {
namespace {

constexpr std::size_t max_request_bytes = 32 << 10;

/// The same port at each of the hosts that this machine has. Empty, with `error`, if it has none of them, or
/// if the port is taken at one, since clients would then reach another program there.
std::vector<platform::Descriptor> listen_on_all(const std::vector<std::string>& hosts, std::uint16_t port,
                                                std::error_code& error) {
  std::vector<platform::Descriptor> sockets;
  for (auto host = hosts.begin(); host != hosts.end(); ++host) {
    if (std::any_of(hosts.begin(), host, [&](const std::string& each) { return hosts_overlap(each, *host); }))
      continue;
    try {
      sockets.push_back(platform::listen_on(*host, port));
      port = platform::local_port(sockets.back().get());
    } catch (const std::system_error& failure) {
      const bool taken = failure.code().value() == boost::asio::error::address_in_use;
      if (taken || !error) error = failure.code();
      if (taken) return {};
    }
  }
  return sockets;
}

std::vector<platform::Descriptor> take_port(const ListenRequest& request) {
  const Address& address = request.url.address;
  try {
    std::error_code error;
    // A port that was picked for one address may be taken at the next.
    for (int tries = address.port == 0 ? 16 : 1; tries != 0; --tries) {
      if (auto sockets = listen_on_all(request.hosts, address.port, error); !sockets.empty()) return sockets;
    }
    throw std::system_error{error};
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{"cannot listen on " + address.text() + ": " + error.what()};
  }
}

std::shared_ptr<tls::Certificate> certificate_of(const ListenRequest& request,
                                                 const TransportDriver::Logger& log) {
  if (!request.url.scheme->encrypted) return nullptr;
  return std::make_shared<tls::Certificate>("", request.options.certificate_file, request.options.key_file,
                                            log);
}

}  // namespace

struct Door::Caller {
  tcp::StreamPtr stream;
  std::string address = stream->peer_address();
  boost::beast::flat_buffer buffer{max_request_bytes};
  boost::beast::http::request_parser<boost::beast::http::empty_body> parser{};
};

Door::Door(boost::asio::io_context& io, Links& links, const ListenRequest& request, const Settings& settings,
           const TransportDriver::Logger& log)
    : Door{io, links, request, settings, log, take_port(request)} {}

Door::Door(boost::asio::io_context& io, Links& links, const ListenRequest& request, const Settings& settings,
           const TransportDriver::Logger& log, std::vector<platform::Descriptor> sockets)
    : links_{links},
      settings_{settings},
      queue_{request.queue},
      path_{request.url.path.substr(0, request.url.path.find('?'))},
      origins_{origins_in(request.options.origins)},
      encrypted_{request.url.scheme->encrypted},
      gate_{TokenGate::of(request)},
      log_{log},
      server_{io,
              std::move(sockets.front()),
              {.limits = tcp::Server::Limits::for_strangers(request.limits,
                                                            request.options.timeout.value_or(usual_timeout)),
               .certificate = certificate_of(request, log),
               .serve = [this](const tcp::StreamPtr& stream) { read_request(stream); },
               .admit = [this](const std::string& address) { return admits(address); },
               .on_exhausted = [this](std::size_t rivals) { return links_.give_way(rivals); }}} {
  for (std::size_t index = 1; index < sockets.size(); ++index) server_.add(std::move(sockets[index]));
}

bool Door::admits(const std::string& address) {
  if (address.empty()) return false;
  // Over TLS, it would cost a handshake to tell a peer why it is refused.
  const bool hopeless = encrypted_ && !(queue_->is_accepting() && queue_->has_room_for(address));
  if (!hopeless && queue_->admits(address)) return true;
  queue_->count_refusal();
  return false;
}

void Door::read_request(const tcp::StreamPtr& stream) {
  const std::shared_ptr<Caller> caller{new Caller{stream}};
  caller->parser.header_limit(max_request_bytes);
  boost::beast::http::async_read_header(
      *stream, caller->buffer, caller->parser, [this, caller](ErrorCode error, std::size_t size) {
        if (error == boost::beast::http::error::end_of_stream || !caller->stream->is_open()) return;
        const std::optional<Refusal> refusal = refusal_of(*caller, error, size);
        refusal ? refuse(caller->stream, *refusal) : let_in(*caller);
      });
}

std::optional<Door::Refusal> Door::refusal_of(const Caller& caller, ErrorCode error, std::size_t size) const {
  namespace http = boost::beast::http;
  using Status = http::status;
  if (size > max_request_bytes || error == http::error::header_limit || error == http::error::buffer_overflow)
    return Refusal{Status::request_header_fields_too_large, "the request exceeds 32 KiB"};
  if (error) return Refusal{Status::bad_request, "the request is malformed"};
  const Upgrade& request = caller.parser.get();
  if (!boost::beast::websocket::is_upgrade(request))
    return Refusal{Status::upgrade_required, "this port takes only WebSocket connections"};
  if (!caller.parser.is_done() || caller.buffer.size() != 0)
    return Refusal{Status::bad_request, "nothing may follow the request until it is answered"};
  if (!path_.empty() && request.target().substr(0, request.target().find('?')) != path_)
    return Refusal{Status::not_found, "there is no game at this path"};
  // Only a browser names an origin, and only a browser can be kept from lying about it.
  const auto origin = request.find(http::field::origin);
  if (!origins_.empty() && origin != request.end() && !has_origin(origins_, std::string{origin->value()}))
    return Refusal{Status::forbidden, "the page's origin is not among the listener's origins"};
  if (offers_only_tokens(request))
    return Refusal{Status::bad_request, "a token is never sent back, so offer another subprotocol beside it"};
  if (!queue_->is_accepting()) return Refusal{Status::service_unavailable, "it is not accepting players"};
  if (!queue_->has_room_for(caller.address))
    return Refusal{Status::service_unavailable, "too many players are waiting"};
  return std::nullopt;
}

void Door::refuse(const tcp::StreamPtr& stream, Refusal refusal) {
  queue_->count_refusal();
  const auto answer = std::make_shared<std::string>(
      fmt::format("HTTP/1.1 {} {}\r\nUpgrade: websocket\r\nConnection: close\r\nContent-Type: "
                  "text/plain\r\nContent-Length: {}\r\n\r\n{}\n",
                  static_cast<unsigned>(refusal.status), std::string{obsolete_reason(refusal.status)},
                  std::string_view{refusal.words}.size() + 1, refusal.words));
  boost::asio::async_write(*stream, boost::asio::buffer(*answer),
                           [stream, answer](ErrorCode error, std::size_t) {
                             if (!error) stream->hang_up([stream](ErrorCode /*how*/) {});
                           });
}

void Door::let_in(const Caller& caller) {
  server_.stop_waiting_for(caller.stream);
  caller.stream->tcp().expires_never();  // the link keeps the time from here on
  const auto exchange = std::make_shared<Exchange>();
  const auto link = std::make_shared<Link>(links_, caller.stream, exchange, settings_);
  link->begin();
  if (!link->accept(caller.parser.get(), caller.address)) return queue_->count_refusal();
  // After the upgrade: a bad request then uses no token up, and a browser, which shows its page nothing of an
  // HTTP refusal, gets the reason in a close frame.
  TokenGate::Verdict verdict;
  if (gate_) verdict = gate_->check(token_in(caller.parser.get()), std::chrono::system_clock::now());
  if (gate_ && !verdict.claims) {
    queue_->count_refusal();
    log_(LogLevel::debug, "a WebSocket peer is refused: " + verdict.refusal);
    return exchange->part({{Cause::bad_token, verdict.refusal}, true});
  }
  queue_->offer(make_transport(exchange, caller.address, encrypted_, std::move(verdict.claims)));
}

}  // namespace tickferry::detail::websocket
