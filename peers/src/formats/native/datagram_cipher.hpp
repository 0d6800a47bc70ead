#pragma once
#include <bitset>
#include <optional>
#include <vector>

#include "formats/aes.hpp"
#include "formats/native/lanes.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

/// Which counters of a lane have been received.
class ReplayWindow {
 public:
  static constexpr std::size_t size = 1024;

  [[nodiscard]] std::uint64_t next() const noexcept { return next_; }
  /// False too for one that is so old that nobody knows.
  [[nodiscard]] bool is_new(std::uint64_t counter) const noexcept {
    return counter >= next_ || (next_ - counter <= size && !seen_[next_ - counter - 1]);
  }
  void mark(std::uint64_t counter) noexcept {
    if (counter >= next_) {
      seen_ <<= counter + 1 - next_;
      next_ = counter + 1;
    }
    seen_[next_ - counter - 1] = true;
  }

 private:
  std::uint64_t next_ = 0;
  std::bitset<size> seen_;  // from the newest back
};

/// Both directions of the ciphers `aes-gcm-datagram` and `aes-gcm-salted`.
class DatagramCipher {
 public:
  /// `header` is the first byte of that direction's frames.
  void set_outbound_key(const Key& key, std::uint8_t header) {
    sealer_.emplace(key);
    outbound_header_ = header;
  }
  void set_inbound_key(const Key& key) { opener_.emplace(key); }
  [[nodiscard]] bool seals() const noexcept { return sealer_.has_value(); }
  [[nodiscard]] bool opens() const noexcept { return opener_.has_value(); }

  /// Replaces the content of `frame`.
  void seal(Lane lane, ByteView payload, Buffer& frame);
  /// Replaces the content of `payload`. Nothing for an unreliable frame that is discarded. Throws Fault.
  std::optional<FrameKind> open(ByteView frame, Buffer& payload);

 private:
  std::optional<Sealer> sealer_;
  std::optional<Opener> opener_;
  // A connection uses few lanes.
  std::vector<std::pair<Lane, std::uint64_t>> sent_;
  std::vector<std::pair<Lane, ReplayWindow>> received_;
  std::uint8_t outbound_header_ = datagram_header;
  bool proven_ = false;  // a frame has shown that the peer has the key
};

}  // namespace tickferry::detail
