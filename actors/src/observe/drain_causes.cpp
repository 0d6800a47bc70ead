#include "observe/drain_causes.hpp"

#include <algorithm>
#include <tuple>

#include "observe/seconds.hpp"
#include "support/log.hpp"

namespace tickferry::detail {
namespace {

auto cause_of(const DrainCauses::Entry& entry) noexcept {
  return std::tuple{entry.connection, entry.type, reinterpret_cast<std::uintptr_t>(entry.handler)};
}

bool add_if_same(DrainCauses::Entry& sum, const DrainCauses::Entry& entry) noexcept {
  if (cause_of(sum) != cause_of(entry)) return false;
  sum.runs += entry.runs;
  sum.took += entry.took;
  return true;
}

}  // namespace

void DrainCauses::add(const Entry& entry) noexcept {
  if (!entries_.empty() && add_if_same(entries_.back(), entry)) return;
  if (entries_.size() == capacity) keep_longest(capacity / 4);
  entries_.push_back(entry);
}

std::span<const DrainCauses::Entry> DrainCauses::keep_longest(std::size_t most) noexcept {
  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& left, const Entry& right) { return cause_of(left) < cause_of(right); });
  auto end = entries_.begin();
  for (const Entry& entry : entries_) {
    if (end == entries_.begin() || !add_if_same(end[-1], entry)) *end++ = entry;
  }
  const auto kept = entries_.begin() + std::min(end - entries_.begin(), static_cast<std::ptrdiff_t>(most));
  std::partial_sort(entries_.begin(), kept, end,
                    [](const Entry& left, const Entry& right) { return left.took > right.took; });
  entries_.erase(kept, entries_.end());
  return entries_;
}

std::vector<DrainCause> DrainCauses::describe(const MeterContext& context) {
  std::vector<DrainCause> causes;
  for (const Entry& cause : keep_longest(8)) {
    causes.push_back({.handler = printable(cause.handler, 128),
                      .type = cause.type,
                      .connection = cause.connection,
                      .connection_name = context.name_of_connection(cause.connection),
                      .runs = cause.runs,
                      .seconds = seconds(cause.took)});
  }
  return causes;
}

}  // namespace tickferry::detail
