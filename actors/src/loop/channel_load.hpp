#pragma once
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "support/counters.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

/// A bit for each channel.
using ChannelSet = std::uint32_t;
static_assert(max_channels <= 32);
constexpr ChannelSet set_of(std::uint8_t channel) noexcept { return ChannelSet{1} << channel; }

/// The bytes of a connection's unfinished commands on each channel but 0, which has the rest. It is one
/// pointer until another channel is used.
class ChannelLoad {
 public:
  ChannelLoad() = default;
  ChannelLoad(const ChannelLoad&) = delete;
  ChannelLoad& operator=(const ChannelLoad&) = delete;
  ~ChannelLoad() { delete table_.load(); }

  /// The game thread, before it gives the command.
  void submit(std::uint8_t channel, std::size_t bytes) {
    if (channel == 0 || bytes == 0) return;
    if (!in_use()) table_.store(new Table);
    Table& table = *table_.load();
    table.submitted[channel].add(bytes);
    table.submitted[all].add(bytes);
  }
  /// The outlet's thread, after it has counted them for the whole connection.
  void finish(std::uint8_t channel, std::size_t bytes) noexcept {
    Table* const table = channel != 0 ? table_.load() : nullptr;
    if (table == nullptr) return;
    for (std::atomic<std::uint64_t>* count : {&table->finished[channel], &table->finished[all]})
      count->store(count->load(std::memory_order_relaxed) + bytes, std::memory_order_release);
  }

  // Any thread.
  [[nodiscard]] bool in_use() const noexcept { return table_.load() != nullptr; }
  /// The channel is not 0.
  [[nodiscard]] std::size_t unfinished(std::uint8_t channel) const noexcept {
    const Table* const table = table_.load();
    if (table == nullptr) return 0;
    const std::uint64_t finished = table->finished[channel].load(std::memory_order_acquire);
    return (QueueDepth{0, table->submitted[channel].get()} - QueueDepth{0, finished}).bytes;
  }
  [[nodiscard]] std::size_t unfinished_on_all() const noexcept { return unfinished(all); }

 private:
  static constexpr std::uint8_t all = 0;  // channel 0's place holds the sum of the others

  struct Table {
    std::array<Counter, max_channels> submitted{};
    std::array<std::atomic<std::uint64_t>, max_channels> finished{};
  };

  std::atomic<Table*> table_{nullptr};
};

}  // namespace tickferry::detail
