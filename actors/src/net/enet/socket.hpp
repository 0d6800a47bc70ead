#pragma once
#include <enet/enet.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tickferry/enet.hpp"

namespace tickferry::detail::enet {

struct CloseSocket {
  void operator()(ENetHost* host) const noexcept;
};
using SocketPtr = std::unique_ptr<ENetHost, CloseSocket>;

enum class Callers { heard, ignored };
/// Throws as EnetHost::listen().
SocketPtr open_socket(const ENetAddress& address, const EnetOptions& options, Callers callers);

/// Throws std::invalid_argument.
ENetAddress parse_address(std::string_view address, std::uint16_t port);
std::string text_of(const ENetAddress& address);

}  // namespace tickferry::detail::enet
