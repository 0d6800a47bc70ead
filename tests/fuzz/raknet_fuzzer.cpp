// The check that stands before RakNet. The input is one peer's datagrams. What passes is held against what
// RakNet takes for granted.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "frame_input.hpp"
#include "net/raknet/guard.hpp"

namespace tickferry::test {
namespace {

using namespace detail::raknet;

constexpr std::size_t max_frame = 4000;

/// As RakNet does it, for a conversation that is too short for a counter to wrap.
class Reassembly {
 public:
  void take(const MessageHeader& header) {
    require(header.size != 0 && header.place.channel < ordering_channels,
            "a message has a body and a channel");
    if (header.number && (*header.number >= 1U << 23U || !numbers_.insert(*header.number).second)) return;
    require(header.number.value_or(0) < 100'000, "the list of holes stays short");
    if (!header.piece) return;
    const auto [count, id, index] = *header.piece;
    require(count <= max_frame, "no count asks for much memory");
    std::vector<std::size_t>& sizes = splits_.try_emplace(id, count).first->second;
    require(index < sizes.size() && sizes[index] == 0, "a piece lands in an empty place of its own list");
    sizes[index] = header.size;
    require(std::reduce(sizes.begin(), sizes.end()) <= max_frame, "no frame is too large");
    if (std::count(sizes.begin(), sizes.end(), 0U) == 0) splits_.erase(id);
  }

  [[nodiscard]] std::size_t held() const {
    std::size_t bytes = 0;
    for (const auto& [id, sizes] : splits_) bytes = std::reduce(sizes.begin(), sizes.end(), bytes);
    return bytes;
  }

 private:
  std::set<std::uint32_t> numbers_;
  std::map<std::uint16_t, std::vector<std::size_t>> splits_;
};

void fuzz_peer(const std::vector<Bytes>& datagrams) {
  Guard guard{max_frame};
  Reassembly reassembly;
  for (const Bytes& bytes : datagrams) {
    const Datagram datagram = read_datagram(bytes);
    const std::size_t before = guard.held();
    if (!guard.passes(datagram, {})) continue;
    if (const auto* receipts = std::get_if<Receipts>(&datagram)) {
      require(receipts->datagrams < 10'000 && guard.held() >= before,
              "receipts cost little and free nothing");
      continue;
    }
    for (const MessageHeader& header : std::get<Messages>(datagram).headers) reassembly.take(header);
    require(guard.held() >= reassembly.held(), "all that is held is counted");
    require(guard.held() < std::size_t{8} << 20U, "what is held has a bound");
  }
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tickferry;
  try {
    test::fuzz_peer(test::split_frames({data, size}));
  } catch (const Fault& fault) {
    test::require(*fault.what() != '\0', "a fault has a detail");
  }
  return 0;
}
