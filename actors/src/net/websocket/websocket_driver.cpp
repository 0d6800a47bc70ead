// The schemes ws:// and wss://.
#include <algorithm>
#include <optional>
#include <vector>

#include "net/driver.hpp"
#include "net/websocket/dialler.hpp"
#include "net/websocket/door.hpp"
#include "tickferry/detail/batch.hpp"

namespace tickferry::detail::websocket {

/// One I/O thread, with what belongs to it.
class IoThread {
 public:
  IoThread() = default;
  IoThread(const IoThread&) = delete;
  IoThread& operator=(const IoThread&) = delete;

  /// The last goodbyes get a second on the caller's thread, which returns as soon as they are over.
  ~IoThread() {
    if (!thread_.joinable()) return;
    io_.stop();
    thread_.join();
    io_.restart();
    try {
      io_.run_for(std::chrono::seconds{1});
    } catch (...) {  // out of memory: they go without
    }
    for (const auto& link : copy_of_links()) link->drop({Cause::transport_error, "the runtime has ended"});
  }

  /// Before start().
  std::uint16_t listen(const ListenRequest& request, const Settings& settings,
                       const TransportDriver::Logger& log) {
    return door_.emplace(io_, links_, request, settings, log).port();
  }
  void start(const char* name) { thread_ = tcp::run_on_thread(io_, name); }

  /// Any thread.
  void dial(Dialler::Order order) {
    boost::asio::post(io_, [this, held = std::move(order)]() mutable { dialler_.dial(std::move(held)); });
  }
  void stop() {
    boost::asio::post(io_, [this] {
      if (door_) door_->close();
      for (const auto& link : copy_of_links()) link->wind_down();
    });
  }

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Link>> copy_of_links() const {
    return {links_.all.begin(), links_.all.end()};
  }

  boost::asio::io_context io_{1};
  Links links_;
  Dialler dialler_{io_, links_};
  std::optional<Door> door_;
  std::thread thread_;
};

namespace {

/// A batch holds each packet behind its length. Never 0, which Beast takes for no limit.
std::size_t largest_packet_in(std::size_t batch) {
  std::size_t size = batch;
  while (size > 1 && varint_size(size) + size > batch) --size;
  return size;
}

/// A thread for each listener, and one for all outgoing connections.
class WebSocketDriver final : public TransportDriver {
 public:
  explicit WebSocketDriver(Logger log) : log_{std::move(log)} {}

  Bound listen(const ListenRequest& request) override {
    auto thread = std::make_unique<IoThread>();
    const std::uint16_t port = thread->listen(request, settings_for(request.options, request.limits), log_);
    threads_.emplace_back(std::move(thread))->start("tf-websocket");
    return {port};
  }

  std::unique_ptr<Transport> connect(const ConnectRequest& request) override {
    if (client_ == nullptr) {
      threads_.emplace_back(std::make_unique<IoThread>())->start("tf-ws-client");
      client_ = threads_.back().get();
    }
    const Url& url = request.url;
    const Dialler::Order order{url, request.options.ca_file, request.options.token,
                               settings_for(request.options, request.limits), std::make_shared<Exchange>()};
    request.resolver.resolve(url.address.host, request.options.timeout.value_or(usual_timeout),
                             [thread = client_, order](const Resolved& resolved) {
                               if (!resolved.failure.empty())
                                 return order.exchange->end({Cause::transport_error, resolved.failure});
                               Dialler::Order whole = order;
                               whole.hosts = resolved.hosts;
                               thread->dial(std::move(whole));
                             });
    return make_transport(order.exchange, url.address.text(), url.scheme->encrypted);
  }

  void stop() override {
    for (const auto& thread : threads_) thread->stop();
  }

 private:
  static Settings settings_for(const auto& options, const Limits& limits) {
    // A frame has a header and a tag, and compression can make a batch larger.
    const auto framed = [&](std::size_t batch) {
      return options.format == Format::raw ? largest_packet_in(batch) : batch + (batch / 4) + 128;
    };
    return {.timeout = options.timeout.value_or(usual_timeout),
            .opening_timeout = limits.handshake_timeout,
            .max_message = framed(limits.max_batch),
            .max_stranger_message = framed(std::min(limits.handshake_max_batch, limits.max_batch)),
            .max_held_bytes = limits.total_receive_bytes,
            .text = options.text};
  }

  const Logger log_;
  std::vector<std::unique_ptr<IoThread>> threads_;
  IoThread* client_ = nullptr;
};

std::unique_ptr<TransportDriver> make_driver(const TransportDriver::Logger& log) {
  return std::make_unique<WebSocketDriver>(log);
}

}  // namespace
}  // namespace tickferry::detail::websocket

TICKFERRY_COMPONENT(websocket, tickferry::detail::websocket::make_driver);
