// Random sequences of calls, checked after each step against a plain list of jobs.
#include <rapidcheck.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "bridge/support.hpp"

namespace tickferry::test {
namespace {

constexpr std::size_t capacity = 4;

/// Time is in milliseconds, and each job takes one.
struct Model {
  struct Job {
    int deadline;
    std::optional<Outcome> outcome;
  };

  [[nodiscard]] std::size_t depth() const {
    return static_cast<std::size_t>(
        std::count_if(jobs.begin(), jobs.end(), [](const Job& job) { return !job.outcome; }));
  }

  void expire() {
    for (Job& job : jobs) {
      if (!job.outcome && job.deadline <= now) job.outcome = Outcome::timed_out;
    }
  }

  void post(int timeout) {
    expire();
    Job job{now + timeout, std::nullopt};
    if (depth() == capacity) job.outcome = Outcome::full;
    if (closed) job.outcome = Outcome::closed;
    jobs.push_back(job);
  }

  bool cancel(std::size_t index) {
    Job& job = jobs[index];
    if (job.outcome) return false;
    job.outcome = job.deadline <= now ? Outcome::timed_out : Outcome::cancelled;
    return job.outcome == Outcome::cancelled;
  }

  std::size_t drain(int budget) {
    expire();
    const int stop = now + budget;
    std::size_t drained = 0;
    for (std::size_t index = 0; index < jobs.size() && (drained == 0 || now < stop); ++index) {
      Job& job = jobs[index];
      if (job.outcome) continue;
      job.outcome = job.deadline <= now ? Outcome::timed_out : Outcome::done;
      if (job.outcome != Outcome::done) continue;
      order.push_back(static_cast<int>(index));
      now += 1;
      drained += 1;
    }
    return drained;
  }

  std::size_t close() {
    const std::size_t waiting = depth();
    closed = true;
    for (Job& job : jobs) job.outcome = job.outcome.value_or(Outcome::closed);
    return waiting;
  }

  int now = 0;
  bool closed = false;
  std::vector<Job> jobs;
  Order order;
};

class Trial {
 public:
  /// One number stands for a call and its argument, so that RapidCheck can shrink a sequence.
  void step(int code) {
    const int call = code % 100;
    const int argument = code / 100;
    if (call < 50) {
      post(argument);
    } else if (call < 63) {
      cancel(static_cast<std::size_t>(argument));
    } else if (call < 75) {
      clock_.advance(argument * 1ms);
      model_.now += argument;
    } else if (call < 82) {
      site_.expire();
      model_.expire();
    } else if (call < 99) {
      const DrainResult result = site_.drain(argument % 5 * 1ms);
      const std::size_t expected = model_.drain(argument % 5);
      RC_ASSERT(result.drained == expected);
      RC_ASSERT(result.left == model_.depth());
    } else {
      const std::size_t never_ran = site_.close();
      const std::size_t expected = model_.close();
      RC_ASSERT(never_ran == expected);
    }
    compare();
  }

 private:
  void post(int timeout) {
    const std::size_t index = tickets_.size();
    seen_.emplace_back();
    const auto job = [this, index] { clock_.advance(1ms), order_.push_back(static_cast<int>(index)); };
    tickets_.push_back(site_.post(job, (timeout + 1) * 1ms));
    tickets_.back().then([this, index](const Status& status) { seen_[index].push_back(status.outcome); });
    model_.post(timeout + 1);
  }

  void cancel(std::size_t age) {
    if (tickets_.empty()) return;
    const std::size_t index = tickets_.size() - 1 - age % tickets_.size();
    const bool cancelled = tickets_[index].cancel();
    const bool expected = model_.cancel(index);
    RC_ASSERT(cancelled == expected);
  }

  // Continuations do the watching, because polling a ticket would expire it.
  void compare() {
    RC_ASSERT(order_ == model_.order);
    RC_ASSERT(site_.stats().depth == model_.depth());
    for (std::size_t index = 0; index < seen_.size(); ++index) {
      const auto& outcome = model_.jobs[index].outcome;
      RC_ASSERT(seen_[index] == (outcome ? std::vector{*outcome} : std::vector<Outcome>{}));
    }
  }

  Model model_;
  ManualClock clock_;
  Order order_;
  std::vector<std::vector<Outcome>> seen_;
  std::vector<Ticket<void>> tickets_;
  DrainSite site_{{.capacity = capacity}, &clock_};
};

TEST(SiteModel, RandomCallsGiveTheOutcomesOfASimpleModel) {
  const auto property = [] {
    Trial trial;
    for (const int code : *rc::gen::container<Order>(rc::gen::resize(100, rc::gen::inRange(0, 1000)))) {
      trial.step(code);
    }
  };
  rc::detail::TestParams parameters;
  parameters.seed = 20'240'601;
  parameters.maxSuccess = 500;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace
}  // namespace tickferry::test
