#include "http/listener.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>
#include <utility>  // before Asio, which forgets it
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "http/request_reader.hpp"
#include "platform/platform.hpp"

namespace tickferry::detail::http {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_clients = 128;  // with the I/O thread; as many again may wait for a worker
constexpr std::size_t max_unsent_bytes = 64 << 20;
constexpr std::chrono::seconds client_patience{5};  // for each of the head, the body and the answer
constexpr std::chrono::milliseconds accept_pause{50};

/// The I/O thread's. It lives, and its socket stays open, while an operation or a worker holds it.
struct Client : std::enable_shared_from_this<Client> {
  enum class Stage : std::uint8_t { head, routed, body, answer };

  explicit Client(asio::io_context& io) : socket{io}, timer{io} {}

  void enter(Stage next) {
    stage = next;
    timer.expires_after(client_patience);
    timer.async_wait([weak = weak_from_this(), next](error_code cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self || self->stage != next || next == Stage::routed) return;
      if (next != Stage::body) return self->drop();
      self->fail_body(std::make_exception_ptr(Refusal{408, "the body did not arrive in time"}));
    });
  }
  void fail_body(const std::exception_ptr& refusal) {
    stage = Stage::routed;
    body.set_exception(refusal);
  }
  void drop() {
    error_code ignored;
    socket.close(ignored);
  }

  tcp::socket socket;
  asio::steady_timer timer;
  Stage stage = Stage::head;
  bool reading = false;
  std::array<char, 16384> block{};
  RequestReader reader;
  std::promise<std::string> body;  // a worker waits for it
  std::string answer;
};
using ClientPtr = std::shared_ptr<Client>;

class Listener {
 public:
  Listener(platform::Descriptor socket, Route route, std::string prompt_path)
      : route_{std::move(route)}, prompt_path_{std::move(prompt_path)} {
    acceptor_.assign(tcp::v4(), socket.get());  // the family matters only to calls that we do not make
    static_cast<void>(socket.release());
    accept();
  }

  ~Listener() {
    work_.stop();
    asio::post(io_, [this] {
      stopping_ = true;
      for (const auto& held : clients_) {
        if (const auto client = held.lock(); client && client->stage == Client::Stage::body)
          client->fail_body(std::make_exception_ptr(RequestReader::broken_body()));
      }
    });
    for (std::thread& worker : workers_) worker.join();
    asio::post(io_, [this] { io_.stop(); });  // after the last answers have had one try
    if (io_thread_.joinable()) io_thread_.join();
  }

  void start(const std::string& name, std::size_t workers) {
    io_thread_ = std::thread{run, std::ref(io_), name + "-io"};
    while (workers_.size() < workers)
      workers_.emplace_back(run, std::ref(work_), fmt::format("{}-{}", name, workers_.size()));
  }

 private:
  static void run(asio::io_context& context, const std::string& name) {
    platform::name_this_thread(name);
    const auto busy = asio::make_work_guard(context);
    while (!context.stopped()) {
      try {
        context.run();
      } catch (...) {  // out of memory: a client loses its answer, and the game keeps its process
      }
    }
  }

  // Asio's own accept makes sockets that child processes inherit.
  void accept() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code /*error*/) {
      platform::Descriptor socket = platform::accept_from(acceptor_.native_handle());
      if (!socket) {  // with no descriptor left, the listener would stay ready for ever
        pause_.expires_after(accept_pause);
        return pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
      }
      accept();
      const auto client = std::make_shared<Client>(io_);
      client->socket.assign(tcp::v4(), socket.get());
      static_cast<void>(socket.release());
      hold(client, Client::Stage::head);
    });
  }

  /// Makes it the newest client, and drops the oldest ones beyond the limits.
  void hold(const ClientPtr& client, Client::Stage stage) {
    client->enter(stage);
    std::erase_if(clients_, [&](const auto& held) { return held.expired() || held.lock() == client; });
    clients_.push_back(client);
    std::size_t count = 0;
    std::size_t unsent = 0;
    for (auto held = clients_.rbegin(); held != clients_.rend(); ++held) {
      const ClientPtr each = held->lock();
      if (!each || each->stage == Client::Stage::routed || each->stage == Client::Stage::body) continue;
      if (++count > max_clients || (!each->answer.empty() && unsent > max_unsent_bytes)) each->drop();
      if (each->socket.is_open()) unsent += each->answer.size();
    }
    read(client);
  }

  // It reads on during the answer: closing with a refused body unread could reset the connection.
  void read(const ClientPtr& client) {
    if (std::exchange(client->reading, true)) return;
    client->socket.async_read_some(
        asio::buffer(client->block), [this, client](error_code error, std::size_t size) {
          client->reading = false;
          const std::string_view bytes{client->block.data(), size};
          if (client->stage == Client::Stage::body) return take_body(client, bytes, error.failed());
          if (error) return;
          client->stage == Client::Stage::head ? take_head(client, bytes) : read(client);
        });
  }

  void take_head(const ClientPtr& client, std::string_view bytes) {
    try {
      std::optional<Request> request = client->reader.read_head(bytes);
      if (!request) return read(client);
      if (stopping_) throw Refusal{503, "the listener is stopping"};
      if (!prompt_path_.empty() && request->path == prompt_path_) return answer(client, respond(*request));
      if (waiting_ >= max_clients) throw Refusal{503, "too many requests are waiting"};
      client->enter(Client::Stage::routed);
      ++waiting_;
      asio::post(work_, [this, held = client, head = std::move(*request)]() mutable {
        --waiting_;
        serve(std::move(held), head);
      });
    } catch (...) {
      answer(client, serialize(response_to_current_exception(), true));
    }
  }

  /// On a worker.
  void serve(ClientPtr client, Request& request) {
    request.read_body = [&](std::size_t max_body) {
      std::future<std::string> body = client->body.get_future();
      const bool go_on = client->reader.expect_body(request, max_body);
      asio::post(io_, [this, client, go_on] {
        client->enter(Client::Stage::body);
        error_code error;  // the socket's buffer is empty, so this does not block
        if (go_on)
          client->socket.send(asio::buffer(std::string_view{"HTTP/1.1 100 Continue\r\n\r\n"}), 0, error);
        take_body(client, {}, stopping_ || error);
      });
      return body.get();
    };
    std::string bytes = respond(request);
    asio::post(io_, [this, held = std::move(client), text = std::move(bytes)]() mutable {
      answer(held, std::move(text));
    });
  }

  [[nodiscard]] std::string respond(const Request& request) const {
    Response response;
    try {
      response = route_(request);
    } catch (...) {
      response = response_to_current_exception();
    }
    return serialize(response, request.method != "HEAD");
  }

  void take_body(const ClientPtr& client, std::string_view bytes, bool last) {
    try {
      std::optional<std::string> body = client->reader.read_body(bytes);
      if (!body && last) throw RequestReader::broken_body();
      if (!body) return read(client);
      client->stage = Client::Stage::routed;
      client->body.set_value(std::move(*body));
    } catch (...) {
      client->fail_body(std::current_exception());
    }
  }

  void answer(const ClientPtr& client, std::string bytes) {
    client->answer = std::move(bytes);
    hold(client, Client::Stage::answer);
    write(client, 0);
  }

  static void write(const ClientPtr& client, std::size_t sent) {
    client->socket.async_write_some(asio::buffer(client->answer) + sent,
                                    [client, sent](error_code error, std::size_t size) {
                                      if (!error && sent + size < client->answer.size())
                                        return write(client, sent + size);
                                      std::string{}.swap(client->answer);
                                      client->socket.shutdown(tcp::socket::shutdown_send, error);
                                    });
  }

  const Route route_;
  const std::string prompt_path_;
  asio::io_context io_{1};
  asio::io_context work_;  // destroyed first, with the clients that wait in it
  std::atomic<std::size_t> waiting_{0};

  // The I/O thread's.
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::vector<std::weak_ptr<Client>> clients_;  // oldest first
  bool stopping_ = false;

  std::thread io_thread_;
  std::vector<std::thread> workers_;
};

std::shared_ptr<Listener> start_listener(platform::Descriptor socket, const std::string& name,
                                         std::size_t workers, Route route, std::string prompt_path) {
  auto listener = std::make_shared<Listener>(std::move(socket), std::move(route), std::move(prompt_path));
  listener->start(name, workers);
  return listener;
}

}  // namespace tickferry::detail::http
