#pragma once
// What every protocol over TCP needs of Asio: threads, and a server that strangers cannot exhaust.
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "net/tcp/stream.hpp"

#include <boost/asio/steady_timer.hpp>

namespace tickferry::detail::tcp {

/// A thread that runs the context's handlers until it is stopped.
std::thread run_on_thread(boost::asio::io_context& context, std::string name);

/// Accepts connections, and bounds those whose peer it waits for. It belongs to its context's one thread.
class Server {
 public:
  struct Limits {
    std::size_t peers;        ///< That are waited for at once.
    std::size_t per_machine;  ///< Of those.
    std::size_t bytes;        ///< That are kept for them.
    Duration patience;        ///< For each wait.
  };
  struct Options {
    Limits limits;
    std::shared_ptr<tls::Certificate> certificate;  ///< Null: no TLS.
    /// Gets each new stream after its TLS handshake, while it is waited for. It closes with its last owner.
    std::function<void(const StreamPtr&)> serve;
    std::function<bool(const std::string& address)> admit{};  ///< Before anything is kept for a peer.
  };

  Server(boost::asio::io_context& io, platform::Descriptor socket, Options options);

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  /// Gives its reads and writes a new deadline. Beyond the limits, others give way: the stream that has
  /// waited longest, of the machine that has the most.
  void wait_for(const StreamPtr& stream, std::size_t bytes = 0);
  void stop_waiting_for(const StreamPtr& stream);
  /// Frees the port, and closes the streams that it waits for.
  void close();

 private:
  struct Waiting {
    std::weak_ptr<Stream> stream;
    std::string machine;
    std::size_t bytes;

    void close() const {
      if (const StreamPtr held = stream.lock()) held->tcp().close();
    }
  };

  void accept();
  void welcome(platform::Descriptor socket);
  [[nodiscard]] std::string busiest_machine() const;
  void close_oldest_of(const std::string& machine);

  const Options options_;
  const std::uint16_t port_;
  boost::asio::ip::tcp::acceptor acceptor_;
  boost::asio::steady_timer pause_;
  std::vector<Waiting> waiting_;  // oldest first
};

}  // namespace tickferry::detail::tcp
