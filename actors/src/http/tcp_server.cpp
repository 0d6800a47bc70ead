#include "http/tcp_server.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include "platform/platform.hpp"

namespace tickferry::detail::tcp {
namespace {

void adopt(auto& socket, platform::Descriptor descriptor) {
  socket.assign(boost::asio::ip::tcp::v4(), descriptor.get());  // no call that we make needs the true family
  static_cast<void>(descriptor.release());
}

}  // namespace

std::thread run_on_thread(boost::asio::io_context& context, std::string name) {
  return std::thread{[&context, own_name = std::move(name)] {
    platform::name_this_thread(own_name);
    const auto busy = boost::asio::make_work_guard(context);
    while (!context.stopped()) {
      try {
        context.run();
      } catch (...) {  // out of memory: a peer loses its connection, and the game keeps its process
      }
    }
  }};
}

Server::Server(boost::asio::io_context& io, platform::Descriptor socket, Limits limits,
               std::function<void(const StreamPtr&)> serve)
    : limits_{limits}, serve_{std::move(serve)}, acceptor_{io}, pause_{io} {
  adopt(acceptor_, std::move(socket));
  accept();
}

// Asio's own accept makes sockets that child processes inherit.
void Server::accept() {
  acceptor_.async_wait(boost::asio::socket_base::wait_read, [this](boost::system::error_code /*error*/) {
    platform::Descriptor socket = platform::accept_from(acceptor_.native_handle());
    if (!socket) {  // with no descriptor left, the listener would stay ready for ever
      pause_.expires_after(std::chrono::milliseconds{50});
      return pause_.async_wait([this](boost::system::error_code /*cancelled*/) { accept(); });
    }
    accept();
    const auto stream = std::make_shared<Stream>(acceptor_.get_executor());
    adopt(stream->socket(), std::move(socket));
    wait_for(stream);
    serve_(stream);
  });
}

void Server::wait_for(const StreamPtr& stream, std::size_t bytes) {
  stop_waiting_for(stream);
  stream->expires_after(limits_.patience);
  waiting_.push_back({stream, bytes});
  std::size_t peers = 0;
  std::size_t kept = 0;
  for (auto each = waiting_.rbegin(); each != waiting_.rend(); ++each) {
    const StreamPtr older = each->stream.lock();
    if (!older || !older->socket().is_open()) continue;
    if (++peers > limits_.peers || (each->bytes != 0 && kept > limits_.bytes)) older->close();
    if (older->socket().is_open()) kept += each->bytes;
  }
}

void Server::stop_waiting_for(const StreamPtr& stream) {
  std::erase_if(waiting_,
                [&](const Waiting& each) { return each.stream.expired() || each.stream.lock() == stream; });
}

}  // namespace tickferry::detail::tcp
