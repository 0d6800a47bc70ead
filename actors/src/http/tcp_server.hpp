#pragma once
// What every protocol over TCP needs of Asio: threads, and a server that strangers cannot exhaust.
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>  // before Asio, which forgets it
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/tcp_stream.hpp>

#include "platform/sockets.hpp"

namespace tickferry::detail::tcp {

using Stream = boost::beast::tcp_stream;
using StreamPtr = std::shared_ptr<Stream>;

/// A thread that runs the context's handlers until it is stopped.
std::thread run_on_thread(boost::asio::io_context& context, std::string name);

/// Accepts connections, and bounds those whose peer it waits for. It belongs to its context's one thread.
class Server {
 public:
  struct Limits {
    std::size_t peers;              ///< That are waited for at once.
    std::size_t bytes;              ///< That are kept for them.
    std::chrono::seconds patience;  ///< For each wait.
  };

  /// `serve` gets each new stream, which is waited for already. A stream closes with its last owner.
  Server(boost::asio::io_context& io, platform::Descriptor socket, Limits limits,
         std::function<void(const StreamPtr&)> serve);

  /// Gives its reads and writes a new deadline, and closes the streams that have waited longest beyond the
  /// limits.
  void wait_for(const StreamPtr& stream, std::size_t bytes = 0);
  void stop_waiting_for(const StreamPtr& stream);

 private:
  struct Waiting {
    std::weak_ptr<Stream> stream;
    std::size_t bytes;
  };

  void accept();

  const Limits limits_;
  const std::function<void(const StreamPtr&)> serve_;
  boost::asio::ip::tcp::acceptor acceptor_;
  boost::asio::steady_timer pause_;
  std::vector<Waiting> waiting_;  // oldest first
};

}  // namespace tickferry::detail::tcp
