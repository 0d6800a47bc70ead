#include "net/raknet/datagram.hpp"

#include <algorithm>

namespace tickferry::detail::raknet {
namespace {

/// Past the end it gives zeros, and is broken.
class FieldReader {
 public:
  explicit FieldReader(ByteView bytes) : rest_{bytes} {}

  ByteView take(std::size_t size) {
    require(size <= rest_.size());
    const ByteView taken = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  template <class Number>
  Number big_endian() {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : take(sizeof(Number))) value = value << 8U | byte;
    return static_cast<Number>(value);
  }
  std::uint8_t byte() { return big_endian<std::uint8_t>(); }
  /// RakNet's counters have three bytes, the lowest first.
  std::uint32_t counter() {
    std::uint32_t value = 0;
    for (const std::uint8_t byte : take(3)) value = value >> 8U | std::uint32_t{byte} << 16U;
    return value;
  }
  void mark() {
    const auto taken = take(offline_mark.size());
    require(std::equal(taken.begin(), taken.end(), offline_mark.begin(), offline_mark.end()));
  }

  void require(bool holds) noexcept { broken_ = broken_ || !holds; }
  [[nodiscard]] bool broken() const noexcept { return broken_; }
  [[nodiscard]] bool only_padding_is_left() const {
    return std::all_of(rest_.begin(), rest_.end(), [](std::uint8_t byte) { return byte == 0; });
  }

 private:
  ByteView rest_;
  bool broken_ = false;
};

Receipts read_receipts(FieldReader& reader) {
  Receipts receipts{};
  for (auto ranges = reader.big_endian<std::uint16_t>(); ranges != 0 && !reader.broken(); --ranges) {
    const bool single = reader.byte() != 0;
    const std::uint32_t first = reader.counter();
    const std::uint32_t last = single ? first : reader.counter();
    reader.require(first <= last);
    receipts.datagrams += last - first + 1;
  }
  return receipts;
}

MessageHeader read_message(FieldReader& reader) {
  enum Kind : unsigned { unreliable, unreliable_sequenced, reliable, reliable_ordered, reliable_sequenced };
  const unsigned flags = reader.byte();
  const unsigned kind = flags >> 5U;
  const unsigned bits = reader.big_endian<std::uint16_t>();
  reader.require(kind <= reliable_sequenced && bits != 0);

  MessageHeader header;
  header.size = (bits + 7) / 8;
  if (kind >= reliable) header.number = reader.counter();
  if (kind == reliable_ordered) header.place.order = MessageHeader::Order::ordered;
  if (kind == unreliable_sequenced || kind == reliable_sequenced) {
    header.place.order = MessageHeader::Order::sequenced;
    header.place.sequence = reader.counter();
  }
  if (header.place.order != MessageHeader::Order::none) {
    header.place.index = reader.counter();
    header.place.channel = reader.byte();
    reader.require(header.place.channel < ordering_channels);
  }
  if ((flags & 0x10U) != 0) {
    const MessageHeader::Piece piece{reader.big_endian<std::uint32_t>(), reader.big_endian<std::uint16_t>(),
                                     reader.big_endian<std::uint32_t>()};
    // RakNet would keep an unreliable message's other pieces for ever, and write past a piece of odd bits.
    reader.require(kind >= reliable && piece.index < piece.count &&
                   (bits % 8 == 0 || piece.index + 1 == piece.count));
    header.piece = piece;
  }
  reader.take(header.size);
  return header;
}

Datagram read_fields(FieldReader& reader) {
  const unsigned first = reader.byte();
  if (first >= 0xe0) reader.take(4);  // an arrival rate
  if (first >= 0xa0) return read_receipts(reader);
  if (first >= 0x80) {
    Messages messages{reader.counter(), {}};
    while (!reader.broken() && !reader.only_padding_is_left())
      messages.headers.push_back(read_message(reader));
    return messages;
  }
  if (first == 1 || first == 2) {
    const ListPing ping{reader.big_endian<std::uint64_t>(), first == 2};
    reader.mark();
    return ping;
  }
  reader.mark();
  if (first == 5) return Probe{reader.byte()};
  reader.require(first == 7);
  reader.take(reader.byte() == 4 ? 6 : 28);  // our address, as IPv4 or IPv6
  return Knock{reader.big_endian<std::uint16_t>(), reader.big_endian<std::uint64_t>()};
}

}  // namespace

Datagram read_datagram(ByteView bytes) {
  FieldReader reader{bytes};
  Datagram datagram = read_fields(reader);
  if (reader.broken()) return Junk{};
  return datagram;
}

}  // namespace tickferry::detail::raknet
