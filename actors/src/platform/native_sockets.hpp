#pragma once
// The system's socket headers, and the steps of sockets.cpp that each system takes in its own way.
#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#endif

#include "platform/sockets.hpp"

namespace tickferry::detail::platform {

/// Before any other use of the system's socket library.
void start_sockets();
std::string lookup_failure(int code);
/// It does not block.
Descriptor open_socket(int family, int type);
/// Before bind(). It shares its port with nobody, and where the system allows that too, may take one whose
/// last connections are still closing.
bool claim_port(NativeSocket listener);
/// Whether connect() failed only because it does not block.
bool is_in_progress(std::error_code error);
void poll_sockets(std::span<pollfd> sockets, int milliseconds);

inline void set_option(NativeSocket socket, int level, int name, int value) noexcept {
  setsockopt(socket, level, name, reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace tickferry::detail::platform
