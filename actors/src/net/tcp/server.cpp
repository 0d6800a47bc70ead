#include "net/tcp/server.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <unordered_map>

#include "platform/platform.hpp"

namespace tickferry::detail::tcp {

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

Server::Server(boost::asio::io_context& io, platform::Descriptor socket, Options options)
    : options_{std::move(options)}, port_{platform::local_port(socket.get())}, acceptor_{io}, pause_{io} {
  acceptor_.assign(boost::asio::ip::tcp::v4(), socket.get());  // no call that we make needs the true family
  static_cast<void>(socket.release());
  accept();
}

// Asio's own accept makes sockets that child processes inherit.
void Server::accept() {
  if (!acceptor_.is_open()) return;
  acceptor_.async_wait(boost::asio::socket_base::wait_read, [this](ErrorCode /*error*/) {
    if (!acceptor_.is_open()) return;
    if (platform::Descriptor socket = platform::accept_from(acceptor_.native_handle())) {
      accept();
      return welcome(std::move(socket));
    }
    const bool exhausted = platform::last_socket_error() == std::errc::too_many_files_open;
    stop_waiting_for(nullptr);
    if (exhausted && waiting_.size() > 1) {
      close_oldest_of(busiest_machine());
      return accept();
    }
    pause_.expires_after(std::chrono::milliseconds{50});  // or a listener that stays ready would spin
    pause_.async_wait([this](ErrorCode /*cancelled*/) { accept(); });
  });
}

void Server::welcome(platform::Descriptor socket) {
  const auto stream = std::make_shared<Stream>(acceptor_.get_executor());
  stream->adopt(std::move(socket));
  if (options_.admit && !options_.admit(stream->peer_address())) return;
  wait_for(stream);
  if (!options_.certificate) return options_.serve(stream);
  stream->accept_tls(options_.certificate->context(std::chrono::steady_clock::now()),
                     [this, stream](ErrorCode error) {
                       if (!error) options_.serve(stream);
                     });
}

void Server::wait_for(const StreamPtr& stream, std::size_t bytes) {
  const Limits& limits = options_.limits;
  stop_waiting_for(stream);
  const std::string machine = machine_of(stream->peer_address());
  const auto is_its = [&](const Waiting& each) { return each.machine == machine; };
  if (std::cmp_greater_equal(std::count_if(waiting_.begin(), waiting_.end(), is_its), limits.per_machine)) {
    close_oldest_of(machine);
  } else if (waiting_.size() >= limits.peers) {
    close_oldest_of(busiest_machine());
  }
  stream->tcp().expires_after(limits.patience);
  waiting_.push_back({stream, machine, bytes});
  std::size_t kept = 0;
  for (auto each = waiting_.rbegin(); bytes != 0 && each != waiting_.rend(); ++each) {
    if (each->bytes != 0 && kept > limits.bytes) each->close();
    kept += each->bytes;
  }
}

// It also forgets those that have ended.
void Server::stop_waiting_for(const StreamPtr& stream) {
  std::erase_if(waiting_, [&](const Waiting& each) {
    const StreamPtr held = each.stream.lock();
    return !held || held == stream || !held->is_open();
  });
}

std::string Server::busiest_machine() const {
  std::unordered_map<std::string_view, std::size_t> counts;
  std::string_view busiest;
  std::size_t most = 0;
  for (auto each = waiting_.rbegin(); each != waiting_.rend(); ++each) {  // so the older wins a tie
    if (const std::size_t count = ++counts[each->machine]; count >= most) {
      most = count;
      busiest = each->machine;
    }
  }
  return std::string{busiest};
}

void Server::close_oldest_of(const std::string& machine) {
  const auto oldest = std::find_if(waiting_.begin(), waiting_.end(),
                                   [&](const Waiting& each) { return each.machine == machine; });
  oldest->close();
  waiting_.erase(oldest);
}

void Server::close() {
  ErrorCode ignored;
  acceptor_.close(ignored);
  pause_.cancel();
  for (const Waiting& each : std::exchange(waiting_, {})) each.close();
}

}  // namespace tickferry::detail::tcp
