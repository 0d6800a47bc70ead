// The cost of an empty drain, and the rate of requests from another thread.
#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "measure.hpp"
#include "suites.hpp"
#include "support/system.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::bench {
namespace {

constexpr std::size_t in_flight = 256;
constexpr std::size_t requests_per_round = 40'000;
constexpr std::size_t drains_per_round = 2'000'000;

struct Double {
  using Reply = std::size_t;
  std::size_t value;
};

/// The usual hand-made queue.
class MutexQueue {
 public:
  std::future<std::size_t> request(std::size_t value) {
    auto promise = std::make_shared<std::promise<std::size_t>>();  // std::function needs a copyable closure
    auto future = promise->get_future();
    std::function<void()> job = [promise = std::move(promise), value] { promise->set_value(value * 2); };
    const std::lock_guard lock{mutex_};
    jobs_.push_back(std::move(job));
    size_.store(jobs_.size(), std::memory_order_release);
    return future;
  }
  static std::size_t result(std::future<std::size_t>& future) { return future.get(); }

  void drain() {
    calls_.fetch_add(1, std::memory_order_relaxed);
    if (size_.load(std::memory_order_acquire) == 0) return;
    {
      const std::lock_guard lock{mutex_};
      running_.swap(jobs_);
      size_.store(0, std::memory_order_relaxed);
    }
    for (const auto& job : running_) job();
    running_.clear();
  }

 private:
  alignas(64) std::atomic<std::size_t> calls_{0};
  std::vector<std::function<void()>> running_;
  alignas(64) std::atomic<std::size_t> size_{0};
  alignas(64) std::mutex mutex_;
  std::vector<std::function<void()>> jobs_;
};

class LibraryQueue {
 public:
  LibraryQueue() {
    game_.site().handle<Double>([](const Double& message) { return message.value * 2; });
  }

  Ticket<std::size_t> request(std::size_t value) {
    return game_.site().request(Double{value}, std::chrono::seconds{30});
  }
  static std::size_t result(Ticket<std::size_t>& ticket) { return ticket.wait().value(); }
  void drain() { game_.drain(); }

 private:
  Runtime runtime_;
  Endpoint& game_{runtime_.endpoint()};
};

template <class Queue>
double empty_drain_ns(Queue& queue) {
  const double began = thread_cpu_us();
  for (std::size_t call = 0; call < drains_per_round; ++call) queue.drain();
  return (thread_cpu_us() - began) * 1e3 / drains_per_round;
}

template <class Queue>
double requests_per_second(Queue& queue, const std::vector<std::size_t>& cores) {
  std::atomic<bool> finished{false};
  double seconds = 0;
  std::size_t wrong = 0;
  std::thread producer{[&] {
    test::pin_to(cores.back());
    std::vector<decltype(queue.request(0))> pending(in_flight);
    const double began = wall_us();
    for (std::size_t number = 0; number < requests_per_round + in_flight; ++number) {
      auto& slot = pending[number % in_flight];
      if (number >= in_flight && Queue::result(slot) != (number - in_flight) * 2) ++wrong;
      if (number < requests_per_round) slot = queue.request(number);
    }
    seconds = (wall_us() - began) / 1e6;
    finished = true;
  }};
  while (!finished.load(std::memory_order_relaxed)) {
    queue.drain();
    if (cores.size() < 2) std::this_thread::yield();
  }
  producer.join();
  if (wrong != 0) throw std::runtime_error{"a request got the wrong reply"};
  return requests_per_round / seconds;
}

}  // namespace

Results run_drain(const Workload& workload) {
  MutexQueue baseline;
  LibraryQueue library;
  // The game thread spins, so a producer that the system put on its core would measure only the time slice.
  const std::vector<std::size_t> cores = test::allowed_cores();
  test::pin_to(cores.front());
  std::map<std::string, std::map<std::string, Samples>> samples;
  for (std::size_t round = 0; round < workload.ticks; ++round) {
    samples["mutex"]["empty_ns"].add(empty_drain_ns(baseline));
    samples["tickferry"]["empty_ns"].add(empty_drain_ns(library));
    samples["mutex"]["requests_per_s"].add(requests_per_second(baseline, cores));
    samples["tickferry"]["requests_per_s"].add(requests_per_second(library, cores));
  }
  Results results;
  for (const auto& [design, figures] : samples) {
    for (const auto& [figure, values] : figures) results[design][figure] = values.median();
  }
  return results;
}

}  // namespace tickferry::bench
