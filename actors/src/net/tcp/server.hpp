#pragma once
// What every protocol over TCP needs of Asio: threads, and a server that strangers cannot exhaust.
#include <chrono>
#include <deque>
#include <functional>
#include <list>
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

    /// Those of a listener for players.
    static Limits for_strangers(const tickferry::Limits& limits, Duration patience) {
      constexpr std::size_t most = 1024;
      return {most, limits.max_strangers_per_address == 0 ? most : limits.max_strangers_per_address, 0,
              patience};
    }
  };
  struct Options {
    Limits limits;
    std::shared_ptr<tls::Certificate> certificate;  ///< Null: no TLS.
    /// Gets each new stream after its TLS handshake, while it is waited for. It closes with its last owner.
    std::function<void(const StreamPtr&)> serve;
    std::function<bool(const std::string& address)> admit{};  ///< Before anything is kept for a peer.
    /// The process has no descriptor left. True if it has closed one of its own streams, which should matter
    /// less than those of a machine that has `rivals` waiting here. Otherwise one of those gives way.
    std::function<bool(std::size_t rivals)> on_exhausted{};
  };

  Server(boost::asio::io_context& io, platform::Descriptor socket, Options options);

  /// Takes connections at this socket too, which has the same port at another address.
  void add(platform::Descriptor socket);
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

  struct Entrance {
    boost::asio::ip::tcp::acceptor acceptor;
    boost::asio::steady_timer pause;
  };
  struct Step {
    StreamPtr stream;
    std::function<void()> run;
  };

  void accept(Entrance& entrance);
  bool free_a_descriptor();
  void welcome(platform::Descriptor socket);
  void plan_step();
  void take_step();
  /// With how many it has.
  [[nodiscard]] std::pair<std::string, std::size_t> busiest_machine() const;
  void close_oldest_of(const std::string& machine);

  boost::asio::io_context& io_;
  const Options options_;
  const std::uint16_t port_;
  std::list<Entrance> entrances_;
  std::deque<Step> steps_;        // of TLS handshakes; at most one for each stream
  std::vector<Waiting> waiting_;  // oldest first
};

}  // namespace tickferry::detail::tcp
