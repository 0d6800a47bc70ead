#include "demo/phase.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "demo/clients.hpp"
#include "demo/server.hpp"
#include "platform/platform.hpp"

namespace tickferry::cli {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr auto patience = 20s;
constexpr std::uint64_t ticks_per_second = 1s / tick_length;

double thread_cpu_us() {
  return std::chrono::duration<double, std::micro>{detail::platform::thread_time()}.count();
}

/// By nearest rank.
double percentile(std::vector<double> samples, std::size_t percent) {
  std::sort(samples.begin(), samples.end());
  return samples[(samples.size() * percent + 99) / 100 - 1];
}

class Phase {
 public:
  Phase(const Plan& plan, const PhaseOptions& options, const std::atomic<bool>& interrupted)
      : plan_{plan},
        options_{options},
        interrupted_{interrupted},
        server_{plan, options.config, options.port},
        clients_{plan, options.config, server_.ports()} {
    for (std::size_t player = 0; player < plan.players; ++player) {
      expected_ +=
          Stream{plan.world, player, plan.ticks}.total() + Stream{plan.input, player, plan.ticks}.total();
    }
  }

  PhaseResult run() {
    announce();
    serve_until(0, plan_.players, "players logged in", [&] { return server_.ready(); });
    server_.start();
    const std::vector<double> samples = play();
    serve_until(plan_.ticks, expected_, "packets arrived", [&] { return verified(); });
    if (stall_ && !stall_->poll().value_or(Reply<void>{{}})) fail("the request demo_stall did not run");
    log_out();

    const Snapshot totals = server_.runtime().snapshot();
    const PhaseResult result{.median_us = percentile(samples, 50),
                             .p99_us = percentile(samples, 99),
                             .wire_bytes = totals.out.wire_bytes + totals.in.wire_bytes,
                             .packets_sent = server_.sent() + clients_.progress().sent,
                             .packets_verified = verified()};
    say(fmt::format("all {} packets verified", result.packets_verified));
    return result;
  }

 private:
  [[nodiscard]] std::uint64_t verified() const { return server_.verified() + clients_.progress().verified; }

  void say(const std::string& text) const { std::cerr << options_.name + ": " + text + "\n"; }

  void announce() const {
    say(fmt::format("logging in {} players at {}", plan_.players, plan_.url(server_.ports().front())));
    const ListenerPorts ports = server_.runtime().ports();
    if (ports.inspector != 0) say(fmt::format("inspector on port {}", ports.inspector));
    if (ports.operations != 0) say(fmt::format("operations on port {}", ports.operations));
    if (ports.remote != 0) say(fmt::format("remote actors on port {}", ports.remote));
  }

  std::vector<double> play() {
    std::vector<double> samples;
    auto next = SteadyClock::now();
    for (std::uint64_t tick = 1; tick <= plan_.ticks; ++tick) {
      std::this_thread::sleep_until(next);
      // Within the first second, so that whoever watches need not wait for it.
      if (options_.stall > 0s && tick == std::min((plan_.ticks + 1) / 2, ticks_per_second)) {
        stall_ = server_.stall([this] { block(); });
      }
      server_.produce(tick);
      const double before = thread_cpu_us();
      server_.tick(tick);
      samples.push_back(thread_cpu_us() - before);
      check();
      if (tick % ticks_per_second == 0) {
        say(fmt::format("tick {} of {}, {} packets verified", tick, plan_.ticks, verified()));
      }
      next = std::max(next + tick_length, SteadyClock::now());  // a late tick is not made up for
    }
    return samples;
  }

  void block() const {
    say("the game thread is blocked in demo_stall");
    const auto start = SteadyClock::now();
    while (SteadyClock::now() - start < options_.stall && !interrupted_) std::this_thread::sleep_for(10ms);
    say("the game thread runs again");
  }

  /// Unmeasured ticks, in quick succession, for as long as `count` keeps rising towards `goal`.
  template <class Count>
  void serve_until(std::uint64_t ticks, std::uint64_t goal, const std::string& what, const Count& count) {
    std::uint64_t reached = 0;
    for (auto deadline = SteadyClock::now() + patience;; std::this_thread::sleep_for(2ms)) {
      server_.admit();
      server_.tick(ticks);
      check();
      const std::uint64_t current = count();
      if (current >= goal) return;
      if (std::exchange(reached, current) != current) deadline = SteadyClock::now() + patience;
      if (SteadyClock::now() > deadline) {
        fail(fmt::format("only {} of {} {}, and no more for {} s", reached, goal, what, patience.count()));
      }
    }
  }

  void log_out() {
    logging_out_ = true;
    server_.close_all();
    serve_until(plan_.ticks, 1, "client threads ended", [&] { return clients_.progress().ended ? 1U : 0U; });
    if (!clients_.stop().empty()) fail({});
  }

  void check() {
    if (interrupted_)
      throw std::runtime_error{"interrupted, so the demo stopped before it had verified every packet"};
    if (!server_.failure().empty() || (clients_.progress().ended && !logging_out_)) fail({});
  }

  /// One side's fault looks like a loss to the other, so both are heard.
  [[noreturn]] void fail(const std::string& own) {
    server_.tick(0);
    std::string message = "the " + options_.name + " run failed";
    for (const std::string& failure : {own, server_.failure(), clients_.stop()}) {
      if (!failure.empty()) message += "\n  " + failure;
    }
    throw std::runtime_error{message};
  }

  const Plan& plan_;
  const PhaseOptions& options_;
  const std::atomic<bool>& interrupted_;
  Server server_;
  Clients clients_;
  std::uint64_t expected_ = 0;
  std::optional<Ticket<void>> stall_;
  bool logging_out_ = false;
};

}  // namespace

PhaseResult run_phase(const Plan& plan, const PhaseOptions& options, const std::atomic<bool>& interrupted) {
  return Phase{plan, options, interrupted}.run();
}

}  // namespace tickferry::cli
