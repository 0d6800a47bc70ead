#include "net/tcp/server.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <unordered_map>

#include "support/io_thread.hpp"

namespace tickferry::detail::tcp {

std::thread run_on_thread(boost::asio::io_context& context, std::string name) {
  return start_io_thread(std::move(name), [&context] {
    const auto busy = boost::asio::make_work_guard(context);
    context.run();
  });
}

Server::Server(boost::asio::io_context& io, platform::Descriptor socket, Options options)
    : io_{io}, options_{std::move(options)}, port_{platform::local_port(socket.get())} {
  add(std::move(socket));
}

void Server::add(platform::Descriptor socket) {
  Entrance& entrance =
      entrances_.emplace_back(Entrance{boost::asio::ip::tcp::acceptor{io_}, boost::asio::steady_timer{io_}});
  entrance.acceptor.assign(boost::asio::ip::tcp::v4(),
                           socket.get());  // no call of ours needs the true family
  static_cast<void>(socket.release());
  accept(entrance);
}

// Asio's own accept makes sockets that child processes inherit.
void Server::accept(Entrance& entrance) {
  if (!entrance.acceptor.is_open()) return;
  entrance.acceptor.async_wait(boost::asio::socket_base::wait_read, [this, &entrance](ErrorCode /*error*/) {
    if (!entrance.acceptor.is_open()) return;
    if (platform::Descriptor socket = platform::accept_from(entrance.acceptor.native_handle())) {
      accept(entrance);
      return welcome(std::move(socket));
    }
    if (platform::last_socket_error().value() == boost::asio::error::no_descriptors && free_a_descriptor())
      return accept(entrance);
    entrance.pause.expires_after(std::chrono::milliseconds{50});  // or a listener that stays ready would spin
    entrance.pause.async_wait([this, &entrance](ErrorCode /*cancelled*/) { accept(entrance); });
  });
}

// The last one stays, or each newcomer would push out the one before, and none would get in.
bool Server::free_a_descriptor() {
  stop_waiting_for(nullptr);
  const auto [machine, count] = busiest_machine();
  if (options_.on_exhausted && options_.on_exhausted(count)) return true;
  if (waiting_.size() <= 1) return false;
  close_oldest_of(machine);
  return true;
}

void Server::welcome(platform::Descriptor socket) {
  const auto stream = std::make_shared<Stream>(io_.get_executor());
  stream->adopt(std::move(socket));
  if (options_.admit && !options_.admit(stream->peer_address())) return;
  wait_for(stream);
  if (!options_.certificate) return options_.serve(stream);
  stream->accept_tls(
      options_.certificate->context(std::chrono::steady_clock::now()),
      [this, weak = std::weak_ptr{stream}](std::function<void()> step) {
        if (steps_.empty()) plan_step();
        steps_.push_back({weak.lock(), std::move(step)});
      },
      [this, stream](ErrorCode error) {
        if (!error) options_.serve(stream);
      });
}

// The context looks at its sockets, and serves those that are ready, between any two of these.
void Server::plan_step() {
  boost::asio::post(io_, [this] { take_step(); });
}

void Server::take_step() {
  while (!steps_.empty() && !steps_.front().stream->is_open()) steps_.pop_front();
  if (steps_.empty()) return;
  const Step step = std::move(steps_.front());
  steps_.pop_front();
  if (!steps_.empty()) plan_step();
  step.run();
}

void Server::wait_for(const StreamPtr& stream, std::size_t bytes) {
  const Limits& limits = options_.limits;
  stop_waiting_for(stream);
  const std::string machine = machine_of(stream->peer_address());
  const auto is_its = [&](const Waiting& each) { return each.machine == machine; };
  if (std::cmp_greater_equal(std::count_if(waiting_.begin(), waiting_.end(), is_its), limits.per_machine)) {
    close_oldest_of(machine);
  } else if (waiting_.size() >= limits.peers) {
    close_oldest_of(busiest_machine().first);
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

std::pair<std::string, std::size_t> Server::busiest_machine() const {
  std::unordered_map<std::string_view, std::size_t> counts;
  std::string_view busiest;
  std::size_t most = 0;
  for (auto each = waiting_.rbegin(); each != waiting_.rend(); ++each) {  // so the older wins a tie
    if (const std::size_t count = ++counts[each->machine]; count >= most) {
      most = count;
      busiest = each->machine;
    }
  }
  return {std::string{busiest}, most};
}

void Server::close_oldest_of(const std::string& machine) {
  const auto oldest = std::find_if(waiting_.begin(), waiting_.end(),
                                   [&](const Waiting& each) { return each.machine == machine; });
  oldest->close();
  waiting_.erase(oldest);
}

void Server::close() {
  for (Entrance& entrance : entrances_) {
    ErrorCode ignored;
    entrance.acceptor.close(ignored);
    entrance.pause.cancel();
  }
  for (const Waiting& each : std::exchange(waiting_, {})) each.close();
}

}  // namespace tickferry::detail::tcp
