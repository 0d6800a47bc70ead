#pragma once
#include <memory>
#include <string>

#include "http/message.hpp"
#include "platform/platform.hpp"

namespace tickferry::detail::http {

/// Serves one request per connection. One thread reads and writes for all clients, and workers run the route,
/// so a client that is silent or stops reading holds no worker.
class Listener {
 public:
  /// `name` starts the names of its threads.
  Listener(platform::Descriptor socket, const std::string& name, std::size_t workers, Route route);
  /// Waits for the routes that are running, and for no client.
  ~Listener();

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace tickferry::detail::http
