#pragma once
// What runs a job, and what is counted about it.
#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "job.hpp"
#include "tickferry/detail/histogram.hpp"

namespace tickferry::detail {

inline constexpr std::size_t cache_line = 64;

struct Handler {
  std::string name;
  const std::type_info* message = nullptr;
  std::string address{};
  OwnerState* owner = nullptr;
  bool defers = false;
  std::function<void(Job&)> call{};
  std::atomic<bool> has_deferred{false};  // a promise of its own has outlasted its call
  alignas(cache_line) Histogram wait{};
  Histogram run{};

  [[nodiscard]] HandlerStats stats() const { return {name, run.count(), wait.timing(), run.timing()}; }
};

/// What counts the callables of each name. It only grows. Each name takes 4 KiB, and is a label in a host's
/// metrics. Under its holder's lock.
class NamedCounters {
 public:
  Handler& of(std::string_view name, Handler& unnamed) {
    constexpr std::size_t most_names = 256;
    constexpr std::size_t longest_name = 128;
    if (name.empty() || name == unnamed.name) return unnamed;
    std::size_t size = std::min(name.size(), longest_name);
    while (size != 0 && size < name.size() && (name[size] & 0xC0) == 0x80) --size;  // inside a character
    name = name.substr(0, size);
    if (const auto found = by_name_.find(name); found != by_name_.end()) return *found->second;
    if (by_name_.size() == most_names) return unnamed;
    auto counters = std::make_unique<Handler>();
    counters->name = name;
    const std::string_view kept = counters->name;
    return *by_name_.emplace(kept, std::move(counters)).first->second;
  }

  void add_to(std::vector<const Handler*>& listed) const {
    for (const auto& [name, counters] : by_name_) listed.push_back(counters.get());
  }

 private:
  std::map<std::string_view, std::unique_ptr<Handler>> by_name_;  // a key views its value
};

/// Any thread.
class OutcomeCounts {
 public:
  void add(Outcome outcome) noexcept {
    counts_[static_cast<std::size_t>(outcome)].fetch_add(1, std::memory_order_relaxed);
  }

  [[nodiscard]] std::map<Outcome, std::uint64_t> read() const {
    std::map<Outcome, std::uint64_t> counts;
    for (std::size_t index = 0; index < counts_.size(); ++index)
      counts[static_cast<Outcome>(index)] = counts_[index].load(std::memory_order_relaxed);
    return counts;
  }

 private:
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Outcome::dropped) + 1> counts_{};
};

}  // namespace tickferry::detail
