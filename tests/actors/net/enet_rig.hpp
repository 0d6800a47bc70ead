#pragma once
// An ENet transport with an inlet that records what it is told.
#include <gmock/gmock.h>

#include <condition_variable>
#include <mutex>

#include "net/enet/io_loop.hpp"
#include "net/host.hpp"
#include "support/eventually.hpp"
#include "tickferry/enet.hpp"

namespace tickferry::test {

using namespace std::chrono_literals;
using testing::HasSubstr;

inline constexpr const char* loopback = "127.0.0.1";

struct Heard {
  std::vector<Bytes> frames;
  std::size_t unreliable = 0;                     // of them
  std::vector<std::pair<int, Reliability>> ways;  // each one's channel, and how it was sent
  std::string ending;                             // "closed", or the failure
  std::size_t backlog = 0;
  std::size_t peak_backlog = 0;
  std::size_t backlog_at_end = 0;
  std::size_t writables = 0;
};

class Recorder final : public Inlet {
 public:
  FeedResult feed(ByteView frame) override {
    update([&] { heard_.frames.emplace_back(frame.begin(), frame.end()); });
    return FeedResult::accepted;
  }
  FeedResult feed_on(std::uint8_t channel, ByteView frame, Reliability reliability) override {
    update([&] {
      heard_.ways.emplace_back(channel, reliability);
      if (reliability >= Reliability::unreliable_sequenced) ++heard_.unreliable;
    });
    return feed(frame);
  }
  void closed() override { failed("closed"); }
  void failed(std::string_view what) override {
    update([&] {
      heard_.ending += what;
      heard_.backlog_at_end = heard_.backlog;
    });
  }
  void writable() override {
    update([&] { ++heard_.writables; });
  }
  void set_backlog(std::size_t bytes) override {
    update([&] { heard_.peak_backlog = std::max(heard_.peak_backlog, heard_.backlog = bytes); });
  }

  template <class Condition>
  std::unique_lock<std::mutex> wait(const Condition& condition) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, 60s, [&] { return condition(heard_); }))
      throw std::runtime_error{"timed out"};
    return lock;
  }
  template <class Condition>
  Heard when(const Condition& condition) {
    const auto lock = wait(condition);
    return heard_;
  }
  std::size_t writables() {
    const std::lock_guard lock{mutex_};
    return heard_.writables;
  }
  bool has_ended() {
    const std::lock_guard lock{mutex_};
    return !heard_.ending.empty();
  }
  Heard at_end() {
    return when([](const Heard& heard) { return !heard.ending.empty(); });
  }
  Heard after(std::size_t frames) {
    return when([&](const Heard& heard) { return heard.frames.size() >= frames; });
  }
  Heard when_delivered() {
    return when([](const Heard& heard) { return heard.backlog == 0; });
  }

 private:
  template <class Change>
  void update(const Change& change) {
    const std::lock_guard lock{mutex_};
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Heard heard_;
};

struct End {
  explicit End(std::unique_ptr<Transport> given) : transport{std::move(given)} { transport->start(inlet); }
  bool send(const Bytes& frame) const { return transport->send(frame, Reliability::reliable_ordered); }
  /// Waits for room. Returns how often it was refused.
  std::size_t push(const Bytes& frame, Reliability reliability = Reliability::reliable_ordered) const {
    for (std::size_t refusals = 0;; ++refusals) {
      const std::size_t writables = inlet->writables();
      if (transport->send(frame, reliability)) return refusals;
      inlet->wait([&](const Heard& heard) { return heard.writables > writables || !heard.ending.empty(); });
    }
  }

  std::shared_ptr<Recorder> inlet = std::make_shared<Recorder>();
  std::unique_ptr<Transport> transport;
};

/// As EnetHost::listen() on loopback, but on a test's clock, if it is given one.
struct ClockedHost : detail::OnOwnThread<detail::enet::IoLoop> {
  ClockedHost(const EnetOptions& options, const Clock* clock)
      : OnOwnThread{detail::Ipv4Address::parse(loopback, 0), detail::enet::Settings{options},
                    std::make_shared<detail::AcceptQueue>(options.accept_queue), clock} {}
};

/// On a clock that stands still, a host that waited for its peers would never end.
inline EnetOptions undrained(EnetOptions options = {}) { return options.drain_timeout = 0ms, options; }

/// Steps `clock` until `condition` holds, and returns how far.
inline Duration step_until(ManualClock& clock, Duration step, const std::function<bool()>& condition) {
  const TimePoint start = clock.now();
  if (!eventually([&] { return condition() || (clock.advance(step), false); }))
    throw std::runtime_error{"timed out"};
  return clock.now() - start;
}

std::unique_ptr<Transport> accept_one(auto& host) {
  std::unique_ptr<Transport> transport;
  if (!eventually([&] { return (transport = host.accept()) != nullptr; }))
    throw std::runtime_error{"nobody came"};
  return transport;
}

}  // namespace tickferry::test
