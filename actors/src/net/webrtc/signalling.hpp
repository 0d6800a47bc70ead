#pragma once
// The HTTP by which offers come. Its header has none of Beast's.
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "net/driver.hpp"
#include "platform/sockets.hpp"

namespace tickferry::detail::webrtc {

/// A listener's TCP port, and the thread that serves it: one request for each connection.
class Signalling {
 public:
  /// A header that is absent is empty.
  struct Request {
    std::string method{};
    std::string path{};  // without its query
    std::string host{};
    std::string origin{};
    std::string token{};
    std::string body{};
    std::string peer_address{};
    std::string own_address{};
  };
  struct Response {
    unsigned status = 200;
    std::string body{};
    const char* content_type = "text/plain; charset=utf-8";
    std::vector<std::pair<const char*, std::string>> headers{};
  };
  /// On the thread, at most once.
  using Respond = std::function<void(const Response&)>;
  using Handler = std::function<void(const Request&, Respond)>;

  /// Throws std::runtime_error if a file cannot be used.
  static std::unique_ptr<Signalling> serve(platform::Descriptor socket, const ListenRequest& request,
                                           const TransportDriver::Logger& log, Handler handler);
  virtual ~Signalling() = default;

  virtual void start() = 0;
  /// Any thread. What has not run by stop() never does, and is destroyed with this.
  virtual void post(std::function<void()> work) = 0;
  virtual void stop() = 0;
};

}  // namespace tickferry::detail::webrtc
