#include "game/strangers.hpp"

namespace tickferry::detail {

void Strangers::add(ConnectionId id, const std::string& host, TimePoint now) {
  const std::lock_guard lock{mutex_};
  const auto place = hosts_.try_emplace(host).first;
  by_count_.erase({place->second.size(), &*place});
  place->second.insert(id);
  by_count_.emplace(place->second.size(), &*place);
  all_.emplace(id, Entry{place, now});
}

void Strangers::remove(ConnectionId id) {
  const std::lock_guard lock{mutex_};
  if (all_.contains(id)) take(id);
}

std::size_t Strangers::count(const std::string& host) const {
  const std::lock_guard lock{mutex_};
  return count_locked(host);
}

std::size_t Strangers::count_locked(const std::string& host) const {
  const auto found = hosts_.find(host);
  return found != hosts_.end() ? found->second.size() : 0;
}

std::optional<ConnectionId> Strangers::displace_within(const std::string& host, TimePoint now) {
  const std::lock_guard lock{mutex_};
  const auto found = hosts_.find(host);
  return found != hosts_.end() ? take_if_overdue(*found->second.begin(), now) : std::nullopt;
}

std::optional<ConnectionId> Strangers::displace_any(const std::string& host, TimePoint now) {
  const std::lock_guard lock{mutex_};
  if (all_.empty()) return std::nullopt;
  const auto& [most, crowded] = *by_count_.rbegin();
  if (most > count_locked(host) + 1) return take(*crowded->second.begin());
  return take_if_overdue(all_.begin()->first, now);
}

std::optional<ConnectionId> Strangers::displace_for_player() {
  const std::lock_guard lock{mutex_};
  return all_.empty() ? std::nullopt : std::optional{take(*by_count_.rbegin()->second->second.begin())};
}

std::optional<ConnectionId> Strangers::take_if_overdue(ConnectionId id, TimePoint now) {
  return now - all_.at(id).since >= patience ? std::optional{take(id)} : std::nullopt;
}

// It allocates nothing, since a connection that closes must not fail to leave.
ConnectionId Strangers::take(ConnectionId id) {
  const Hosts::iterator host = all_.extract(id).mapped().host;
  auto rank = by_count_.extract({host->second.size(), &*host});
  host->second.erase(id);
  if (host->second.empty()) {
    hosts_.erase(host);
  } else {
    rank.value().first = host->second.size();
    by_count_.insert(std::move(rank));
  }
  return id;
}

}  // namespace tickferry::detail
