#pragma once
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "../platform.hpp"
#include "message.hpp"

namespace tickferry::detail::http {

inline constexpr std::string_view end_of_head = "\r\n\r\n";
/// What a client gets to send its headers, to send its body, and to read the answer.
inline constexpr std::chrono::seconds client_patience{5};

/// Parses a request with cpp-httplib, routes it and formats the answer. One thread at a time.
class Responder {
 public:
  /// `route` and `interrupt` must outlive it.
  Responder(const Route& route, const platform::Event& interrupt);
  ~Responder();

  /// `received` holds at least the whole head. Returns the bytes to send.
  std::string respond(int socket, std::string_view received);

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace tickferry::detail::http
