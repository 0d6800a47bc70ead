#pragma once
// The transports' UDP ports. IPv4 is all that ENet and RakNet have. Any thread.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "platform/udp_socket.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail {

/// At the first of the numbers that the host of `address` stands for. Throws std::runtime_error.
std::shared_ptr<platform::UdpSocket> listen_for_datagrams(const Address& address,
                                                          const std::vector<std::string>& numbers);

struct Ipv4Address {
  std::uint32_t host = 0;  // in the network's byte order
  std::uint16_t port = 0;

  /// Throws std::invalid_argument.
  static Ipv4Address parse(std::string_view host, std::uint16_t port);
  /// Such as "203.0.113.7:5000".
  [[nodiscard]] std::string text() const;
};

/// Of the numbers that the host of `address` stands for. Throws std::runtime_error if none is IPv4.
Ipv4Address first_ipv4(const Address& address, const std::vector<std::string>& numbers);

/// It does not block, and asks for so many bytes of buffer each way. Throws std::system_error.
platform::Descriptor bind_udp(Ipv4Address address, std::size_t buffer);

}  // namespace tickferry::detail
