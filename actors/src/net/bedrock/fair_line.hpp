#pragma once
#include <algorithm>
#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tickferry::detail::authority {

/// A bounded queue in which machines take turns. Unlike a Crowd's, its items differ in weight, and a machine
/// with many delays another by only one. An `Item` has a `machine` and a `weight`. One thread at a time.
template <class Item>
class FairLine {
 public:
  explicit FairLine(std::size_t capacity) noexcept : capacity_{capacity} {}

  [[nodiscard]] bool empty() const noexcept { return shares_.empty(); }

  /// To make room, the newest of the machine that holds the most go to `displaced`. If that is the item's own
  /// machine, it returns false and leaves the item alone.
  bool push(Item& item, std::vector<Item>& displaced) {
    const auto own = shares_.find(item.machine);
    const std::size_t own_weight = item.weight + (own != shares_.end() ? own->second.weight : 0);
    while (weight_ + item.weight > capacity_) {
      const auto heaviest = std::max_element(shares_.begin(), shares_.end(), [](auto& left, auto& right) {
        return left.second.weight < right.second.weight;
      });
      if (heaviest == shares_.end() || heaviest->second.weight <= own_weight) return false;
      displaced.push_back(take(heaviest, heaviest->second.items.end() - 1));
    }
    const auto [share, is_new] = shares_.try_emplace(item.machine);
    if (is_new) turns_.push_back(share);
    weight_ += item.weight;
    share->second.weight += item.weight;
    share->second.items.push_back(std::move(item));
    return true;
  }

  /// It is not empty.
  Item pop() {
    const auto share = turns_.front();
    turns_.push_back(share);
    turns_.pop_front();
    return take(share, share->second.items.begin());
  }

 private:
  struct Share {
    std::deque<Item> items;
    std::size_t weight = 0;
  };
  using Shares = std::map<std::string, Share>;

  Item take(typename Shares::iterator share, const typename std::deque<Item>::iterator& place) {
    Item item = std::move(*place);
    share->second.items.erase(place);
    share->second.weight -= item.weight;
    weight_ -= item.weight;
    if (share->second.items.empty()) {
      std::erase(turns_, share);
      shares_.erase(share);
    }
    return item;
  }

  std::size_t capacity_;
  std::size_t weight_ = 0;
  Shares shares_;
  std::deque<typename Shares::iterator> turns_;
};

}  // namespace tickferry::detail::authority
