#include "net/webrtc/signalling.hpp"

#include <fmt/core.h>

#include "net/tcp/server.hpp"
#include "net/webrtc/sdp.hpp"
#include "tickferry/detail/utf8.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

namespace tickferry::detail::webrtc {
namespace {

namespace http = boost::beast::http;
using tcp::ErrorCode;

constexpr std::size_t longest_head = std::size_t{16} << 10U;  // of which a token may have half

struct Visit {
  tcp::StreamPtr stream;
  boost::beast::flat_buffer buffer{longest_head};
  http::request_parser<http::string_body> parser{};
};

class HttpSignalling final : public Signalling {
 public:
  HttpSignalling(platform::Descriptor socket, const ListenRequest& request,
                 const TransportDriver::Logger& log, Handler handler)
      : queue_{request.queue},
        handler_{std::move(handler)},
        server_{io_,
                std::move(socket),
                {.limits = tcp::Server::Limits::for_strangers(
                     request.limits, request.options.timeout.value_or(usual_timeout)),
                 .certificate = request.options.certificate_file.empty()
                                    ? nullptr
                                    : std::make_shared<tls::Certificate>("", request.options.certificate_file,
                                                                         request.options.key_file, log),
                 .serve = [this](const tcp::StreamPtr& stream) { read_head(stream); },
                 .admit = [this](const std::string& address) { return admits(address); }}} {}
  HttpSignalling(const HttpSignalling&) = delete;
  HttpSignalling& operator=(const HttpSignalling&) = delete;
  ~HttpSignalling() override { stop(); }

  void start() override { thread_ = tcp::run_on_thread(io_, "tf-webrtc-door"); }
  void post(std::function<void()> work) override { boost::asio::post(io_, std::move(work)); }
  void stop() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  using VisitPtr = std::shared_ptr<Visit>;

  bool admits(const std::string& address) {
    if (address.empty()) return false;
    if (queue_->admits(address)) return true;
    queue_->count_refusal();
    return false;
  }

  void read_head(const tcp::StreamPtr& stream) {
    const VisitPtr visit{new Visit{stream}};
    visit->parser.header_limit(longest_head);
    visit->parser.body_limit(Offer::longest);
    http::async_read_header(
        *stream, visit->buffer, visit->parser, [this, visit](ErrorCode error, std::size_t /*size*/) {
          if (error || visit->parser.is_done()) return dispatch(*visit, error);
          if (visit->parser.content_length().value_or(0) > Offer::longest)
            return dispatch(*visit, http::error::body_limit);
          http::async_read(*visit->stream, visit->buffer, visit->parser,
                           [this, visit](ErrorCode late, std::size_t /*size*/) { dispatch(*visit, late); });
        });
  }

  void dispatch(Visit& visit, ErrorCode error) {
    constexpr char tls_hello = 0x16;
    const tcp::StreamPtr stream = visit.stream;
    if (error == http::error::end_of_stream || !stream->is_open()) return;
    // Bedrock tries HTTPS first, and HTTP as soon as that has failed.
    if (error && visit.buffer.size() != 0 &&
        *static_cast<const char*>(visit.buffer.data().data()) == tls_hello)
      return;
    if (error == http::error::body_limit) return respond(stream, {413, "the offer exceeds 32 KiB\n"});
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return respond(stream, {431, "the request's headers exceed 16 KiB\n"});
    if (error) return respond(stream, {400, "the request is malformed\n"});

    auto& message = visit.parser.get();
    const auto authorization = message[http::field::authorization];
    const bool has_token = boost::beast::iequals(authorization.substr(0, 7), "Bearer ");
    handler_({.method = std::string{message.method_string()},
              .path = std::string{message.target().substr(0, message.target().find('?'))},
              .host = std::string{message[http::field::host]},
              .origin = std::string{message[http::field::origin]},
              .token = has_token ? std::string{trim(std::string{authorization.substr(7)})} : "",
              .body = std::move(message.body()),
              .peer_address = stream->peer_address(),
              .own_address = stream->own_address()},
             [this, stream](const Response& response) { respond(stream, response); });
  }

  void respond(const tcp::StreamPtr& stream, const Response& response) {
    if (!stream->is_open()) return;
    const auto text = std::make_shared<std::string>(
        fmt::format("HTTP/1.1 {} {}\r\nConnection: close\r\nCache-Control: "
                    "no-store\r\nX-Content-Type-Options: nosniff\r\n"
                    "Content-Type: {}\r\nContent-Length: {}\r\n",
                    response.status, std::string{obsolete_reason(http::int_to_status(response.status))},
                    response.content_type, response.body.size()));
    for (const auto& [name, value] : response.headers) *text += fmt::format("{}: {}\r\n", name, value);
    text->append("\r\n").append(response.body);
    server_.wait_for(stream);
    boost::asio::async_write(*stream, boost::asio::buffer(*text),
                             [stream, text](ErrorCode error, std::size_t /*size*/) {
                               if (!error) stream->hang_up([stream](ErrorCode /*how*/) {});
                             });
  }

  const std::shared_ptr<AcceptQueue> queue_;
  const Handler handler_;
  boost::asio::io_context io_{1};
  tcp::Server server_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Signalling> Signalling::serve(platform::Descriptor socket, const ListenRequest& request,
                                              const TransportDriver::Logger& log, Handler handler) {
  return std::make_unique<HttpSignalling>(std::move(socket), request, log, std::move(handler));
}

}  // namespace tickferry::detail::webrtc
