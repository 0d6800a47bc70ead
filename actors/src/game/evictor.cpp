#include "game/evictor.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "game/connection_state.hpp"

namespace tickferry::detail {
namespace {

/// A search frees this part of a limit, so that its cost is spread over as much new traffic.
constexpr std::uint64_t headroom_divisor = 16;

using Holder = std::pair<std::uint64_t, Intake*>;

void evict_largest(std::vector<Holder>& holders, std::uint64_t limit, const CloseReason& reason) {
  std::uint64_t held = 0;
  for (const Holder& holder : holders) held += holder.first;
  const std::uint64_t goal = limit - std::max<std::uint64_t>(limit / headroom_divisor, 1);
  const auto holds_less = [](const Holder& left, const Holder& right) { return left.first < right.first; };
  std::make_heap(holders.begin(), holders.end(), holds_less);
  for (; held > goal; holders.pop_back()) {
    std::pop_heap(holders.begin(), holders.end(), holds_less);
    held -= holders.back().first;
    holders.back().second->evict(reason);
  }
}

}  // namespace

struct Evictor::Total {
  QueueDepth (*held_by)(const ConnectionState& connection);
  Cause cause;
  const char* complaint;
  NamedLimit items;
  NamedLimit bytes;
};

void Evictor::note_excess_output(QueueDepth excess) {
  note_excess({[](const ConnectionState& connection) { return connection.outbound(); },
               Cause::send_overflow,
               "unsent data exceeds ",
               {limits->total_send_batches, "limits.total_send_batches"},
               {limits->total_send_bytes, "limits.total_send_bytes"}},
              send_credit_, excess);
}

void Evictor::note_excess_input(QueueDepth excess) {
  note_excess({[](const ConnectionState& connection) { return connection.driver.intake.queued(); },
               Cause::receive_overflow,
               "undecoded frames exceed ",
               {limits->total_receive_frames, "limits.total_receive_frames"},
               {limits->total_receive_bytes, "limits.total_receive_bytes"}},
              receive_credit_, excess);
}

void Evictor::note_excess(const Total& total, Credit& credit, QueueDepth excess) {
  const auto amount = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  credit.items -= amount(excess.items);
  credit.bytes -= amount(excess.bytes);
  if (credit.items >= 0 && credit.bytes >= 0) return;
  credit.items = amount(total.items.value / headroom_divisor);
  credit.bytes = amount(total.bytes.value / headroom_divisor);

  const auto connections = registry_->connections();
  for (const auto& [unit, limit] :
       {std::pair{&QueueDepth::bytes, total.bytes}, std::pair{&QueueDepth::items, total.items}}) {
    std::vector<Holder> holders;
    for (const auto& connection : connections) {
      if (!connection->driver.intake.doomed())
        holders.emplace_back(total.held_by(*connection).*unit, &connection->driver.intake);
    }
    evict_largest(holders, limit.value, {total.cause, total.complaint + limit.text()});
  }
}

}  // namespace tickferry::detail
