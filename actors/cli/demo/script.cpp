#include "demo/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace tickferry::cli {

Script::Script(const Trace& trace) {
  bytes_.reserve(trace.bytes);  // so that the views stay valid
  for (const TraceTick& tick : trace.ticks) {
    first_of_tick_.push_back(packets_.size());
    for (const Bytes& packet : tick.packets) {
      packets_.emplace_back(&*bytes_.insert(bytes_.end(), packet.begin(), packet.end()), packet.size());
    }
  }
}

Stream::Stream(const Script& script, std::size_t player, std::uint64_t ticks)
    : script_{&script},
      first_tick_{player * 7 % script.ticks()},
      ticks_{ticks},
      total_{due(ticks)},
      cursor_{script.packets().begin() + static_cast<std::ptrdiff_t>(script.packets_before(first_tick_))} {}

std::uint64_t Stream::due(std::uint64_t ticks) const noexcept {
  return script_->packets_before(first_tick_ + std::min(ticks, ticks_)) -
         script_->packets_before(first_tick_);
}

void Verifier::check(ByteView packet) {
  if (expected_.position() == expected_.total()) {
    throw std::runtime_error{fmt::format("a packet arrived after the last of {}", expected_.total())};
  }
  const ByteView wanted = expected_.packet();
  if (!std::equal(packet.begin(), packet.end(), wanted.begin(), wanted.end())) {
    throw std::runtime_error{
        fmt::format("packet {} is not the one that was sent: it was changed, reordered or lost",
                    expected_.position() + 1)};
  }
  expected_.advance();
}

void Verifier::check_complete() const {
  if (expected_.position() == expected_.total()) return;
  throw std::runtime_error{
      fmt::format("packets were lost: {} of {} arrived", expected_.position(), expected_.total())};
}

}  // namespace tickferry::cli
