#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <utility>

namespace tickferry::detail {

/// Peers that hold a place and have not earned it yet, oldest first, counted by their machine's address. One
/// thread at a time.
template <class Item, class Machine = std::uint32_t>
class Crowd {
 public:
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] const Item& oldest() const noexcept { return entries_.front().item; }
  [[nodiscard]] std::size_t count(const Machine& machine) const {
    const auto found = counts_.find(machine);
    return found == counts_.end() ? 0 : found->second;
  }
  /// Whether some machine would still have no fewer places, after it gave one to a machine that has `held`.
  [[nodiscard]] bool can_give_way(std::size_t held) const {
    return !empty() && largest()->machine->second > held + 1;
  }

  void add(Item item, const Machine& machine) {
    ++entries_.emplace_back(Entry{std::move(item), counts_.try_emplace(machine).first}).machine->second;
  }
  Item take_oldest() { return take(entries_.begin()); }
  /// The oldest of the machine that has the most.
  Item give_way() { return take(entries_.begin() + (largest() - entries_.cbegin())); }
  void remove(const Item& item) {
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const Entry& each) { return each.item == item; });
    if (found != entries_.end()) take(found);
  }

 private:
  using Counts = std::map<Machine, std::size_t>;
  struct Entry {
    Item item;
    typename Counts::iterator machine;
  };
  using Entries = std::deque<Entry>;

  [[nodiscard]] typename Entries::const_iterator largest() const {
    return std::max_element(entries_.begin(), entries_.end(), [](const Entry& left, const Entry& right) {
      return left.machine->second < right.machine->second;
    });
  }
  Item take(const typename Entries::iterator& entry) {
    Item item = std::move(entry->item);
    if (--entry->machine->second == 0) counts_.erase(entry->machine);
    entries_.erase(entry);
    return item;
  }

  Entries entries_;
  Counts counts_;
};

}  // namespace tickferry::detail
