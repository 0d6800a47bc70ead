#pragma once
#include <functional>
#include <memory>
#include <string>

#include "http/message.hpp"
#include "net/tcp/tls.hpp"
#include "platform/sockets.hpp"

namespace tickferry::detail::http {

/// Serves one request per connection. One thread reads and writes for all clients, and workers run the route,
/// so a client that is silent or stops reading holds no worker.
class Listener;

/// Requests with workers and a queue of their own, so that they and the others never wait behind each other.
struct SideLane {
  std::function<bool(const Request&)> takes{};  // on the I/O thread
  std::size_t workers = 0;
};

/// `name` starts the names of its threads. Destroying it waits for the routes that are running, and for no
/// client. A request for `prompt_path` is answered on the I/O thread, so that it waits behind no other; its
/// route must be quick, and read no body.
std::shared_ptr<Listener> start_listener(platform::Descriptor socket, const std::string& name,
                                         std::size_t workers, Route route, std::string prompt_path,
                                         std::shared_ptr<tls::Certificate> certificate = nullptr,
                                         SideLane side = {});

}  // namespace tickferry::detail::http
