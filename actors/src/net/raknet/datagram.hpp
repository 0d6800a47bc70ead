#pragma once
// RakNet's datagrams, read without RakNet, which trusts every field.
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "tickferry/bytes.hpp"

namespace tickferry::detail::raknet {

/// Marks the datagrams that belong to no connection.
inline constexpr std::array<std::uint8_t, 16> offline_mark{0x00, 0xff, 0xff, 0x00, 0xfe, 0xfe, 0xfe, 0xfe,
                                                           0xfd, 0xfd, 0xfd, 0xfd, 0x12, 0x34, 0x56, 0x78};
inline constexpr std::size_t ordering_channels = 32;

struct ListPing {
  std::uint64_t time;
  bool only_if_open;
};
/// The first step of connecting, whose size probes the path.
struct Probe {
  std::uint8_t protocol;
};
/// The second, which asks for a place.
struct Knock {
  std::uint16_t mtu;
  std::uint64_t guid;
};

/// Says which datagrams have arrived, or which have not.
struct Receipts {
  std::size_t datagrams;  // that its ranges cover
};

struct MessageHeader {
  enum class Order : std::uint8_t { none, sequenced, ordered };
  struct Place {
    Order order = Order::none;
    std::uint8_t channel = 0;
    std::uint32_t index = 0;     // of the ordered message that it is, or comes before
    std::uint32_t sequence = 0;  // among the sequenced ones before that
    bool operator==(const Place&) const = default;
  };
  struct Piece {
    std::uint32_t count;
    std::uint16_t id;
    std::uint32_t index;
  };

  std::size_t size = 0;
  std::optional<std::uint32_t> number;  // if it is reliable
  Place place;
  std::optional<Piece> piece;
};

struct Messages {
  std::uint32_t number;
  std::vector<MessageHeader> headers;
};

struct Junk {};
using Datagram = std::variant<Junk, ListPing, Probe, Knock, Receipts, Messages>;

/// Junk, unless it is whole and is something that RakNet's own client could send.
Datagram read_datagram(ByteView bytes);

}  // namespace tickferry::detail::raknet
