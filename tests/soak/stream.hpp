#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

#include "tickferry/connection.hpp"

namespace tickferry::soak {

inline void require(bool holds, const std::string& promise) {
  if (!holds) throw std::runtime_error{promise};
}

/// One direction of one connection, at both its ends. Each packet is a function of its kind and number, so
/// the receiver knows every byte that must come.
class Stream {
 public:
  enum class Kind : std::uint8_t { event, snapshot, hint };

  explicit Stream(std::uint64_t seed) : seed_{seed} {}

  static bool is_unreliable(ByteView bytes) {
    return Kind{bytes[0]} == Kind::snapshot || Kind{bytes[0]} == Kind::hint;
  }

  /// Reliable packets that have not arrived.
  [[nodiscard]] std::uint32_t outstanding() const { return sent_[0] - events_heard_; }

  void send(const Connection& to, Kind kind) {
    constexpr std::array reliabilities{Reliability::reliable_ordered, Reliability::unreliable_sequenced,
                                       Reliability::unreliable};
    const auto index = static_cast<std::size_t>(kind);
    const SendResult result =
        to.send(packet(kind, sent_.at(index)), {.reliability = reliabilities.at(index)});
    if (result == SendResult::queued || result == SendResult::congested) ++sent_.at(index);
  }

  /// Returns what is wrong with it, or null.
  const char* hear(ByteView bytes) {
    if (bytes.size() < header || bytes[0] >= sent_.size()) return "a packet is garbled";
    const auto kind = static_cast<Kind>(bytes[0]);
    std::uint32_t number = 0;
    std::memcpy(&number, &bytes[1], sizeof number);
    if (number >= sent_.at(bytes[0]) || text_of(bytes) != text_of(packet(kind, number)))
      return "a packet is garbled";
    if (kind == Kind::event && number != events_heard_++)
      return "a reliable packet is lost, repeated or late";
    if (kind == Kind::snapshot && number < std::exchange(next_snapshot_, number + 1))
      return "a sequenced packet is repeated or late";
    return nullptr;
  }

 private:
  static constexpr std::size_t header = 5;
  static constexpr std::size_t longest = 8000;

  static const Bytes& text() {
    static const Bytes letters = [] {
      std::minstd_rand random{1};
      Bytes made(std::size_t{1} << 16U);
      for (std::uint8_t& letter : made) letter = static_cast<std::uint8_t>('a' + random() % 8);
      return made;
    }();
    return letters;
  }

  /// Mostly short, and now and then of several datagrams.
  ByteView packet(Kind kind, std::uint32_t number) {
    std::minstd_rand random{static_cast<std::uint32_t>(seed_) + number * 3 +
                            static_cast<std::uint32_t>(kind)};
    random.discard(1);
    const std::size_t size = random() % (random() % (kind == Kind::event ? 500 : 10) == 0 ? longest : 40);
    scratch_.resize(header + size);
    scratch_[0] = static_cast<std::uint8_t>(kind);
    std::memcpy(&scratch_[1], &number, sizeof number);
    std::copy_n(&text()[random() % (text().size() - longest)], size, scratch_.begin() + header);
    return scratch_;
  }

  std::uint64_t seed_;
  std::array<std::uint32_t, 3> sent_{};
  std::uint32_t events_heard_ = 0;
  std::uint32_t next_snapshot_ = 0;
  Bytes scratch_;
};

}  // namespace tickferry::soak
