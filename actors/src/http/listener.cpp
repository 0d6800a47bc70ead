#include "http/listener.hpp"

#include <fmt/chrono.h>

#include <atomic>
#include <charconv>
#include <condition_variable>
#include <mutex>
#include <sstream>

#include "http/text.hpp"
#include "net/tcp/server.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace tickferry::detail::http {

namespace asio = boost::asio;
namespace beast = boost::beast;
using boost::system::error_code;
using ParseError = beast::http::error;

// As many clients again may wait for a worker. The patience is for each of the head, the body and the answer.
constexpr tcp::Server::Limits client_limits{
    .peers = 128, .per_machine = 128, .bytes = 64 << 20, .patience = std::chrono::seconds{5}};
constexpr std::size_t max_head_bytes = 32 << 10;
constexpr const char* bad_framing =
    "send either one Content-Length that is a number, or Transfer-Encoding: chunked";

/// The I/O thread's, except that a worker has the parser while no read is under way.
struct Client {
  tcp::StreamPtr stream;
  beast::flat_buffer buffer{max_head_bytes};
  beast::http::request_parser<beast::http::string_body> parser{};
  bool reading_body = false;
  std::optional<error_code> body_result{};  // under the listener's mutex
  std::string answer{};
};
using ClientPtr = std::shared_ptr<Client>;

namespace {

/// Throws a Refusal unless the read, of `size` bytes, brought a whole head that is within the limits.
Request request_of(const Client& client, error_code error, std::size_t size) {
  if (size > max_head_bytes || error == ParseError::header_limit || error == ParseError::buffer_overflow)
    throw Refusal{431, "the request line and headers exceed 32 KiB"};
  if (error == ParseError::bad_content_length || error == ParseError::bad_transfer_encoding) {
    const std::string rest = beast::buffers_to_string(client.buffer.data());  // from the line at fault
    const std::string_view value = trim(std::string_view{rest}.substr(rest.find(':') + 1));
    std::uint64_t length = 0;
    if (std::from_chars(value.data(), value.data() + value.size(), length).ec ==
        std::errc::result_out_of_range)
      throw Refusal{413, "the body is larger than any max_body"};
    throw Refusal{400, bad_framing};
  }
  if (error)
    throw Refusal{
        400, "the request is malformed; lines end in CR LF, and TLS needs the listener's certificate_file"};
  const auto& head = client.parser.get();
  Request request{.method = std::string{head.method_string()}};
  for (const auto& field : head) request.headers.emplace_back(field.name_string(), field.value());
  request.set_target(std::string{head.target()});
  if (head.version() != 10 && !request.header("Host")) throw Refusal{400, "there is no Host header"};
  return request;
}

/// The bytes to send, on a connection that then closes.
std::string serialize(const Response& response, bool with_body) {
  beast::http::response<beast::http::empty_body> head;
  head.result(static_cast<unsigned>(response.status));
  head.keep_alive(false);
  head.content_length(response.body.size());
  head.set("Date", fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))));
  head.set("Content-Type", response.content_type);
  head.set("Cache-Control", "no-store");
  head.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) head.set(name, value);
  std::ostringstream text;
  text << head.base();
  return with_body ? text.str() + response.body : text.str();
}

}  // namespace

class Listener {
 public:
  Listener(platform::Descriptor socket, Route route, std::string prompt_path,
           std::shared_ptr<tls::Certificate> certificate, SideLane side)
      : route_{std::move(route)},
        side_{std::move(side)},
        prompt_path_{std::move(prompt_path)},
        server_{io_, std::move(socket), {client_limits, std::move(certificate), [this](const auto& stream) {
                                           read_head(stream);
                                         }}} {}

  ~Listener() {
    main_lane_.work.stop();
    side_lane_.work.stop();
    under_lock([&] { stopping_ = true; });
    for (std::thread& worker : workers_) worker.join();
    asio::post(io_, [this] { io_.stop(); });  // after the last answers have had one try
    if (io_thread_.joinable()) io_thread_.join();
  }

  void start(const std::string& name, std::size_t workers) {
    io_thread_ = tcp::run_on_thread(io_, name + "-io");
    while (workers_.size() < workers + side_.workers) {
      Lane& lane = workers_.size() < workers ? main_lane_ : side_lane_;
      workers_.push_back(tcp::run_on_thread(lane.work, fmt::format("{}-{}", name, workers_.size())));
    }
  }

 private:
  struct Lane {
    asio::io_context work;
    std::atomic<std::size_t> waiting{0};  // for a worker
  };

  void read_head(const tcp::StreamPtr& stream) {
    const ClientPtr client{new Client{stream}};
    client->parser.header_limit(max_head_bytes);
    client->parser.body_limit(UINT64_MAX);  // only the route knows it
    beast::http::async_read_header(*stream, client->buffer, client->parser,
                                   [this, client](error_code error, std::size_t size) {
                                     if (error == ParseError::end_of_stream || !client->stream->is_open())
                                       return;
                                     try {
                                       dispatch(client, request_of(*client, error, size));
                                     } catch (...) {
                                       answer(client, serialize(response_to_current_exception(), true));
                                     }
                                   });
  }

  void dispatch(const ClientPtr& client, Request request) {
    if (stopping_) throw Refusal{503, "the listener is stopping"};
    if (!prompt_path_.empty() && request.path == prompt_path_) return answer(client, respond(request));
    Lane& lane = side_.workers != 0 && side_.takes(request) ? side_lane_ : main_lane_;
    if (lane.waiting >= client_limits.peers) throw Refusal{503, "too many requests are waiting"};
    server_.stop_waiting_for(client->stream);
    ++lane.waiting;
    asio::post(lane.work, [this, &lane, held = client, head = std::move(request)]() mutable {
      --lane.waiting;
      head.read_body = [&](std::size_t max_body) { return await_body(held, head, max_body); };
      std::string bytes = respond(head);
      asio::post(io_, [this, back = std::move(held), text = std::move(bytes)]() mutable {
        answer(back, std::move(text));
      });
    });
  }

  [[nodiscard]] std::string respond(const Request& request) const {
    try {
      return serialize(route_(request), request.method != "HEAD");
    } catch (...) {
      return serialize(response_to_current_exception(), request.method != "HEAD");
    }
  }

  /// On a worker. It keeps the time itself, because the stream's deadline would leave no way to say 408.
  std::string await_body(const ClientPtr& client, const Request& request, std::size_t max_body) {
    const std::string too_large = fmt::format("the body is larger than max_body, {} bytes", max_body);
    if (!same_ignoring_case(request.header("Content-Encoding").value_or("identity"), "identity"))
      throw Refusal{415, "a Content-Encoding is not accepted; send the body uncompressed"};
    const bool has_length = request.header("Content-Length").has_value();
    const auto coding = request.header("Transfer-Encoding");
    if (coding && (has_length || !same_ignoring_case(*coding, "chunked"))) throw Refusal{400, bad_framing};
    if (client->parser.content_length().value_or(0) > max_body) throw Refusal{413, too_large};
    if (client->parser.is_done()) return {};
    client->parser.body_limit(max_body);
    asio::post(io_, [this, client, asks = request.header("Expect").has_value()] { read_body(client, asks); });

    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, client_limits.patience, [&] { return client->body_result || stopping_; }))
      throw Refusal{408, "the body did not arrive in time"};
    const error_code error = client->body_result.value_or(asio::error::operation_aborted);
    if (error == ParseError::body_limit || error == ParseError::buffer_overflow)
      throw Refusal{413, too_large};
    if (error) throw Refusal{400, "the body is cut short, or its chunks are malformed"};
    return std::move(client->parser.get().body());
  }

  void read_body(const ClientPtr& client, bool waits_to_be_asked) {
    client->reading_body = true;
    client->stream->tcp().expires_after(2 * client_limits.patience);
    const std::string_view go_on = waits_to_be_asked ? "HTTP/1.1 100 Continue\r\n\r\n" : "";
    asio::async_write(*client->stream, asio::buffer(go_on), [this, client](error_code, std::size_t) {
      beast::http::async_read(*client->stream, client->buffer, client->parser,
                              [this, client](error_code error, std::size_t) {
                                client->reading_body = false;
                                under_lock([&] { client->body_result = error; });
                              });
    });
  }

  void answer(const ClientPtr& client, std::string bytes) {
    client->answer = std::move(bytes);
    server_.wait_for(client->stream, client->answer.size());
    asio::async_write(*client->stream, asio::buffer(client->answer),
                      [this, client](error_code error, std::size_t) {
                        if (error) return;
                        std::string{}.swap(client->answer);
                        server_.wait_for(client->stream);
                        if (!client->reading_body) return client->stream->hang_up([client](error_code) {});
                        client->stream->tcp().socket().shutdown(asio::socket_base::shutdown_send, error);
                      });
  }

  /// For a change that a worker in await_body() may be waiting for.
  void under_lock(const std::function<void()>& change) {
    const std::lock_guard lock{mutex_};
    change();
    changed_.notify_all();
  }

  const Route route_;
  const SideLane side_;
  const std::string prompt_path_;
  asio::io_context io_{1};
  Lane main_lane_;  // these two are destroyed first, with the clients that wait in them
  Lane side_lane_;
  tcp::Server server_;
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread io_thread_;
  std::vector<std::thread> workers_;
};

std::shared_ptr<Listener> start_listener(platform::Descriptor socket, const std::string& name,
                                         std::size_t workers, Route route, std::string prompt_path,
                                         std::shared_ptr<tls::Certificate> certificate, SideLane side) {
  auto listener = std::make_shared<Listener>(std::move(socket), std::move(route), std::move(prompt_path),
                                             std::move(certificate), std::move(side));
  listener->start(name, workers);
  return listener;
}

}  // namespace tickferry::detail::http
