#pragma once
#include <memory>
#include <string>
#include <vector>

#include "net/driver.hpp"
#include "net/tcp/server.hpp"
#include "net/token/gate.hpp"
#include "net/websocket/link.hpp"

namespace tickferry::detail::websocket {

/// A listener's port. It reads each peer's request, and refuses it or offers a link to the game. After its
/// constructor, it is the I/O thread's.
class Door {
 public:
  /// Throws std::runtime_error if the port or a file cannot be used.
  Door(boost::asio::io_context& io, Links& links, const ListenRequest& request, const Settings& settings,
       const TransportDriver::Logger& log);

  [[nodiscard]] std::uint16_t port() const noexcept { return server_.port(); }
  void close() { server_.close(); }

 private:
  struct Caller;
  struct Refusal {
    boost::beast::http::status status;
    const char* words;
  };

  Door(boost::asio::io_context& io, Links& links, const ListenRequest& request, const Settings& settings,
       const TransportDriver::Logger& log, std::vector<platform::Descriptor> sockets);

  bool admits(const std::string& address);
  void read_request(const tcp::StreamPtr& stream);
  [[nodiscard]] std::optional<Refusal> refusal_of(const Caller& caller, ErrorCode error,
                                                  std::size_t size) const;
  void refuse(const tcp::StreamPtr& stream, Refusal refusal);
  void let_in(const Caller& caller);

  Links& links_;
  const Settings settings_;
  const std::shared_ptr<AcceptQueue> queue_;
  const std::string path_;
  const std::vector<std::string> origins_;
  const bool encrypted_;
  const std::shared_ptr<TokenGate> gate_;  // null if it asks for no token
  const TransportDriver::Logger log_;
  tcp::Server server_;
};

}  // namespace tickferry::detail::websocket
