#include "game/send/receipts.hpp"

#include <algorithm>

namespace tickferry::detail {

// Verdicts come in any order, so the settled entries are swept out once they are the greater part.
void Receipts::settle(ReceiptNumber number, bool arrived) {
  const auto found = std::partition_point(awaited_.begin(), awaited_.end(),
                                          [number](const Awaited& each) { return each.number < number; });
  if (found == awaited_.end() || found->number != number || found->settled) return;
  due_.push({found->tag, arrived});
  found->settled = true;
  if (++settled_ * 2 < awaited_.size()) return;
  std::erase_if(awaited_, [](const Awaited& each) { return each.settled; });
  settled_ = 0;
}

void Receipts::give_up_all() {
  for (const Awaited& each : awaited_) {
    if (!each.settled) give_up(each.tag);
  }
  awaited_.clear();
  settled_ = 0;
}

}  // namespace tickferry::detail
