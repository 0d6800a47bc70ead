#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tickferry::detail::raknet {

/// The peers that have knocked and not yet connected. They have none of the host's places, so they keep no
/// player out. One thread at a time.
class HalfOpenPeers {
 public:
  struct Address {
    std::uint32_t host;
    std::uint16_t port;
    bool operator==(const Address&) const = default;
  };
  static constexpr std::size_t most = 1024;

  void add(Address address) {
    peers_.push_back(address);
    ++counts_[address.host];
  }
  /// It need not be one.
  void remove(Address address) {
    if (std::erase(peers_, address) != 0 && --counts_[address.host] == 0) counts_.erase(address.host);
  }
  /// With no room for another, the one that gives way: the oldest of the host that has most.
  [[nodiscard]] std::optional<Address> in_the_way() const {
    if (peers_.size() < most) return std::nullopt;
    return *std::ranges::max_element(peers_, {}, [this](Address peer) { return counts_.at(peer.host); });
  }
  [[nodiscard]] std::size_t size() const noexcept { return peers_.size(); }

 private:
  std::vector<Address> peers_;  // oldest first
  std::unordered_map<std::uint32_t, std::size_t> counts_;
};

}  // namespace tickferry::detail::raknet
