#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <utility>
#include <vector>

#include "net/webrtc/dcsctp/association.hpp"
#include "support/fifo.hpp"

namespace tickferry::detail::sctp {

/// Messages on their way to dcSCTP, which they reach in runs of one stream. It would let its streams take
/// turns message by message. Each stretch of lost unreliable ones costs a round trip to give up, so a lost
/// datagram of small messages could then cost dozens. One thread at a time.
class Outbox {
 public:
  struct Entry {
    Message message;
    Delivery delivery;
  };

  void add(Message message, Delivery delivery) {
    auto queue = find(message.stream);
    if (queue == queues_.end()) queue = queues_.insert(queue, {message.stream});
    queue->bytes += message.payload.size();
    queue->entries.push({std::move(message), delivery});
  }

  /// Of the stream whose turn it is. Empty if none has any.
  std::vector<Entry> take_run() {
    constexpr std::size_t enough = 4096;
    std::vector<Entry> run;
    if (queues_.empty()) return run;
    Queue& queue = queues_.front();
    for (std::size_t bytes = 0; bytes < enough && !queue.entries.empty();) {
      const std::size_t size = run.emplace_back(queue.entries.pop()).message.payload.size();
      bytes += size;
      queue.bytes -= size;
    }
    queue.entries.empty() ? queues_.pop_front() : queues_.splice(queues_.end(), queues_, queues_.begin());
    return run;
  }

  std::vector<Entry> remove(std::uint16_t stream) {
    std::vector<Entry> removed;
    const auto queue = find(stream);
    if (queue == queues_.end()) return removed;
    while (!queue->entries.empty()) removed.push_back(queue->entries.pop());
    queues_.erase(queue);
    return removed;
  }

  [[nodiscard]] std::size_t bytes(std::uint16_t stream) const {
    const auto queue = std::find(queues_.begin(), queues_.end(), stream);
    return queue == queues_.end() ? 0 : queue->bytes;
  }

 private:
  struct Queue {
    std::uint16_t stream;
    std::size_t bytes = 0;
    Fifo<Entry> entries{};

    bool operator==(std::uint16_t number) const noexcept { return stream == number; }
  };

  std::list<Queue>::iterator find(std::uint16_t stream) {
    return std::find(queues_.begin(), queues_.end(), stream);
  }

  std::list<Queue> queues_;  // none is empty
};

}  // namespace tickferry::detail::sctp
