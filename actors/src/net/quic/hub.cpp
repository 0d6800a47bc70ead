#include "net/quic/hub.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "net/gathering.hpp"
#include "net/quic/link.hpp"
#include "platform/platform.hpp"
#include "support/io_thread.hpp"

namespace tickferry::detail::quic {

void Hub::start(Stray stray) {
  stray_ = std::move(stray);
  reader_ = start_io_thread("tf-quic", [this] { read(); });
  try {
    worker_ = start_io_thread("tf-quic-door", [this] { serve(); });
  } catch (...) {
    stop();  // to destroy the reader's thread would end the process
    throw;
  }
}

std::vector<std::shared_ptr<Link>> Hub::all_links() {
  const Lock lock{mutex_};
  std::vector<std::shared_ptr<Link>> all;
  all.reserve(links_.size());
  for (const auto& [address, link] : links_) all.push_back(link);
  return all;
}

void Hub::wind_down() {
  for (const auto& link : all_links()) link->wind_down();
}

void Hub::stop() {
  const TimePoint deadline = read_clock(nullptr) + std::chrono::seconds{1};
  for (const auto& link : all_links()) {
    while (link->is_delivering() && read_clock(nullptr) < deadline)
      platform::sleep_briefly(std::chrono::milliseconds{1});
  }
  Lock lock{mutex_};
  stopped_ = true;
  const auto unserved = std::exchange(turns_, {});
  lock.unlock();
  look_again_.raise();
  has_turn_.notify_all();
  for (std::thread* thread : {&reader_, &worker_}) {
    if (thread->joinable()) thread->join();
  }
  stray_ = {};
  for (const auto& link : all_links()) link->drop();
}

void Hub::watch(const std::shared_ptr<UdpSocket>& socket) {
  const Lock lock{mutex_};
  sockets_.push_back(socket);
  look_again_.raise();
}

void Hub::add(const std::shared_ptr<Link>& link, std::string first_id) {
  const Lock lock{mutex_};
  if (routes_in_use_.size() < 4 * links_.size()) routes_in_use_.assign(2 * routes_in_use_.size(), {});
  links_.emplace(link.get(), link);
  if (!first_id.empty()) first_ids_.emplace(first_id, link.get());
  link->place.first_id = std::move(first_id);
}

void Hub::remove(Link& link) {
  Lock lock{mutex_};
  const auto entry = links_.extract(&link);
  if (entry.empty()) return;
  for (const Route route : std::exchange(link.place.routes, {})) forget(route);
  first_ids_.erase(link.place.first_id);
  set_timer(link, never);
  lock.unlock();
}

void Hub::add_route(Link& link, Route route) {
  const Lock lock{mutex_};
  if (!links_.contains(&link)) return;
  link.place.routes.reserve(link.place.routes.size() + 1);
  if (routes_.emplace(route, &link).second) link.place.routes.push_back(route);
}

void Hub::remove_route(Link& link, Route route) {
  const Lock lock{mutex_};
  if (std::erase(link.place.routes, route) != 0) forget(route);
}

void Hub::forget(Route route) {
  routes_.erase(route);
  routes_in_use_[route & (routes_in_use_.size() - 1)] = {};
}

void Hub::enqueue(std::shared_ptr<Link> link, Rank rank) {
  const Lock lock{mutex_};
  if (stopped_) return;
  turns_[static_cast<std::size_t>(rank)].push_back(std::move(link));
  has_turn_.notify_one();
}

// Most wishes are later than the last. Those leave the timer as it is, and so take no lock.
void Hub::arm(Link& link, TimePoint due) {
  link.place.due = due;
  if (due >= link.place.armed.load()) return;
  const Lock lock{mutex_};
  if (!links_.contains(&link)) return;
  set_timer(link, due);
  if (due >= asleep_until_) return;
  asleep_until_ = due;
  look_again_.raise();
}

void Hub::set_timer(Link& link, TimePoint time) {
  Place& place = link.place;
  if (place.armed.exchange(never) != never) timers_.erase(place.timer);
  if (time == never) return;
  place.timer = timers_.emplace(time, &link);
  place.armed = time;
}

TimePoint Hub::fire_timers() {
  const TimePoint now = read_clock(nullptr);
  Lock lock{mutex_};
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Link& link = *timers_.begin()->second;
    set_timer(link, never);
    if (const TimePoint due = link.place.due; due > now) {
      set_timer(link, due);
      continue;
    }
    std::shared_ptr<Link> kept = links_.at(&link);
    lock.unlock();
    std::exchange(kept, nullptr)->wake();
    lock.lock();
  }
  return asleep_until_ = timers_.empty() ? never : timers_.begin()->first;
}

void Hub::read() {
  const platform::FineTimers for_pacing;
  const auto datagrams = std::make_unique<std::array<UdpSocket::Incoming, UdpSocket::most_at_once>>();
  std::vector<std::shared_ptr<UdpSocket>> sockets;
  std::vector<platform::Watch> watches;
  Gathering gathering;
  Duration pause{};
  for (std::size_t read = 0, peers = 0;;) {
    sockets.clear();
    watches.assign(1, {look_again_.get()});
    {
      const Lock lock{mutex_};
      if (stopped_) return;
      peers = links_.size();
      std::erase_if(sockets_, [](const auto& socket) { return socket.expired(); });
      for (const auto& weak : sockets_) {
        if (auto socket = weak.lock()) watches.push_back({sockets.emplace_back(std::move(socket))->get()});
      }
    }
    const TimePoint next_timer = fire_timers();
    const bool pauses = pause > Duration::zero();
    if (pauses) platform::sleep_briefly(std::chrono::ceil<std::chrono::microseconds>(pause));
    if (pauses && sockets.size() == 1) {
      watches.back().ready = true;  // as good as sure, so it is not asked
    } else {
      platform::wait_for_any(watches, next_timer);
    }
    if (watches.front().ready) look_again_.clear();
    bool has_more = false;
    for (std::size_t index = 0; index < sockets.size(); ++index) {
      const std::size_t count = watches[index + 1].ready ? sockets[index]->receive(*datagrams) : 0;
      pass_on(std::span{*datagrams}.first(count));
      read += count;
      has_more = has_more || count == datagrams->size();
    }
    // A wait that nobody knows of would pass for a queue on the path.
    pause = has_more || !UdpSocket::tells_waits
                ? Duration{}
                : gathering.after(std::exchange(read, 0), peers, read_clock(nullptr));
  }
}

// All are looked up first, so that their links' memory is fetched side by side.
void Hub::pass_on(std::span<const UdpSocket::Incoming> datagrams) {
  const TimePoint now = read_clock(nullptr);
  std::array<std::shared_ptr<Link>, UdpSocket::most_at_once> links;
  Lock lock{mutex_};
  std::array<Link*, UdpSocket::most_at_once> found{};
  for (std::size_t index = 0; index < datagrams.size(); ++index) {
    found[index] = find(datagrams[index]);
    if (found[index] != nullptr) found[index]->expect_datagram();
  }
  for (std::size_t index = 0; index < datagrams.size(); ++index) {
    if (found[index] != nullptr) links[index] = found[index]->shared_from_this();
  }
  lock.unlock();
  for (WorkingSets::Arrivals arrivals; const auto& link : std::span{links}.first(datagrams.size())) {
    if (link) arrivals.add(link->working_set);
  }
  for (std::size_t index = 0; index < datagrams.size(); ++index) {
    const UdpSocket::Incoming& datagram = datagrams[index];
    if (!links[index]) {  // one before it may have made its link
      lock.lock();
      if (Link* const link = find(datagram)) links[index] = link->shared_from_this();
      lock.unlock();
    }
    if (links[index]) {
      links[index]->receive(datagram, now - datagram.waited);
    } else if (stray_) {
      stray_(datagram, now);
    }
  }
}

Link* Hub::find(const UdpSocket::Incoming& datagram) {
  ngtcp2_version_cid ids{};
  if (datagram.size == 0 ||
      ngtcp2_pkt_decode_version_cid(&ids, datagram.bytes.data(), datagram.size, sizeof(Route)) != 0)
    return nullptr;
  Route route = 0;
  std::memcpy(&route, ids.dcid, std::min(ids.dcidlen, sizeof route));
  if (ids.dcidlen == sizeof route) {
    auto& used = routes_in_use_[route & (routes_in_use_.size() - 1)];
    if (used.first == route && used.second != nullptr) return used.second;
    if (const auto own = routes_.find(route); own != routes_.end()) return (used = *own).second;
  }
  const auto first = first_ids_.find(text_of({ids.dcid, ids.dcidlen}));
  return first == first_ids_.end() ? nullptr : first->second;
}

// Players come first, but they must not keep newcomers out for good.
void Hub::serve() {
  for (std::size_t turn = 1;; ++turn) {
    Lock lock{mutex_};
    const auto waits = [](const auto& queue) { return !queue.empty(); };
    has_turn_.wait(lock, [&] { return stopped_ || std::any_of(turns_.begin(), turns_.end(), waits); });
    if (stopped_) return;
    auto& due = turns_[(turn / 32) % turns_.size()];
    auto& queue = turn % 32 == 0 && waits(due) ? due : *std::find_if(turns_.begin(), turns_.end(), waits);
    const std::shared_ptr<Link> link = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    link->work(true);
  }
}

}  // namespace tickferry::detail::quic
