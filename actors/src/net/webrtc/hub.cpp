#include "net/webrtc/hub.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "net/webrtc/link.hpp"
#include "platform/platform.hpp"
#include "support/io_thread.hpp"

namespace tickferry::detail::webrtc {

void Hub::start(Door& door) {
  door_ = &door;
  reader_ = start_io_thread("tf-webrtc", [this] { read(); });
}

std::vector<std::shared_ptr<Link>> Hub::all_links() {
  const Lock lock{mutex_};
  std::vector<std::shared_ptr<Link>> all;
  all.reserve(links_.size());
  for (const auto& [name, link] : links_) all.push_back(link);
  return all;
}

void Hub::wind_down() {
  for (const auto& link : all_links()) link->close({Cause::shutdown}, false);
}

void Hub::stop() {
  if (!reader_.joinable()) return;
  wind_down();
  const TimePoint deadline = read_clock(nullptr) + std::chrono::seconds{1};
  for (const auto& link : all_links()) {
    while (!link->is_finished() && read_clock(nullptr) < deadline)
      platform::sleep_briefly(std::chrono::milliseconds{1});
  }
  Lock lock{mutex_};
  stopped_ = true;
  lock.unlock();
  look_again_.raise();
  reader_.join();
}

void Hub::clear() {
  for (const auto& link : all_links()) link->drop();
  routes_.clear();
  socket_.reset();
  Lock lock{mutex_};
  const auto links = std::exchange(links_, {});
  timers_.clear();
  lock.unlock();
}

void Hub::add(const std::shared_ptr<Link>& link) {
  {
    const Lock lock{mutex_};
    links_.emplace(link->ice_name, link);
  }
  link->flush();  // which arms its deadline
}

void Hub::remove(Link& link) {
  for (const platform::SocketAddress& address : std::exchange(link.routes, {})) routes_.erase(address);
  const Lock lock{mutex_};
  links_.erase(link.ice_name);  // the reader still has it in hand
}

void Hub::arm(std::weak_ptr<Link> link, TimePoint time) {
  const Lock lock{mutex_};
  if (stopped_) return;
  timers_.emplace(time, std::move(link));
  if (time >= asleep_until_) return;
  asleep_until_ = time;
  look_again_.raise();
}

// Only so many at a time, since each may arm itself again at once.
std::optional<TimePoint> Hub::fire_timers() {
  const TimePoint now = read_clock(nullptr);
  Lock lock{mutex_};
  for (int left = 256; left != 0 && !timers_.empty() && timers_.begin()->first <= now; --left) {
    const auto timer = timers_.extract(timers_.begin());
    lock.unlock();
    if (const std::shared_ptr<Link> link = timer.mapped().lock()) link->serve(timer.key());
    lock.lock();
  }
  asleep_until_ = timers_.empty() ? never : timers_.begin()->first;
  return stopped_ ? std::nullopt : std::optional{asleep_until_};
}

void Hub::read() {
  const auto datagrams = std::make_unique<std::array<Incoming, platform::UdpSocket::most_at_once>>();
  while (const std::optional<TimePoint> due = fire_timers()) {
    std::array<platform::Watch, 2> watches{{{look_again_.get()}, {socket_->get()}}};
    platform::wait_for_any(watches, *due);
    {
      const Lock lock{mutex_};
      asleep_until_ = {};
    }
    if (watches[0].ready) look_again_.clear();
    const std::size_t count = watches[1].ready ? socket_->receive(*datagrams) : 0;
    for (const Incoming& datagram : std::span{*datagrams}.first(count)) {
      const std::uint8_t first =
          datagram.size == 0 ? 0xff : datagram.bytes[0];  // tells the protocol, by RFC 7983
      if (first < 4) answer(datagram);
      if (first >= 20 && first < 64) pass_on(datagram);
    }
  }
}

void Hub::answer(const Incoming& datagram) {
  const std::optional<Check> check = Check::parse({datagram.bytes.data(), datagram.size});
  if (!check) return;
  Lock lock{mutex_};
  const auto found = links_.find(check->own_name);
  if (found == links_.end()) return;
  const std::shared_ptr<Link> link = found->second;
  lock.unlock();
  if (check->peer_name != link->peer_ice_name || !check->is_signed_with(link->ice_password) ||
      !add_route(link, datagram.path.remote))
    return;
  const Bytes success = check->answer(datagram.path.remote, link->ice_password);
  socket_->send(datagram.path, success, success.size());
  // A browser may finish DTLS before it nominates.
  if (link->note_check(datagram.path, check->nominates))
    door_->postpone([door = door_, link] { door->greet(*link); });
}

bool Hub::add_route(const std::shared_ptr<Link>& link, const platform::SocketAddress& address) {
  constexpr std::size_t most_routes = 8;
  if (const auto taken = routes_.find(address); taken != routes_.end()) {
    if (taken->second == link) return true;
    if (taken->second->is_at(address)) return false;  // or whoever can forge it could cut that player off
    std::erase(taken->second->routes, address);
    routes_.erase(taken);
  }
  std::vector<platform::SocketAddress>& routes = link->routes;
  if (routes.size() == most_routes) {
    const auto oldest = routes.begin() + (link->is_at(routes.front()) ? 1 : 0);
    routes_.erase(*oldest);
    routes.erase(oldest);
  }
  routes.push_back(address);
  routes_.emplace(address, link);
  return true;
}

void Hub::pass_on(const Incoming& datagram) {
  constexpr unsigned most_postponed = 16;
  const auto found = routes_.find(datagram.path.remote);
  if (found == routes_.end()) return;
  const std::shared_ptr<Link> link = found->second;
  const ByteView bytes{datagram.bytes.data(), datagram.size};
  if (link->is_secured()) {
    link->receive(datagram.path, bytes);
    link->serve();
  } else if (link->postponed < most_postponed) {
    ++link->postponed;
    door_->postpone([link, path = datagram.path, copy = Buffer{bytes}] {
      --link->postponed;
      link->receive(path, copy.view());
      link->follow_handshake();
    });
  }
}

}  // namespace tickferry::detail::webrtc
